"""Opens connections, to SQLite or to PostgreSQL. Keeping them is the job of `Pool`."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tenon_model.errors import BootError

_OLDEST_SQLITE = (3, 35, 5)
"""3.35 brought RETURNING and DROP COLUMN, and until this release the latter could corrupt a file."""
_LOG_BYTES = 8 * 1024 * 1024
"""Twice the size at which SQLite checkpoints its write-ahead log, so ordinary writes never reach it."""


def for_sqlite(path: Path, lock_seconds: int) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        found, needed = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, _OLDEST_SQLITE))
        raise BootError(
            f"This Python has SQLite {found}, and Tenon needs {needed} or later. Use a Python with a newer SQLite, "
            "or set OS_DATABASE_URL to a PostgreSQL database."
        )
    engine = _engine(
        sa.URL.create("sqlite", database=str(path)),
        paramstyle="named",
        connect_args={"isolation_level": None, "timeout": lock_seconds, "check_same_thread": False},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    return engine


def shrink_log(path: Path, connection: sqlite3.Connection, lock_seconds: int) -> None:
    """SQLite reuses its write-ahead log, and never gives the room back. While it is in use, a later write does this."""
    with suppress(OSError, sqlite3.OperationalError):  # the write before it has its outcome already
        if Path(f"{path}-wal").stat().st_size > _LOG_BYTES:
            connection.execute("PRAGMA busy_timeout = 0")
            try:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            finally:
                connection.execute(f"PRAGMA busy_timeout = {lock_seconds * 1000}")


def for_postgres(url: str, lock_seconds: int, deadline: Callable[[], float]) -> sa.Engine:
    from tenon_store import postgres

    engine = _engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    vars(engine.dialect)["connect"] = postgres.Connector(deadline, lock_seconds).connect
    return engine


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)
