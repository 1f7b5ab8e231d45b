"""Finds an environment's databases and key, for the commands that work on them directly."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from pkgutil import resolve_name

from tenon_model.errors import BootError
from tenon_rpc.services import DATABASES, ENVIRONMENT
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_store.backends.base.errors import Failure
from tenon_store.backup.parts import Part
from tenon_store.database import Database

PARTS: dict[str, Part] = {database.name: resolve_name(database.backup_part)() for database in DATABASES}
_OWN_SETTINGS = {each.name: f"OS_{each.role.upper()}_DATABASE_" for each in DATABASES if each is not ENVIRONMENT}


def secret_key_of(data: Path) -> str:
    """Unlike a start, this never generates a key."""
    folder = DataFolder(data)
    if not (key := Settings.read(os.environ).secret_key or folder.stored_secret_key()):
        raise BootError(f"This needs the environment's secret key. Set OS_SECRET_KEY, or put its secret.key in {data}.")
    return key


def locations_of(data: Path) -> dict[Part, str | Path]:
    settings = Settings.read(os.environ)
    own = {name: _own_url(prefix) for name, prefix in _OWN_SETTINGS.items()}
    apart = any(own.values()) or settings.address_of("identity") or settings.address_of("registry")
    if apart and not (all(own.values()) and settings.database_url):
        others = ", ".join(sorted(f"{prefix}URL" for prefix in _OWN_SETTINGS.values()))
        raise BootError(
            f"Separate services need OS_DATABASE_URL for the environment, {others}. "
            "Under compose, the `tools` container has them."
        )
    return {part: own.get(name) or settings.database_url or data / f"{name}.db" for name, part in PARTS.items()}


def _own_url(prefix: str) -> str | None:
    """Read as the service itself reads its OS_DATABASE_URL, with the password and the files."""
    usual = "OS_DATABASE_"
    named = {usual + name.removeprefix(prefix): value for name, value in os.environ.items() if name.startswith(prefix)}
    try:
        return Settings.read(named).database_url
    except BootError as error:
        raise BootError(str(error).replace(usual, prefix)) from None


@contextmanager
def opened(locations: dict[Part, str | Path]) -> Iterator[dict[Part, Database]]:
    with ExitStack() as opening:
        databases = {
            location: opening.enter_context(closing(Database(_made(location)))) for location in set(locations.values())
        }
        try:
            yield {part: databases[location] for part, location in locations.items()}
        except Exception as error:
            for errors in (database.backend.errors for database in databases.values()):
                if errors.classify(error) is Failure.CORRUPT:
                    raise BootError(
                        f"A SQLite file in the data folder is damaged ({errors.summary(error)}). "
                        "Restore a backup into a new folder."
                    ) from None
            raise


def _made(location: str | Path) -> str | Path:
    return DataFolder(location.parent).file(location.name) if isinstance(location, Path) else location
