"""Statements that are built once and run often."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection, Dialect

DRIVER: Final = "driver"
"""In a connection's `info`, if the back end has something quicker than a cursor. It has `rows` and `count_changed`."""
_PARAMETERS = 5_000
"""Per statement, well within what both databases take."""


def parameter(name: str) -> sa.BindParameter[Any]:
    """A value that a `Query` is given each time it runs."""
    return sa.bindparam(name, None)


def chunks(values: list[Any]) -> Iterator[list[Any]]:
    return (values[start : start + _PARAMETERS] for start in range(0, len(values), _PARAMETERS))


def execute_many(tx: Connection, statement: str, rows: Iterable[Any]) -> None:
    """An error's traceback keeps the cursor. Left open on SQLite, it would keep locks even after a close."""
    cursor: Any = tx.connection.cursor()
    try:
        cursor.executemany(statement, rows)
    finally:
        cursor.close()


class Query:
    """A statement on a hot path: compiled once, then run straight on the driver's cursor.

    SQLAlchemy's type conversions are skipped, so parameters and columns must be text and numbers.
    """

    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[type[Dialect], tuple[str, dict[str, Any]]] = {}

    def run(self, connection: Connection, /, **parameters: Any) -> list[Any]:
        """The rows, as tuples."""
        return self.run_raw(connection.connection, connection.dialect, parameters)

    def count_changed(self, connection: Connection, /, **parameters: Any) -> int:
        """Runs a write, and gives the number of its rows. RETURNING would have SQLite make a temporary table."""
        (sql, constants), pooled = self._for(connection.dialect), connection.connection
        if driver := pooled.info.get(DRIVER):
            return int(driver.count_changed(sql, constants | parameters))
        cursor = pooled.cursor()
        cursor.execute(sql, constants | parameters)
        return cursor.rowcount

    def run_many(self, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            execute_many(connection, self._for(connection.dialect)[0], rows)

    def run_raw(self, connection: sa.PoolProxiedConnection, dialect: Dialect, parameters: dict[str, Any]) -> list[Any]:
        sql, constants = self._for(dialect)
        if driver := connection.info.get(DRIVER):
            rows: list[Any] = driver.rows(sql, constants | parameters)
            return rows
        cursor = connection.cursor()
        cursor.execute(sql, constants | parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def _for(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        if (found := self._compiled.get(type(dialect))) is None:
            compiled = self._statement.compile(dialect=dialect)
            found = self._compiled[type(dialect)] = str(compiled), dict(compiled.params or {})
        return found


def insert_query(table: sa.Table) -> Query:
    """Takes each column by its name."""
    return Query(table.insert().values({column: parameter(column.name) for column in table.c}).inline())
