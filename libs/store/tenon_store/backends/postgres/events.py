"""Stores events, on PostgreSQL."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.backends.base.events import COLUMNS, EventAppender

_APPEND = (
    f"INSERT INTO storage_events ({', '.join(COLUMNS)}) SELECT * FROM json_to_recordset(%s::json)"
    f" AS appended({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())})"
)


class PostgresEventAppender(EventAppender):
    """Leaves events without positions, since drawing them here would make writers wait for each other's commits."""

    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        tx.connection.cursor().execute(_APPEND, [jsontext.dump(rows)])
