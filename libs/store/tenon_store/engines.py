"""Opens connections, to SQLite or to PostgreSQL. Keeping them is the job of `Pool`."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import sqlalchemy as sa


def for_sqlite(path: Path, lock_seconds: int) -> sa.Engine:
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

    return engine


def for_postgres(url: str, lock_seconds: int, deadline: Callable[[], float]) -> sa.Engine:
    from tenon_store import postgres

    engine = _engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    vars(engine.dialect)["connect"] = postgres.Connector(deadline, lock_seconds).connect
    return engine


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)
