"""Brings one service's tables up to date with Alembic. Services may share a database: each has its own version."""

import threading
from pathlib import Path

import sqlalchemy as sa

from tenon_model.errors import BootError
from tenon_store.database import Database
from tenon_store.locks import lock

# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()


def migrate(database: Database, service: str, versions: Path) -> None:
    """Runs the revisions in `versions`, named `0001_topic.py` and so on, in one transaction."""
    known = sorted(path.name.partition("_")[0] for path in versions.glob("[0-9]*.py"))
    version_table = f"{service}_version"
    with database.write() as tx:
        lock(tx, version_table)  # replicas may start together
        stored = None
        if sa.inspect(tx).has_table(version_table):
            stored = tx.scalar(sa.select(sa.column("version_num")).select_from(sa.table(version_table)))
        if stored == known[-1]:
            return
        if stored is not None and stored not in known:
            raise BootError(f"The {service} tables are at format {stored}, which needs a newer Tenon than this one.")

        # Most starts have nothing to migrate, and do not pay for this import.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": tx, "version_table": version_table})
        config.set_main_option("path_separator", "newline")
        for option, path in (
            ("script_location", Path(__file__).with_name("alembic_env")),
            ("version_locations", versions),
        ):
            config.set_main_option(option, str(path).replace("%", "%%"))
        with _ALEMBIC:
            command.upgrade(config, "head")
        tx.commit()
