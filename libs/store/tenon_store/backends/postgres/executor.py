"""Runs statements on PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from psycopg.errors import TooManyArguments
from sqlalchemy.engine import Connection

from tenon_model.admission import memory
from tenon_model.admission.interpreter import yield_after
from tenon_store.backends.base.executor import Executor, SizedRows, note_carried
from tenon_store.backends.postgres.connection import driver_of
from tenon_store.sql.fragments import Sql

_PARAMETERS = 65_535
_FIRST_FETCH_BYTES = 4 * 1024 * 1024
"""A larger result is asked for again, once there is memory for it."""


class PostgresExecutor(Executor):
    """Runs `Sql` on PostgreSQL. A statement that is met often is prepared."""

    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        if len(statement.values) > _PARAMETERS:  # libpq's own refusal has no SQLSTATE, and so looks like an outage
            raise TooManyArguments(f"a statement has more than {_PARAMETERS} parameters")
        return driver_of(tx).rows(statement.text.replace("?", "%s"), statement.values)

    def run_within(self, tx: Connection, select: Sql, width: int, room: int, least: int | None = None) -> SizedRows:
        """The driver buffers a whole result, so the server measures the rows, and blanks those that do not fit."""
        allowed = min(room, _FIRST_FETCH_BYTES)
        while True:
            before, after = _measuring(width)
            rows = self.run(tx, Sql(before + select.text + after, (*select.values, allowed)))
            fitting = rows if not rows or rows[-1][-1] <= room else [row for row in rows if row[-1] <= room]
            complete = len(fitting) == len(rows)
            if not complete and (least is None or len(fitting) < least):
                return SizedRows([], complete=False)
            memory.require(size := fitting[-1][-1] if fitting else 0)
            if size <= allowed:
                note_carried(tx, size)
                yield_after(size)
                return SizedRows([row[:-1] for row in fitting], complete)
            allowed = size

    def batches(self, tx: Connection, select: Sql, size: int) -> Iterator[list[Any]]:
        self.run(tx, Sql(f"DECLARE batches NO SCROLL CURSOR FOR {select.text}", select.values))
        cursor: Any = tx.connection.cursor()
        while rows := cursor.execute(f"FETCH {size:d} FROM batches", prepare=False).fetchall():
            yield rows
        cursor.execute("CLOSE batches", prepare=False)

    @contextmanager
    def time_limit(self, tx: Connection, seconds: float) -> Iterator[None]:
        driver_of(tx).defer("SELECT set_config('statement_timeout', %s, true)", (f"{int(seconds * 1000) + 1}",))
        yield

    def discard_plans(self, tx: Connection) -> None:
        tx.connection.cursor().execute("DISCARD PLANS")


@cache
def _measuring(width: int) -> tuple[str, str]:
    """What stands around a SELECT to add the running total of its bytes. `octet_length` unpacks no stored value."""
    names = [f"c{position}" for position in range(width)]
    size = " + ".join(f"coalesce(octet_length({name}::text), 0)" for name in names)
    kept = ", ".join(f"CASE WHEN fits THEN {name} END" for name in names)
    total = f"sum({size}) OVER (ROWS UNBOUNDED PRECEDING)"
    return (
        f"WITH result({', '.join(names)}) AS MATERIALIZED (",
        f") SELECT {kept}, total FROM (SELECT *, {total} AS total, {total} <= ?::bigint AS fits FROM result) AS sized",
    )
