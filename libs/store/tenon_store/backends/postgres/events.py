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
_VALUES = {name: f"%({name})s::{kind}" for name, kind in COLUMNS.items()} | {
    "changes": "convert_from(%(changes)b, 'UTF8')"
}
_APPEND_ONE = f"INSERT INTO storage_events ({', '.join(_VALUES)}) VALUES ({', '.join(_VALUES.values())})"


class PostgresEventAppender(EventAppender):
    """Leaves events without positions, since drawing them here would make writers wait for each other's commits."""

    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if len(rows) == 1:  # a large record goes alone, and as JSON it would be copied twice more
            tx.connection.cursor().execute(_APPEND_ONE, rows[0])
        else:
            listed = jsontext.dump([row | {"changes": row["changes"].decode()} for row in rows])
            tx.connection.cursor().execute(_APPEND, [listed])
