"""Stores events, on PostgreSQL."""

from collections.abc import Sequence
from typing import Any

from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.pq import Format
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.backends.base.events import COLUMNS, EventAppender
from tenon_store.backends.postgres.connection import driver_of

_APPEND = (
    f"INSERT INTO storage_events ({', '.join(COLUMNS)}) SELECT * FROM json_to_recordset(%s::json)"
    f" AS appended({', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())})"
)
_VALUES = {name: f"%({name})s::{kind}" for name, kind in COLUMNS.items()} | {
    "changes": "convert_from(%(changes)b, 'UTF8')"
}
_APPEND_ONE = f"INSERT INTO storage_events ({', '.join(_VALUES)}) VALUES ({', '.join(_VALUES.values())})"

_LARGE_BYTES = 1024 * 1024


class _UncopiedBytes(Dumper):
    """Hands bytes to libpq as they are. psycopg's own dumper copies them first."""

    format, oid = Format.BINARY, types["bytea"].oid

    def dump(self, obj: bytes) -> bytes:
        return obj


class PostgresEventAppender(EventAppender):
    """Leaves events without positions, since drawing them here would make writers wait for each other's commits."""

    def append(self, tx: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if len(rows) == 1 and rows[0]["size"] <= _LARGE_BYTES:
            driver_of(tx).defer(_APPEND_ONE, rows[0])
        elif len(rows) == 1:  # a large record goes alone, and as JSON it would be copied twice more
            cursor: Any = tx.connection.cursor()
            cursor.adapters.register_dumper(bytes, _UncopiedBytes)
            cursor.execute(_APPEND_ONE, rows[0])
        else:
            listed = jsontext.dump([row | {"changes": row["changes"].decode()} for row in rows])
            tx.connection.cursor().execute(_APPEND, [listed])
