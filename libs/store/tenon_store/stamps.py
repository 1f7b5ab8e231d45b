"""Each restore leaves a new stamp in the databases that it fills. One that was never restored has the stamp 0."""

import secrets
import sqlite3
from typing import Any

from sqlalchemy.engine import Connection

VIEW = "restore_stamp"
"""On PostgreSQL, where a view has its one row whatever is loaded from a dump. SQLite has the number in its header.

Its `lineage` is the stamp of the last restore that running services could not go on after. That restore refuses while
it sees one, but an idle service may have lost all its connections.
"""


def new() -> int:
    return 1 + secrets.randbelow(2**31 - 1)


def write(tx: Connection, stamp: int, *, needs_restart: bool) -> None:
    if tx.dialect.name == "sqlite":
        tx.exec_driver_sql(f"PRAGMA user_version = {stamp}")
    else:
        connection: Any = tx.connection.dbapi_connection
        lineage = stamp if needs_restart else connection.lineage
        tx.exec_driver_sql(f"CREATE OR REPLACE VIEW {VIEW} AS SELECT {stamp} AS stamp, {lineage} AS lineage")


def read(connection: Any) -> str:
    """Of the data that the driver's connection sees in its open transaction."""
    if isinstance(connection, sqlite3.Connection):
        return str(connection.execute("PRAGMA user_version").fetchone()[0])
    return str(connection.current_stamp())  # no connection to PostgreSQL outlives a restore
