"""Many rows at once, on SQLite."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.admission.interpreter import paced
from tenon_store.backends.base.bulk import Bulk, Rows, converted
from tenon_store.column_types import ColumnType
from tenon_store.queries import execute_many


class SqliteBulk(Bulk):
    """One prepared statement for each row, since there is no round trip to save."""

    def stream(self, tx: Connection, select: str) -> AbstractContextManager[Iterator[Any]]:
        cursor: Any = tx.connection.cursor()
        return closing(cursor.execute(select))

    def decoded(self, rows: Rows, *, booleans: Sequence[int], numbers: Sequence[int]) -> Rows:
        return converted(rows, booleans, bool)

    def load(
        self, tx: Connection, table: str, columns: Sequence[str], batches: Iterable[Rows], *, numbers: Sequence[int]
    ) -> None:
        insert = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        for rows in batches:
            execute_many(tx, insert, paced(rows))

    def advance_serial(self, tx: Connection, column: sa.Column[Any]) -> None:
        """A rowid does so by itself."""

    def update(
        self, tx: Connection, table: str, columns: Mapping[str, ColumnType], key: Sequence[str], rows: Rows
    ) -> None:
        assigned = ", ".join(f"{name} = ?" for name in columns)
        matched = " AND ".join(f"{name} = ?" for name in key)
        execute_many(tx, f"UPDATE {table} SET {assigned} WHERE {matched}", paced(rows))
