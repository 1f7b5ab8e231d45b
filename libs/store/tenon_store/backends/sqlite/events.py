"""Stores events, on SQLite."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_store.backends.base.events import COLUMNS, EventAppender

_VALUES = ", ".join("CAST(:changes AS TEXT)" if name == "changes" else f":{name}" for name in COLUMNS)
_APPEND = (
    f"INSERT INTO storage_events ({', '.join(COLUMNS)}, position) VALUES ({_VALUES},"
    " (SELECT coalesce(max(position), 0) + 1 FROM storage_events WHERE position IS NOT NULL))"
)


class SqliteEventAppender(EventAppender):
    """Gives each event its position at once, since writers take turns."""

    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        tx.connection.cursor().executemany(_APPEND, rows)
