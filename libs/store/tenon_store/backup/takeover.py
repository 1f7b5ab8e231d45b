"""Takes a database from the services that use it, for a restore."""

import sqlite3
import time

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError

_CLOSING_SECONDS = 2
"""How long the connections of a process that has just stopped may take to end."""

_EVICT = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_locks"
    " WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = :key"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND pid <> pg_backend_pid()"
)


def take_over(tx: Connection, obstacle: str | None) -> None:
    """No one else writes until `tx` ends. `obstacle` says why running services could not go on afterwards."""
    if obstacle:
        _require_alone(tx, obstacle)
    if tx.dialect.name == "postgresql":  # on SQLite, `tx` has the one write lock, and readers keep their snapshots
        from tenon_store.postgres import DOOR, IN_USE

        tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")  # it waits while the others are filled
        tx.execute(sa.select(sa.func.pg_advisory_lock(DOOR)))
        tx.execute(_EVICT, {"key": IN_USE})
        tx.execute(sa.select(sa.func.pg_advisory_lock(IN_USE)))


def _require_alone(tx: Connection, obstacle: str) -> None:
    give_up = time.monotonic() + _CLOSING_SECONDS
    while not (_exclude_from_sqlite if tx.dialect.name == "sqlite" else _exclude_from_postgres)(tx):
        if time.monotonic() > give_up:
            raise BootError(
                f"Nothing was restored, because the Tenon that is using these databases {obstacle}. Stop `tenon serve` "
                "(apart: identity, metadata, marketplace and records), and try again."
            )
        time.sleep(0.05)


def _exclude_from_sqlite(tx: Connection) -> bool:
    """In WAL mode every connection shares a lock on the file for as long as it is open."""
    for statement in ("ROLLBACK", "PRAGMA locking_mode = EXCLUSIVE", "PRAGMA busy_timeout = 0"):
        tx.exec_driver_sql(statement)
    try:
        tx.exec_driver_sql("BEGIN IMMEDIATE")
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        tx.exec_driver_sql("BEGIN")
        return False
    return True


def _exclude_from_postgres(tx: Connection) -> bool:
    from tenon_store.postgres import IN_USE

    return bool(tx.scalar(sa.select(sa.func.pg_try_advisory_lock(IN_USE))))
