"""Each restore leaves a new stamp in the databases that it fills. One that was never restored has the stamp 0."""

import secrets
import sqlite3
from typing import Any

from sqlalchemy.engine import Connection

TABLE = "restore_stamp"
"""On PostgreSQL. SQLite has room for a number in the header of its file."""


def new() -> int:
    return 1 + secrets.randbelow(2**31 - 1)


def write(tx: Connection, stamp: int) -> None:
    if tx.dialect.name == "sqlite":
        tx.exec_driver_sql(f"PRAGMA user_version = {stamp}")
    else:
        tx.exec_driver_sql(f"DROP TABLE IF EXISTS {TABLE}")
        tx.exec_driver_sql(f"CREATE TABLE {TABLE} AS SELECT {stamp} AS stamp")


def read(connection: Any) -> str:
    """Of the data that the driver's connection sees in its open transaction."""
    if isinstance(connection, sqlite3.Connection):
        return str(connection.execute("PRAGMA user_version").fetchone()[0])
    stamp: str = connection.stamp  # no connection to PostgreSQL outlives a restore
    return stamp
