"""The unit of work: one transaction that writes records, under definitions that hold until it commits."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from typing import TypeVar

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model.admission import memory
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_model.patterns import shared_budget
from tenon_model.tenancy import Posture
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal
from tenon_records.write.hooks import Hooks, LogicState
from tenon_rpc.acting import chain_from
from tenon_store.backends import backend_of
from tenon_store.backends.base.errors import Failure
from tenon_store.locks import lock_all, try_lock_all
from tenon_store.savepoints import savepoint
from tenon_store.tables import guards
from tenon_store.tables.row_changes import InterdependentError

log = logging.getLogger(__name__)

T = TypeVar("T")


class _UndeclaredObjectError(Exception):
    """The next attempt must begin with the objects and locks that this one met, and with any object that it names."""


class _GuardsTakenError(Exception):
    """Carries the guards that a change holds, and that the next attempt must wait for."""


class _ReadOnlyError(Exception):
    """A find hook has something to write, so its read must start again as a write."""


HooksOf = Callable[["UnitOfWork"], Hooks]


class UnitOfWork:
    """One attempt at a write: its transaction, its snapshot of the definitions, and what follows its commit."""

    def __init__(self, scope: RequestScope, tx: Connection, shared: set[str], hooks_of: HooksOf) -> None:
        """`shared` are the guards on rows that the transaction has."""
        self.scope, self.tx, self._shared = scope, tx, shared
        self.statements = Statements(tx, scope.dialect, scope.principal.wall)
        self._after_commit: list[Callable[[], None]] = []
        self._hooks_of = hooks_of
        self._outermost: UnitOfWork | None = None
        self.caller, self.logic = scope.principal, LogicState()
        self.options: Document = {}
        """Of the call of `ctx.api` that this unit serves, for the hooks that it fires."""

    @property
    def hooks(self) -> Hooks:
        return self._hooks_of(self)

    @property
    def _root(self) -> "UnitOfWork":
        """The unit that holds the transaction's guards and locks."""
        return self._outermost or self

    def nested(self, scope: RequestScope, options: Document | None = None) -> "UnitOfWork":
        """The same transaction, for a script's scope from `for_logic`. It covers what that has opened."""
        unit = copy(self)
        unit.scope, unit.options, unit._outermost = scope, options or {}, self._root
        unit.cover()
        return unit

    def cover(self) -> None:
        """Guards what a nested unit's scope has opened. As `object`, it may start the unit again."""
        for name in sorted(self.scope.objects()):
            self._root.object(name)
        self.keep_to_itself(self.scope.exclusive)

    def keep_to_itself(self, names: set[str]) -> None:
        """Until it ends, no other unit writes the rows of these opened objects. This may start it again."""
        scope = self._root.scope
        if not names <= scope.exclusive:
            scope.exclusive = scope.exclusive | names
            if not try_lock_all(self.tx, _write_locks(scope)):
                raise _UndeclaredObjectError

    def require_writing(self) -> None:
        """Precedes a write that takes no guard."""

    def object(self, name: str) -> ObjectAccessor | None:
        """Any object, whether or not the plan opened it. None if Tenon keeps no records of that name.

        This may start the unit again, so the work must have no effect outside the database.
        """
        if self._outermost:
            accessor = self._outermost.object(name) and self.scope.open(name)
            for other in sorted(accessor.objects) if accessor else ():
                self._outermost.object(other)
            return accessor
        if name not in self.scope.opened and not self._widen(name):
            raise _UndeclaredObjectError(name)
        return self.scope.opened[name]

    def try_guard(self, accessor: ObjectAccessor, *, deletes: bool) -> bool:
        """Whether the object's rows may be locked and written, which they may not while a change works on them."""
        self.require_writing()
        missing = guards.for_writing(accessor.name, deletes=deletes) - self._root._shared
        if missing and not guards.are_free(self.tx, missing):
            return False
        self._root._shared = self._root._shared | missing
        return True

    def guard(self, accessor: ObjectAccessor, *, deletes: bool) -> None:
        """Precedes any lock on rows that are to be written. It starts the unit again after a change in the way."""
        if not self.try_guard(accessor, deletes=deletes):
            raise _GuardsTakenError(*guards.for_writing(accessor.name, deletes=deletes))

    def after_commit(self, callback: Callable[[], None]) -> None:
        """It is dropped if the unit, or the savepoint that is open, is rolled back."""
        self._after_commit.append(callback)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A refusal undoes what the block did, and leaves the transaction usable."""
        root, callbacks = self._root, len(self._after_commit)
        held = dict(root.scope.opened), root.scope.exclusive, root._shared
        try:
            with savepoint(self.tx, TenonError, InterdependentError):
                yield
        except (TenonError, InterdependentError):
            del self._after_commit[callbacks:]
            root.scope.opened, root.scope.exclusive, root._shared = held  # the rollback has released the others
            raise

    def run_callbacks(self) -> None:
        for callback in self._after_commit:
            try:
                callback()
            except Exception:  # the write is stored, and its answer must say so
                log.exception("A callback failed after a record write had committed.")

    def _widen(self, name: str) -> bool:
        """Whether the object could be added with no call to the registry and no wait for a lock."""
        scope = self.scope
        if not scope.can_open_at_once(name):
            return False
        guarded, locks = scope.objects(), _write_locks(scope)
        scope.open(name)
        more_locks = {lock: shared for lock, shared in _write_locks(scope).items() if lock not in locks}
        is_current = guards.try_share(self.tx, scope.objects() - guarded, scope.schema.position.revision)
        return is_current and try_lock_all(self.tx, more_locks)


class _ReadOnlyUnit(UnitOfWork):
    """The transaction of a read, for its find hooks. It sees one snapshot, and takes no lock."""

    def keep_to_itself(self, names: set[str]) -> None:
        pass

    def require_writing(self) -> None:
        raise _ReadOnlyError

    def _widen(self, name: str) -> bool:
        self.scope.open(name)
        return guards.current(self.tx, self.scope.objects(), self.scope.schema.position.revision)


WritePlan = Callable[[RequestScope], Callable[[UnitOfWork], T]]
"""Opens the objects that it knows of and checks the request, and returns the work. Both may be run again."""


class UnitRunner:
    """The runner of units of work. It repeats one that meets a changed definition, a new object or a deadlock."""

    def __init__(self, transactions: Transactions, hooks_of: HooksOf) -> None:
        self._transactions, self._hooks_of = transactions, hooks_of
        self.has_one_writer = transactions.database.backend.connector.has_one_writer

    def read(self, caller: Caller, plan: WritePlan[T]) -> T:
        """For work that reads. It becomes a write only if a hook has something to write."""

        def reading(scope: RequestScope) -> Callable[[Statements], T]:
            work = plan(scope)

            def in_a_unit(statements: Statements) -> T:
                unit = _ReadOnlyUnit(scope, statements.tx, set(), self._hooks_of)
                unit.statements.seat = statements.seat
                return work(unit)

            return in_a_unit

        while True:
            try:
                return self._transactions.read(caller, reading, runs_hooks=True)
            except _UndeclaredObjectError:
                continue
            except _ReadOnlyError:
                break
        return self.run(caller, plan)

    @memory.metered
    @shared_budget
    def run(self, caller: Caller, plan: WritePlan[T], *, optimistic: bool = False) -> T:
        """Commits when the work returns. All attempts share the call's deadline, after which none commits.

        See `Transactions.planned` for `optimistic`.
        """
        principal, met, exclusive = Principal.of(caller), list[str](), set[str]()
        chain = chain_from(caller.acting.chain)
        while True:
            scope, work = self._transactions.planned(principal, chain, plan, optimistic=optimistic)
            optimistic = False
            for name in met:
                scope.open(name)
            scope.exclusive |= exclusive
            try:
                if done := self._attempt(scope, work):
                    break
                if not scope.is_presumed:
                    self._transactions.await_guards(scope)
            except _UndeclaredObjectError as error:
                met += [*scope.opened, *error.args]
                exclusive |= scope.exclusive
            except _GuardsTakenError as error:
                scope.needed_guards.update(error.args)
                self._transactions.await_guards(scope)
        unit, result = done
        unit.run_callbacks()
        return result

    def _attempt(self, scope: RequestScope, work: Callable[[UnitOfWork], T]) -> tuple[UnitOfWork, T] | None:
        """None if it must be planned again. It waits for a lock only from the head of that lock's queue."""
        database, locks = self._transactions.database, _write_locks(scope)
        queued = [name for name, shared in locks.items() if not shared]
        while True:
            with database.queued_for(queued) if queued else nullcontext(), database.write(grouped=True) as tx:
                try:
                    if scope.is_presumed:
                        shared = _share_at_once(tx, scope, () if queued else locks)
                    elif (shared := _share_guards(tx, scope)) is not None and not (queued or try_lock_all(tx, locks)):
                        queued = list(locks)
                        continue
                    if shared is None:
                        return None
                    if queued:
                        lock_all(tx, locks)
                    unit = UnitOfWork(scope, tx, shared, self._hooks_of)
                    result = work(unit)
                    tx.commit()
                except Exception as error:
                    # These locks leave a few deadlocks, such as two records that trade their unique values.
                    if backend_of(tx).errors.classify(error) is not Failure.DEADLOCK:
                        raise
                    return None
            return unit, result


