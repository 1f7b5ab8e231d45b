"""Runs statements on SQLite."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from operator import length_hint
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission import context, memory
from tenon_model.admission.interpreter import ROWS_IN_A_STEP, give_way, ran_unlocked, yield_after
from tenon_store.backends.base.executor import Executor, SizedRows, note_carried
from tenon_store.sql.fragments import Sql

_STEPS = 500_000
"""Of SQLite's virtual machine, between two looks at the clock. Each takes the interpreter from another thread."""


class SqliteExecutor(Executor):
    """Runs `Sql` on SQLite, whose parameters are written as `Sql` writes them."""

    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        cursor: Any = tx.connection.cursor()
        rows: list[Any] = cursor.execute(statement.text, statement.values).fetchall()
        return rows

    def run_within(self, tx: Connection, select: Sql, width: int, room: int, least: int | None = None) -> SizedRows:
        """It counts characters, which are never more than the bytes."""
        cursor: Any = tx.connection.cursor()
        rows: list[Any] = []
        size = 0
        try:
            for row in cursor.execute(select.text, select.values):
                size += sum(map(length_hint, filter(None, row)))
                if size > room:
                    return SizedRows(rows, complete=False)
                if size > memory.UNCOUNTED_BYTES:
                    memory.require(size)
                rows.append(row)
                if not len(rows) % ROWS_IN_A_STEP:
                    give_way(ROWS_IN_A_STEP)
        finally:
            cursor.close()
            note_carried(tx, size)
        yield_after(size)
        return SizedRows(rows, complete=True)

    def batches(self, tx: Connection, select: Sql, size: int) -> Iterator[list[Any]]:
        cursor: Any = tx.connection.cursor()
        try:
            cursor.execute(select.text, select.values)
            while rows := cursor.fetchmany(size):
                yield rows
        finally:
            cursor.close()

    @contextmanager
    def time_limit(self, tx: Connection, seconds: float) -> Iterator[None]:
        driver: Any = tx.connection.dbapi_connection
        end, wanted = time.monotonic() + seconds, context.wanted.get()

        def must_stop() -> bool:
            ran_unlocked()
            return time.monotonic() > end or not wanted()

        driver.set_progress_handler(must_stop, _STEPS)
        try:
            yield
        finally:
            driver.set_progress_handler(None, 0)

    def discard_plans(self, tx: Connection) -> None:
        """SQLite plans by fixed statistics, whatever a table holds."""
