"""Moves the rows of any table between a database and the values of a backup."""

from base64 import b64decode
from collections.abc import Generator, Iterable

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of
from tenon_store.backends.base.bulk import converted
from tenon_store.backup.archive import ArchivedTable, ColumnKind, Rows, damaged

_KINDS = {str: ColumnKind.TEXT, int: ColumnKind.INTEGER, bool: ColumnKind.BOOLEAN, bytes: ColumnKind.BINARY}
_BATCH_BYTES = 1_000_000


def kinds_of(table: sa.Table) -> dict[str, ColumnKind]:
    return {str(column.name): _KINDS[column.type.python_type] for column in table.columns}


def read(tx: Connection, table: ArchivedTable, *, empty: bool) -> Generator[Rows]:
    """With one statement, of whose answer only a batch is in memory at a time."""
    if empty:
        return
    name, columns = _quoted(tx, table)
    batch, size = [], 0
    with backend_of(tx).bulk.stream(tx, f"SELECT {', '.join(columns)} FROM {name}") as rows:
        for row in rows:
            batch.append(row)
            size += sum(len(value) if type(value) in (str, bytes) else 8 for value in row)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def neutral(tx: Connection, table: ArchivedTable, rows: Rows) -> Rows:
    """SQLite has no booleans, and PostgreSQL gives its numbers as text."""
    booleans, numbers = _positions(table, ColumnKind.BOOLEAN), _positions(table, ColumnKind.NUMBER)
    return backend_of(tx).bulk.decoded(rows, booleans=booleans, numbers=numbers)


def load(tx: Connection, table: ArchivedTable, batches: Iterable[Rows]) -> None:
    numbers, binaries = _positions(table, ColumnKind.NUMBER), _positions(table, ColumnKind.BINARY)

    def checked(rows: Rows) -> Rows:
        if any(isinstance(row[position], str | bool | list | dict) for position in numbers for row in rows):
            raise damaged(f"a row of {table.name} does not fit its columns")
        return converted(rows, binaries, b64decode)

    backend_of(tx).bulk.load(tx, *_quoted(tx, table), map(checked, batches), numbers=numbers)


def _positions(table: ArchivedTable, wanted: ColumnKind) -> list[int]:
    return [position for position, kind in enumerate(table.columns.values()) if kind is wanted]


def _quoted(tx: Connection, table: ArchivedTable) -> tuple[str, list[str]]:
    quote = tx.dialect.identifier_preparer.quote_identifier
    return quote(table.name), list(map(quote, table.columns))