def _share_at_once(tx: Connection, scope: RequestScope, locks: Iterable[str]) -> set[str] | None:
    """A presumed scope's one try, at all its guards and at `locks`. The guards on rows, or None if it fails."""
    wanted = scope.needed_guards | scope.likely_guards
    return wanted if guards.try_share_at(tx, scope.objects(), scope.schema.head, {*wanted, *locks}) else None


def _share_guards(tx: Connection, scope: RequestScope) -> set[str] | None:
    """The guards on rows that were had: the likely ones too, unless a change has one. None without the needed ones."""
    needed, likely = scope.needed_guards, scope.likely_guards
    for wanted in [needed] if likely <= needed else [needed | likely, needed]:
        if guards.try_share(tx, scope.objects(), scope.schema.position.revision, wanted):
            return set(wanted)
    return None


def _write_locks(scope: RequestScope) -> dict[str, bool]:
    """Whether each lock is shared. A write of many rows locks them in no set order, so it has its objects to itself.

    Under `isolated`, no write reaches two organizations, and each has locks of its own.
    """
    own = scope.principal.organization_id if scope.principal.posture is Posture.ISOLATED else ""
    return {
        f"rows {name} {own if accessor.object.definition.walled else ''}": name not in scope.exclusive
        for name, accessor in scope.opened.items()
        if accessor
    }
