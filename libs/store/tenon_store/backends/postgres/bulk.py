"""Many rows at once, on PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store import sortable
from tenon_store.backends.base.bulk import Bulk, Rows, converted
from tenon_store.backends.postgres.schema import TYPE_NAMES
from tenon_store.column_types import ColumnType


class PostgresBulk(Bulk):
    """One statement for each batch: a COPY, or an UPDATE from a JSON list."""

    def stream(self, tx: Connection, select: str) -> AbstractContextManager[Iterator[Any]]:
        cursor: Any = tx.connection.cursor()
        return closing(cursor.stream(select))

    def decoded(self, rows: Rows, *, booleans: Sequence[int], numbers: Sequence[int]) -> Rows:
        return converted(rows, numbers, sortable.number_of)

    def load(
        self, tx: Connection, table: str, columns: Sequence[str], batches: Iterable[Rows], *, numbers: Sequence[int]
    ) -> None:
        cursor: Any = tx.connection.cursor()
        # One COPY for each batch: the driver would otherwise buffer whatever the server has not taken yet.
        for rows in batches:
            with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                for row in converted(rows, numbers, sortable.text_of):
                    copy.write_row(row)
        cursor.execute(f"ANALYZE {table}")

    def advance_serial(self, tx: Connection, column: sa.Column[Any]) -> None:
        sequence = sa.func.pg_get_serial_sequence(column.table.name, column.name)
        tx.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))

    def update(
        self, tx: Connection, table: str, columns: Mapping[str, ColumnType], key: Sequence[str], rows: Rows
    ) -> None:
        assigned = ", ".join(
            f"{name} = (v.value ->> {position})::{TYPE_NAMES[kind]}"
            for position, (name, kind) in enumerate(columns.items())
        )
        numbers = [position for position, kind in enumerate(columns.values()) if kind is ColumnType.NUMERIC]
        matched = " AND ".join(f"{name} = v.value ->> {position}" for position, name in enumerate(key, len(columns)))
        # Without the range, the planner reads the whole table for every batch.
        matched += " AND id BETWEEN %s AND %s"
        tx.connection.cursor().execute(
            f"UPDATE {table} SET {assigned} FROM jsonb_array_elements(%s::jsonb) AS v WHERE {matched}",
            [jsontext.dump(converted(rows, numbers, sortable.text_of)), rows[0][len(columns)], rows[-1][len(columns)]],
        )
