"""Where records are read. No such statement can be made without a purpose, and so a scope."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model import limits
from tenon_model.admission import context, requesters
from tenon_model.errors import Reason, TenonError
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.access.slow_reads import ProvedSlowError, SlowReadSeat
from tenon_rpc import deadlines
from tenon_store.backends import backend_of
from tenon_store.backends.base.dialect import Dialect, RowLock
from tenon_store.backends.base.errors import Failure
from tenon_store.backends.base.executor import SizedRows
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, joined, sql
from tenon_store.tables import row_security

_FIRST_REPLAN = 128


def admits(accessor: ObjectAccessor, purpose: Purpose) -> Sql:
    """A column that says whether the row is also in the scope of `purpose`."""
    return sql("CASE WHEN {} THEN 1 ELSE 0 END", accessor.access.scope(purpose))


def scoped(
    accessor: ObjectAccessor,
    purpose: Purpose,
    columns: Sql,
    where: Sql = TRUE,
    joins: Sequence[Sql] = (),
    *,
    totals: bool = False,
) -> Sql:
    """`totals` is for a read that goes through all its rows."""
    scope = accessor.access.totals_scope() if totals else accessor.access.scope(purpose)
    source = joined(" ", [accessor.source, *joins]) if joins else accessor.source
    return sql("SELECT {} FROM {} WHERE {}", columns, source, all_of([scope, where]))


class Statements:
    """The statements of one transaction on record tables, each within the caller's scope."""

    def __init__(
        self, tx: Connection, dialect: Dialect, wall: Collection[str], seat: SlowReadSeat | None = None
    ) -> None:
        """`seat` is for a transaction that only reads."""
        self.tx, self.dialect, self._wall, self.seat = tx, dialect, wall, seat
        row_security.admit(tx, wall)
        backend = backend_of(tx)
        self._executor, self._errors = backend.executor, backend.errors
        self._written = 0

    def select(
        self,
        accessor: ObjectAccessor,
        purpose: Purpose,
        columns: Sql,
        where: Sql,
        lock: RowLock = RowLock.NONE,
        *,
        limit: int = 0,
    ) -> list[Any]:
        """`where` names ids, or values of a lookup."""
        if where is FALSE:
            return []
        tail = (f" LIMIT {limit}" if limit else "") + self.dialect.locking(lock)
        statement = sql("SELECT {} FROM {} WHERE {}", columns, accessor.source, self._by_key(accessor, purpose, where))
        return self.rows(Sql(statement.text + tail, statement.values))

    def select_within(
        self,
        accessor: ObjectAccessor,
        purpose: Purpose,
        columns: Sql,
        where: Sql,
        lock: RowLock = RowLock.NONE,
        *,
        width: int,
        room: int,
    ) -> list[Any] | None:
        """As `select`, for `width` columns of any size. None if they hold more than `room` bytes."""
        if where is FALSE:
            return []
        statement = sql("SELECT {} FROM {} WHERE {}", columns, accessor.source, self._by_key(accessor, purpose, where))
        found = self.rows_within(Sql(statement.text + self.dialect.locking(lock), statement.values), width, room)
        return found.rows if found.complete else None

    def exists_behind_the_wall(self, accessor: ObjectAccessor, where: Sql) -> bool:
        """The one look across organizations: for a lookup to a record that they share, or an id that may not repeat."""
        row_security.admit_all(self.tx)
        found = self.rows(sql("SELECT 1 FROM {} WHERE {} LIMIT 1", accessor.source, where))
        row_security.admit(self.tx, self._wall)
        return bool(found)

    @contextmanager
    def across_the_wall(self) -> Iterator[None]:
        """For statements on files, which a record outside the wall shows to every organization."""
        row_security.admit_all(self.tx)
        yield  # an error ends the transaction or its savepoint, and the setting with it
        row_security.admit(self.tx, self._wall)

    def note_writes(self, count: int) -> None:
        """PostgreSQL keeps a plan that scans a small table while a batch makes the table large."""
        before, self._written = self._written, self._written + count
        if self._written >= _FIRST_REPLAN and before.bit_length() < self._written.bit_length():
            self._executor.discard_plans(self.tx)

    def rows(self, statement: Sql) -> list[Any]:
        """For a statement that is built around `scoped`."""
        try:
            return self._executor.run(self.tx, statement)
        except self._errors.raised as error:
            self._refuse_if_too_complex(error)
            raise

    def rows_within(self, statement: Sql, width: int, room: int, least: int | None = None) -> SizedRows:
        """As `rows`, for columns of any size. See `Executor.run_within`."""
        try:
            return self._executor.run_within(self.tx, statement, width, room, least)
        except self._errors.raised as error:
            self._refuse_if_too_complex(error)
            raise

    def batches(self, statement: Sql, size: int) -> Iterator[list[Any]]:
        """As `rows`, for any number of them."""
        try:
            yield from self._executor.batches(self.tx, statement, size)
        except self._errors.raised as error:
            self._refuse_if_too_complex(error)
            raise

    def among(self, ids: Sequence[str]) -> Sql:
        return self.dialect.among(Sql("id"), ids)

    @contextmanager
    def within_deadline(self) -> Iterator[None]:
        """Stops a scan that runs past the call's deadline, or past an organization's limit."""
        left, is_limited = deadlines.remaining(), context.requester.get().kind is requesters.RequesterType.ORGANIZATION
        seconds = min(left, limits.QUERY_SECONDS) if is_limited else left
        try:
            with self._executor.time_limit(self.tx, self.seat.time_limit(seconds) if self.seat else seconds):
                yield
        except self._errors.raised as error:
            if self._errors.classify(error) is not Failure.TIMED_OUT:
                raise
            if self.seat and self.seat.on_trial and context.wanted.get()():
                raise ProvedSlowError from None
            remedy = "Narrow it, or index the fields that it tests."
            if seconds < left and context.wanted.get()():  # not worth repeating as it is
                message = f"The query ran for {limits.QUERY_SECONDS} seconds, which is the limit. {remedy}"
                raise TenonError(Reason.INVALID_REQUEST, message) from None
            raise TenonError(Reason.SERVICE_UNAVAILABLE, f"The query ran past its deadline. {remedy}") from None

    def _refuse_if_too_complex(self, error: Exception) -> None:
        if self._errors.classify(error) is Failure.TOO_COMPLEX:
            raise _too_complex() from None

    def _by_key(self, accessor: ObjectAccessor, purpose: Purpose, where: Sql) -> Sql:
        return all_of([accessor.access.beside_key(accessor.access.scope(purpose)), where])


def _too_complex() -> TenonError:
    message = "With the summaries and row policies that it involves, this query is too complex. Simplify its filter."
    return TenonError(Reason.INVALID_FILTER, message)
