"""The row writer's statements, on SQLite."""

from collections.abc import Mapping, Sequence
from operator import length_hint
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission.interpreter import paced
from tenon_store.backends.base.row_writes import RowWrites
from tenon_store.queries import execute_many
from tenon_store.sql.fragments import Sql

_LARGE_CHARACTERS = 1024 * 1024


class SqliteRowWrites(RowWrites):
    """One prepared statement for each row, since there is no round trip to save."""

    def insert(self, tx: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        insert = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
        execute_many(tx, insert, (tuple(row.values()) for row in paced(rows)))

    def patch(self, tx: Connection, table: str, changes: Mapping[str, Mapping[str, Any]], where: Sql) -> None:
        cursor = tx.connection.cursor()
        for record_id, values in paced(list(changes.items())):
            assigned = ", ".join(f"{name} = ?" for name in values)
            update = f"UPDATE {table} SET {assigned} WHERE id = ? AND {where.text}"
            cursor.execute(update, (*values.values(), record_id, *where.values))
            if sum(map(length_hint, values.values())) > _LARGE_CHARACTERS:  # a statement keeps a copy of its values
                cursor.execute(update, (*[None] * (len(values) + 1), *where.values))
