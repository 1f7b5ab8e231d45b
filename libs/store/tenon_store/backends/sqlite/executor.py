"""Runs statements on SQLite."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission import context
from tenon_store.backends.base.executor import Executor
from tenon_store.sql.fragments import Sql

_STEPS = 100_000
"""Of SQLite's virtual machine, between two looks at the clock."""


class SqliteExecutor(Executor):
    """Runs `Sql` on SQLite, whose parameters are written as `Sql` writes them."""

    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        cursor: Any = tx.connection.cursor()
        rows: list[Any] = cursor.execute(statement.text, statement.values).fetchall()
        return rows

    @contextmanager
    def time_limit(self, tx: Connection, seconds: float) -> Iterator[None]:
        driver: Any = tx.connection.dbapi_connection
        end, wanted = time.monotonic() + seconds, context.wanted.get()
        driver.set_progress_handler(lambda: time.monotonic() > end or not wanted(), _STEPS)
        try:
            yield
        finally:
            driver.set_progress_handler(None, 0)

    def discard_plans(self, tx: Connection) -> None:
        """SQLite plans by fixed statistics, whatever a table holds."""
