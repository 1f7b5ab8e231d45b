"""Brings one service's tables up to date with Alembic. Services may share a database: each has its own version."""

import threading
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError
from tenon_store.backends.base.errors import Failure
from tenon_store.database import Database
from tenon_store.locks import lock

UNFINISHED_RESTORE = "restore_unfinished"
"""A table that exists from when a restore commits this database until it has committed the others too."""

# Alembic keeps the running migration in module globals.
_ALEMBIC = threading.Lock()


def migrate(database: Database, service: str, versions: Path) -> None:
    """Runs the revisions in `versions`, named `0001_topic.py` and so on, in one transaction."""
    with database.write() as tx:
        lock(tx, version_table(service))  # replicas may start together
        require_finished_restore(tx)
        try:
            upgrade(tx, service, versions)
        except database.backend.errors.raised as error:
            if database.backend.errors.classify(error) is not Failure.PERMISSION_DENIED:
                raise
            reason = database.backend.errors.summary(error)
            raise BootError(f"PostgreSQL refused Tenon's role: {reason}. Make it the database's owner.") from None
        tx.commit()


def upgrade(tx: Connection, service: str, versions: Path, to: str | None = None) -> None:
    """By default to the latest revision."""
    known, stored = known_revisions(versions), stored_revision(tx, service)
    if stored == (to or known[-1]):
        return
    if stored is not None and stored not in known:
        raise BootError(f"The {service} tables are at format {stored}, which needs a newer Tenon than this one.")

    # Most starts have nothing to migrate, and do not pay for this import.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx, "version_table": version_table(service)})
    config.set_main_option("path_separator", "newline")
    for option, path in (("script_location", Path(__file__).with_name("alembic_env")), ("version_locations", versions)):
        config.set_main_option(option, str(path).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, to or "head")


def require_latest(tx: Connection, service: str, versions: Path, holder: str) -> None:
    """For a command that works on the tables. Only a start or a restore migrates them, since there is no way back."""
    lock(tx, version_table(service))
    stored, latest = stored_revision(tx, service), known_revisions(versions)[-1]
    if stored is None:
        raise BootError(f"There is no {holder} in that database. Give the server's own settings.")
    if stored != latest:
        upgrading = ", or first upgrade them with `tenon serve`" if stored < latest else ""
        raise BootError(
            f"The {service} tables are at format {stored}, and this Tenon's is {latest}. "
            f"Use the version of Tenon that last ran on them{upgrading}."
        )


def known_revisions(versions: Path) -> list[str]:
    return sorted(path.name.partition("_")[0] for path in versions.glob("[0-9]*.py"))


def stored_revision(tx: Connection, service: str) -> str | None:
    if not sa.inspect(tx).has_table(version_table(service)):
        return None
    revision: str | None = tx.scalar(sa.select(sa.column("version_num")).select_from(sa.table(version_table(service))))
    return revision


def version_table(service: str) -> str:
    return f"{service}_version"


def require_finished_restore(tx: Connection) -> None:
    if sa.inspect(tx).has_table(UNFINISHED_RESTORE):
        raise BootError(
            "A restore was interrupted, so the databases may not belong together. Run `tenon restore --replace` again."
        )
