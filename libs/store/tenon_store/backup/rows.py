"""Moves the rows of any table between a database and the values of a backup."""

from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backup.archive import ArchivedTable, ColumnKind, Rows, damaged
from tenon_store.tables import sortable

_KINDS = {str: ColumnKind.TEXT, int: ColumnKind.INTEGER, bool: ColumnKind.BOOLEAN}
_BATCH_BYTES = 1_000_000


def kinds_of(table: sa.Table) -> dict[str, ColumnKind]:
    return {str(column.name): _KINDS[column.type.python_type] for column in table.columns}


def read(tx: Connection, table: ArchivedTable, *, empty: bool) -> Generator[Rows]:
    """With one statement, of whose answer only a batch is in memory at a time."""
    if empty:
        return
    name, columns = _quoted(tx, table)
    cursor: Any = tx.connection.cursor()
    run = cursor.execute if tx.dialect.name == "sqlite" else cursor.stream
    batch, size = [], 0
    with closing(run(f"SELECT {columns} FROM {name}")) as rows:
        for row in rows:
            batch.append(row)
            size += sum(len(value) if type(value) is str else 8 for value in row)
            if size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def neutral(tx: Connection, table: ArchivedTable, rows: Rows) -> Rows:
    """SQLite has no booleans, and PostgreSQL gives its numbers as text."""
    odd, convert = (
        (ColumnKind.BOOLEAN, bool) if tx.dialect.name == "sqlite" else (ColumnKind.NUMBER, sortable.number_of)
    )
    if not (places := [place for place, kind in enumerate(table.columns.values()) if kind is odd]):
        return rows
    converted = list(map(list, rows))
    for row in converted:
        for place in places:
            if row[place] is not None:
                row[place] = convert(row[place])
    return converted


def load(tx: Connection, table: ArchivedTable, batches: Iterable[Rows]) -> None:
    name, columns = _quoted(tx, table)
    cursor: Any = tx.connection.cursor()
    if tx.dialect.name == "sqlite":
        for rows in batches:
            cursor.executemany(f"INSERT INTO {name} ({columns}) VALUES ({', '.join('?' * len(table.columns))})", rows)
        return
    numeric = [place for place, kind in enumerate(table.columns.values()) if kind is ColumnKind.NUMBER]
    # One COPY for each batch: the driver would otherwise buffer whatever the server has not taken yet.
    for rows in batches:
        if any(isinstance(row[place], str | bool | list | dict) for place in numeric for row in rows):
            raise damaged(f"a row of {table.name} does not fit its columns")
        with cursor.copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
            for row in sortable.in_rows(rows, numeric):
                copy.write_row(row)
    cursor.execute(f"ANALYZE {name}")


def _quoted(tx: Connection, table: ArchivedTable) -> tuple[str, str]:
    quote = tx.dialect.identifier_preparer.quote_identifier
    return quote(table.name), ", ".join(map(quote, table.columns))
