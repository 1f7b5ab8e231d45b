"""Runs statements on PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg.errors import TooManyArguments
from sqlalchemy.engine import Connection

from tenon_store.backends.base.executor import Executor
from tenon_store.sql.fragments import Sql

_PARAMETERS = 65_535


class PostgresExecutor(Executor):
    """Runs `Sql` on PostgreSQL. psycopg prepares a statement that it meets often."""

    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        if len(statement.values) > _PARAMETERS:  # libpq's own refusal has no SQLSTATE, and so looks like an outage
            raise TooManyArguments(f"a statement has more than {_PARAMETERS} parameters")
        cursor: Any = tx.connection.cursor()
        cursor.execute(statement.text.replace("?", "%s"), statement.values)
        rows: list[Any] = [] if cursor.rownumber is None else cursor.fetchall()
        return rows

    @contextmanager
    def time_limit(self, tx: Connection, seconds: float) -> Iterator[None]:
        self.run(tx, Sql("SELECT set_config('statement_timeout', ?, true)", (f"{int(seconds * 1000) + 1}",)))
        yield

    def discard_plans(self, tx: Connection) -> None:
        tx.connection.cursor().execute("DISCARD PLANS")
