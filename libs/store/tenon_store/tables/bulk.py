"""Reads and rewrites whole columns in bounded memory. Values are as they stand in the columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason
from tenon_store.backends import backend_of
from tenon_store.backends.base.errors import Failure
from tenon_store.column_types import ColumnType
from tenon_store.deadlines import check_deadline
from tenon_store.failures import row_too_wide
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql
from tenon_store.tables.keys import key_columns

_ROWS = 5_000
_BYTES = 4_000_000


def batches(tx: Connection, table: str, wall: str | None, columns: Mapping[str, ColumnType]) -> Iterator[list[Any]]:
    """Every row, as its id, `columns` and its organization. The table may be written between two batches."""
    listed = ", ".join(["id", *columns, f"{wall or 'NULL'} AS organization"])
    length = backend_of(tx).dialect.byte_length
    texts = [name for name, kind in columns.items() if kind is ColumnType.TEXT]
    size = " + ".join(["0", *(f"coalesce({length(Sql(name)).text}, 0)" for name in texts)])
    key = key_columns(wall)
    after = dict.fromkeys(("id", "organization")[: len(key)], "")
    ordered, last = ", ".join(key), ", ".join(f":{name}" for name in after)
    following = f"FROM {table} WHERE ({ordered}) > ({last}) ORDER BY {ordered} LIMIT"
    measure = Query(
        sa.text(f"SELECT max(size) FROM (SELECT {size} AS size {following} {_ROWS}) AS sizes").params(after)
    )
    fetch = Query(sa.text(f"SELECT {listed} {following} :count").params(after, count=0))
    while (largest := measure.run(tx, **after)[0][0] if texts else 0) is not None:
        left, count = _ROWS, max(1, _BYTES // max(1, largest))
        while left:
            if not (rows := fetch.run(tx, **after, count=min(left, count))):
                return
            check_deadline()
            yield rows
            left, after = left - len(rows), dict(zip(after, (rows[-1][0], rows[-1][-1]), strict=False))


def write(
    tx: Connection, table: str, wall: str | None, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]
) -> None:
    """Each row is the values of `columns`, its id and its organization. The rows are in the order of their ids."""
    if not rows:
        return
    backend = backend_of(tx)
    try:
        backend.bulk.update(tx, table, columns, key_columns(wall), rows if wall else [row[:-1] for row in rows])
    except backend.errors.raised as error:
        if backend.errors.classify(error) is Failure.ROW_TOO_WIDE:
            raise row_too_wide(Reason.DESTRUCTIVE_CHANGE) from None
        raise
