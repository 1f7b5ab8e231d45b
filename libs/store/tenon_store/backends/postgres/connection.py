"""A connection whose hot statements take the pipeline, and whose others take psycopg's cursors, in one order."""

import re
import select
import time
from functools import cached_property
from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy.engine import Connection

from tenon_store.backends.base.connector import Observer
from tenon_store.backends.postgres.deadlines import DeadlineConnection
from tenon_store.backends.postgres.pipeline import Pipeline, Values

_ON_ROWS = re.compile(r"\s*(?:SELECT|INSERT|UPDATE|DELETE|WITH)\b")
_LONGEST = 32 * 1024
"""Characters of a statement. A longer one is seldom repeated, and not worth keeping."""
_OUTDATING = re.compile(r"\b(?:ROLLBACK|DROP|ALTER|DISCARD ALL|DEALLOCATE)\b", re.IGNORECASE)
"""After these psycopg drops every prepared statement of the session, whoever made it."""
_FRESH_SECONDS = 0.1


class PipelinedCursor(psycopg.Cursor[Any]):
    """A cursor whose statements follow those that were deferred."""

    def execute(self, query: Any, *arguments: Any, **options: Any) -> Self:
        self._catch_up(query)
        return super().execute(query, *arguments, **options)

    def executemany(self, query: Any, *arguments: Any, **options: Any) -> None:
        self._catch_up(query)
        super().executemany(query, *arguments, **options)

    def copy(self, statement: Any, *arguments: Any, **options: Any) -> Any:
        self._catch_up(statement)
        return super().copy(statement, *arguments, **options)

    def stream(self, query: Any, *arguments: Any, **options: Any) -> Any:
        self._catch_up(query)
        return super().stream(query, *arguments, **options)

    def _catch_up(self, statement: object) -> None:
        connection: Any = self.connection
        if connection.hot.deferred:
            connection.hot.flush()
        if not (isinstance(statement, str) and _is_on_rows(statement)) and _OUTDATING.search(str(statement)):
            connection.hot.forget()


class PipelinedConnection(DeadlineConnection):
    """A connection on which a statement whose result nobody needs travels with the next."""

    observer: Observer | None = None
    """With one, nothing is deferred, so that each statement is timed alone."""

    @cached_property
    def hot(self) -> Pipeline:
        return Pipeline(self)

    def rows(self, statement: str, values: Values) -> list[Any]:
        """As tuples. There are none for a statement that returns none."""
        if len(statement) <= _LONGEST and _is_on_rows(statement):
            return self._run(statement, values)
        cursor = self.cursor().execute(statement, values)
        return [] if cursor.rownumber is None else list(cursor.fetchall())

    def count_changed(self, statement: str, values: Values) -> int:
        self._run(statement, values)
        return self.hot.changed

    def defer(self, statement: str, values: Values) -> None:
        """For a short statement inside a transaction. If it fails, the next one raises its error."""
        if self.observer or self.pgconn.transaction_status == TransactionStatus.INERROR:
            self._run(statement, values)
        else:
            self.hot.defer(statement, values)

    def begin(self, statement: str) -> None:
        """Where the connection may have been lost while it was idle, this finds out, and another can be tried."""
        if self.observer or not self._seems_alive():
            self._run(statement)
        else:
            self.hot.defer(statement)

    def commit(self) -> None:
        if self.hot.deferred or self.pgconn.transaction_status != TransactionStatus.IDLE:
            self._run("COMMIT")

    def rollback(self) -> None:
        self.hot.deferred.clear()
        if self.pgconn.transaction_status != TransactionStatus.IDLE:
            self.hot.forget()
            super().rollback()

    def _run(self, statement: str, values: Values | None = None) -> list[Any]:
        self.hot.defer(statement, values)
        rows: list[Any] = self.observer(statement, self.hot.flush) if self.observer else self.hot.flush()
        return rows

    def _seems_alive(self) -> bool:
        """It has just answered, and nothing has come since: a server that ends a session says so."""
        if not 0 <= time.monotonic() - self.heard_at < _FRESH_SECONDS:
            return False
        (poll := select.poll()).register(self.pgconn.socket, select.POLLIN)
        return not poll.poll(0)


def driver_of(tx: Connection) -> PipelinedConnection:
    connection: Any = tx.connection.dbapi_connection
    return connection  # type: ignore[no-any-return]


def _is_on_rows(statement: str) -> bool:
    return bool(_ON_ROWS.match(statement)) and ";" not in statement
