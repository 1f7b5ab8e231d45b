"""Stores events, on SQLite."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission.interpreter import paced
from tenon_store.backends.base.events import COLUMNS, EventAppender
from tenon_store.queries import execute_many

_VALUES = ", ".join("CAST(:changes AS TEXT)" if name == "changes" else f":{name}" for name in COLUMNS)
_APPEND = (
    f"INSERT INTO storage_events ({', '.join(COLUMNS)}, position) VALUES ({_VALUES},"
    " (SELECT coalesce(max(position), 0) + 1 FROM storage_events WHERE position IS NOT NULL))"
)
_APPEND_LARGE = _APPEND.replace(":changes", "large_changes()")
_LARGE_BYTES = 1024 * 1024


class SqliteEventAppender(EventAppender):
    """Gives each event its position at once, since writers take turns."""

    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if len(rows) == 1 and rows[0]["size"] > _LARGE_BYTES:
            _append_large(tx, rows[0])
        else:
            execute_many(tx, _APPEND, paced(rows))


def _append_large(tx: Connection, row: dict[str, Any]) -> None:
    """A parameter would be in memory twice, and its copy would stay bound. A function's result is handed over."""
    if (pending := tx.connection.info.get("large changes")) is None:
        pending = tx.connection.info["large changes"] = []
        driver: Any = tx.connection.dbapi_connection
        driver.create_function("large_changes", 0, pending.pop)
    pending.append(row.pop("changes"))
    try:
        tx.connection.cursor().execute(_APPEND_LARGE, row)
    finally:
        pending.clear()
