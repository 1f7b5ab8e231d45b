"""Reads and rewrites whole columns in bounded memory. Values are as they stand in the columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_model.errors import Reason
from tenon_store.queries import Query
from tenon_store.tables import sortable
from tenon_store.tables.encoding import ColumnType
from tenon_store.tables.rows import refusing_wide_rows

_ROWS = 5_000
_BYTES = 4_000_000


def batches(tx: Connection, table: str, columns: Mapping[str, ColumnType]) -> Iterator[list[Any]]:
    """Every row, as its id and then `columns`. The table may be written between two batches."""
    listed = ", ".join(["id", *columns])
    size = " + ".join(
        ["0", *(f"coalesce({_byte_length(tx, name)}, 0)" for name, kind in columns.items() if kind is ColumnType.TEXT)]
    )
    following = f"FROM {table} WHERE id > :after ORDER BY id LIMIT"
    measure = Query(
        sa.text(f"SELECT max(size) FROM (SELECT {size} AS size {following} {_ROWS}) AS sizes").params(after="")
    )
    fetch = Query(sa.text(f"SELECT {listed} {following} :count").params(after="", count=0))
    after = ""
    while (largest := measure.run(tx, after=after)[0][0]) is not None:
        left, count = _ROWS, max(1, _BYTES // max(1, largest))
        while left and (rows := fetch.run(tx, after=after, count=min(left, count))):
            yield rows
            left, after = left - len(rows), rows[-1][0]


def write(tx: Connection, table: str, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is the values of `columns`, and then its id. The rows are in the order of their ids."""
    if not rows:
        return
    cursor = tx.connection.cursor()
    if tx.dialect.name == "sqlite":
        cursor.executemany(f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?", rows)
        return
    assigned = ", ".join(
        f"{name} = (v.value ->> {place})::{kind.declared(tx.dialect)}"
        for place, (name, kind) in enumerate(columns.items())
    )
    numeric = [place for place, kind in enumerate(columns.values()) if kind is ColumnType.NUMERIC]
    # Without the range, the planner reads the whole table for every batch.
    matched = f"id = v.value ->> {len(columns)} AND id BETWEEN %s AND %s"
    with refusing_wide_rows(Reason.DESTRUCTIVE_CHANGE):
        cursor.execute(
            f"UPDATE {table} SET {assigned} FROM jsonb_array_elements(%s::jsonb) AS v WHERE {matched}",
            [jsontext.dump(sortable.in_rows(rows, numeric)), rows[0][-1], rows[-1][-1]],
        )


def _byte_length(tx: Connection, column: str) -> str:
    return f"length(CAST({column} AS BLOB))" if tx.dialect.name == "sqlite" else f"octet_length({column})"
