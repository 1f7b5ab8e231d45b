"""`tenon admin`: chores that work on the server's database itself, whether or not Tenon is running."""

import os
from contextlib import closing
from pathlib import Path

from tenon_identity import deployment
from tenon_model.errors import BootError
from tenon_server.settings import Settings
from tenon_store.database import Database


def reset_password(email: str, data: Path) -> str:
    """Returns the new one."""
    url, file = Settings.read(os.environ).database_url, data / "identity.db"
    if url is None and not file.is_file():
        raise BootError(f"{data} holds no accounts. Give the --data or the OS_DATABASE_URL that the server has.")
    with closing(Database(url or file)) as database:
        return deployment.reset_password(database, email)
