"""What a row counts for. It is the same on every database, so that a count holds wherever a backup is restored."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.sql.fragments import Sql
from tenon_store.tables.text_keys import is_key_column
from tenon_store.usage.counts import ENTRY_BYTES

_NUMBER_BYTES = 8


def of_values(values: Mapping[str, Any], numeric: Collection[str]) -> int:
    """`values` are by column, as they are stored. `of_column` says the same in SQL."""
    return sum(
        _NUMBER_BYTES if column in numeric else len(value) if value.isascii() else len(value.encode())
        for column, value in values.items()
        if value is not None
    )


def of_column(tx: Connection, column: str, *, numeric: bool) -> str:
    if numeric:
        return f"CASE WHEN {column} IS NULL THEN 0 ELSE {_NUMBER_BYTES} END"
    return f"coalesce({backend_of(tx).dialect.byte_length(Sql(column)).text}, 0)"


def of_row(tx: Connection, table: str, only: Collection[str] | None = None) -> str:
    """As SQL, by default of all its columns: retired ones count until they are purged. Text keys do not."""
    stored = {name: kind for name, kind in backend_of(tx).schema.columns(tx, table).items() if not is_key_column(name)}
    columns = {ID: ColumnType.TEXT} | {name: kind for name, kind in stored.items() if only is None or name in only}
    terms = [of_column(tx, name, numeric=kind is not ColumnType.TEXT) for name, kind in columns.items()]
    return _sum([str(ENTRY_BYTES), *terms])


def _sum(terms: Sequence[str]) -> str:
    """By halves, since SQLite limits an expression's depth."""
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})" if half else terms[0]
