"""Fixed statistics for SQLite's planner. PostgreSQL gathers its own.

Without any, SQLite takes an organization to have ten rows, and so scans them all where it should use an index.
"""

from collections.abc import Sequence

from sqlalchemy.engine import Connection

from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER

_ROWS = 1_000_000
_NARROWS_BY = {ID: _ROWS, ORGANIZATION: 10, OWNER: 10_000}
"""A user owns more records than point to any one, so a summary follows its lookup."""
_STALE = "stale statistics"


def assume(tx: Connection, table: str, index: str, fields: Sequence[str], *, unique: bool, lookup: bool) -> None:
    """For a new index. Dropping the index forgets them."""
    if tx.dialect.name != "sqlite":
        return
    alike = [_ROWS]
    for name in fields:
        narrows_by = _NARROWS_BY.get(name, 100_000 if lookup else 1_000)
        alike.append(max(1, alike[-1] // narrows_by))
    alike[-1] = 1 if unique else alike[-1]
    if not tx.exec_driver_sql("PRAGMA table_info(sqlite_stat1)").first():
        tx.exec_driver_sql("ANALYZE sqlite_schema")  # makes that table, and reads no other
    tx.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", (table, index, " ".join(map(str, alike))))
    tx.connection.info[_STALE] = True


def refresh(tx: Connection) -> None:
    """Other connections load the statistics with the changed schema. The one that changed it must be told to."""
    if tx.connection.info.pop(_STALE, False):
        tx.exec_driver_sql("PRAGMA writable_schema = RESET")
