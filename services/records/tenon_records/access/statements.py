"""The only place where records' SQL runs. No statement on rows can be made without a purpose, and so a scope."""

import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import Any, cast

from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.sql import sqlite_functions
from tenon_records.sql.fragments import FALSE, TRUE, Dialect, Sql, all_of, sql
from tenon_rpc import deadlines
from tenon_store.tables import row_security, statistics

_SQLITE_STEPS = 100_000
_POSTGRES_CANCELED = "57014"
_SQLITE_TOO_COMPLEX = ("parser stack overflow", "Expression tree is too large", "too many SQL variables")
_POSTGRES_PARAMETERS = 65_535
_FIRST_REPLAN = 128


class Lock(Enum):
    """On the selected rows, until the transaction ends. A writer on SQLite has the whole database."""

    NONE = ""
    KEEP = " FOR KEY SHARE"
    UPDATE = " FOR NO KEY UPDATE"
    DELETE = " FOR UPDATE"


def admits(accessor: ObjectAccessor, purpose: Purpose) -> Sql:
    """A column that says whether the row is also in the scope of `purpose`."""
    return sql("CASE WHEN {} THEN 1 ELSE 0 END", accessor.access.scope(purpose))


def scoped(accessor: ObjectAccessor, purpose: Purpose, columns: Sql, where: Sql = TRUE) -> Sql:
    return sql("SELECT {} FROM {} WHERE {}", columns, accessor.source, all_of([accessor.access.scope(purpose), where]))


class Statements:
    def __init__(self, tx: Connection, dialect: Dialect, wall: Collection[str]) -> None:
        self.tx, self.dialect, self._wall = tx, dialect, wall
        row_security.admit(tx, wall)
        statistics.refresh(tx)
        self._driver = tx.connection
        if dialect.is_sqlite and "functions" not in self._driver.info:
            sqlite_functions.register(self._sqlite)
            self._driver.info["functions"] = True

    def select(
        self,
        accessor: ObjectAccessor,
        purpose: Purpose,
        columns: Sql,
        where: Sql,
        lock: Lock = Lock.NONE,
        *,
        limit: int = 0,
    ) -> list[Any]:
        """`where` names ids, or values of a lookup."""
        if where is FALSE:
            return []
        tail = (f" LIMIT {limit}" if limit else "") + ("" if self.dialect.is_sqlite else lock.value)
        statement = sql("SELECT {} FROM {} WHERE {}", columns, accessor.source, self._by_key(accessor, purpose, where))
        return self.rows(Sql(statement.text + tail, statement.values))

    def update(self, accessor: ObjectAccessor, where: Sql, values: Document) -> None:
        """Of rows that a `select` has admitted and locked. Raises UNIQUE_VIOLATION."""
        fields = accessor.object.fields
        numeric = {name: self.dialect.number(values[name]) for name in values if fields[name].kind is Kind.NUMBER}
        stored = accessor.object.rows.encoded(values | numeric)
        assigned = Sql(", ".join(f"{column} = ?" for column in stored), tuple(stored.values()))
        self._change(accessor, sql("UPDATE {} SET {}", accessor.object.table, assigned), where)

    def delete(self, accessor: ObjectAccessor, where: Sql) -> None:
        """Of rows that a `select` has admitted and locked."""
        self._change(accessor, sql("DELETE FROM {}", accessor.object.table), where)

    def exists_behind_the_wall(self, accessor: ObjectAccessor, where: Sql) -> bool:
        """The one look across organizations: whether any still points to a record that all of them share."""
        row_security.admit_all(self.tx)
        found = self.rows(sql("SELECT 1 FROM {} WHERE {} LIMIT 1", accessor.source, where))
        row_security.admit(self.tx, self._wall)
        return bool(found)

    def replan_after(self, writes: int) -> None:
        """PostgreSQL keeps a plan that scans a small table while a batch makes the table large."""
        if not self.dialect.is_sqlite and writes >= _FIRST_REPLAN and writes.bit_count() == 1:
            self.command("DISCARD PLANS")

    def command(self, text: str) -> None:
        self._driver.cursor().execute(text)

    def rows(self, statement: Sql) -> list[Any]:
        """For a statement that is built around `scoped`."""
        cursor = self._driver.cursor()
        try:
            cursor.execute(*self._for_driver(statement))
        except sqlite3.OperationalError as error:
            if str(error).startswith(_SQLITE_TOO_COMPLEX):
                raise _too_complex() from None
            raise
        return cast(list[Any], cursor.fetchall())

    def among(self, ids: Sequence[str]) -> Sql:
        return self.dialect.among(Sql("id"), ids)

    @contextmanager
    def within_deadline(self) -> Iterator[None]:
        """Stops a scan that runs past the call's deadline."""
        seconds = deadlines.remaining()
        if self.dialect.is_sqlite:
            end = time.monotonic() + seconds
            self._sqlite.set_progress_handler(lambda: time.monotonic() > end, _SQLITE_STEPS)
        else:
            self.rows(Sql("SELECT set_config('statement_timeout', ?, true)", (f"{int(seconds * 1000) + 1}",)))
        try:
            yield
        except Exception as error:
            interrupted = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT
            if not interrupted and getattr(error, "sqlstate", None) != _POSTGRES_CANCELED:
                raise
            message = "The query ran past its deadline. Narrow it, or index the fields that it tests."
            raise TenonError(Reason.SERVICE_UNAVAILABLE, message) from None
        finally:
            if self.dialect.is_sqlite:
                self._sqlite.set_progress_handler(None, 0)

    def _by_key(self, accessor: ObjectAccessor, purpose: Purpose, where: Sql) -> Sql:
        return all_of([self.dialect.beside_key(accessor.access.scope(purpose)), where])

    def _change(self, accessor: ObjectAccessor, head: Sql, where: Sql) -> None:
        statement = sql("{} WHERE {}", head, self._by_key(accessor, Purpose.UPKEEP, where))
        with accessor.object.rows.refusals():
            self.tx.exec_driver_sql(*self._for_driver(statement))

    @property
    def _sqlite(self) -> sqlite3.Connection:
        return cast(sqlite3.Connection, self._driver.dbapi_connection)

    def _for_driver(self, statement: Sql) -> tuple[str, tuple[Any, ...]]:
        if self.dialect.is_sqlite:
            return statement.text, statement.values
        if len(statement.values) > _POSTGRES_PARAMETERS:
            raise _too_complex()
        return statement.text.replace("?", "%s"), statement.values


def _too_complex() -> TenonError:
    message = "With the summaries and row policies that it involves, this query is too complex. Simplify its filter."
    return TenonError(Reason.INVALID_FILTER, message)
