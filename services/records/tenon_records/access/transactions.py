"""Runs a read: plans it from the current definitions, then does it in a transaction in which they still hold."""

import itertools
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model.admission import memory
from tenon_model.admission.pools import without_seat
from tenon_model.chains import Chain
from tenon_model.errors import TenonError
from tenon_model.patterns import shared_budget
from tenon_records.access.request_scope import AccessorCache, RequestScope
from tenon_records.access.slow_reads import ProvedSlowError, SlowReadSeat, slow_read_pool, slow_reads_of_all
from tenon_records.access.statements import Statements
from tenon_records.schema.snapshots import Principal, SchemaSnapshot, SchemaSource
from tenon_rpc import deadlines
from tenon_rpc.acting import chain_from
from tenon_rpc.workers import Workers
from tenon_store.backends.base.errors import Failure
from tenon_store.database import Database
from tenon_store.tables import guards

T = TypeVar("T")
Plan = Callable[[RequestScope], Callable[[Statements], T]]
"""Opens its objects and checks the request, and returns the work for the transaction. It may be run again."""

_DROPPED = (Failure.UNDEFINED_TABLE, Failure.UNDEFINED_COLUMN)
_FIRST_PAUSES, _PAUSE_SECONDS = (0.005, 0.01, 0.02), 0.05


class Transactions:
    """The source of request scopes, and of the transactions in which records are read."""

    def __init__(self, database: Database, schemas: SchemaSource, workers: Workers) -> None:
        self.database, self._schemas = database, schemas
        self._dialect = database.backend.dialect
        self._accessors: AccessorCache | None = None
        self.slow_reads, self._slow_reads_of_all = slow_read_pool(), slow_reads_of_all(workers)
        self.hooked_read: Callable[[Caller, Plan[Any]], Any]
        """Takes over a read that draws on an object with find hooks. The service supplies it."""

    @memory.metered
    @shared_budget
    def read(self, caller: Caller, plan: Plan[T], *, runs_hooks: bool = False, optimistic: bool = False) -> T:
        """`runs_hooks` says that the plan sees to find hooks itself. See `planned` for `optimistic`."""
        principal, chain = Principal.of(caller), chain_from(caller.acting.chain)
        seat, has_proved_slow = SlowReadSeat(self.slow_reads, self._slow_reads_of_all), False
        while True:
            scope, work = self.planned(principal, chain, plan, optimistic=optimistic)
            if not runs_hooks and scope.with_find_hooks():
                hooked: T = self.hooked_read(caller, plan)
                return hooked
            try:
                if has_proved_slow:
                    seat.wait()
                with self.database.read() as tx:
                    try:
                        if _is_current(tx, scope):
                            return work(Statements(tx, self._dialect, principal.wall, seat))
                        optimistic = False
                    except self.database.backend.errors.raised as error:
                        failure = self.database.backend.errors.classify(error)
                        if failure is Failure.TIMED_OUT and seat.on_trial:  # its limit also binds later statements
                            raise ProvedSlowError from None
                        if failure is not Failure.DEADLOCK:  # a change may lock this read's tables in another order
                            raise
            except ProvedSlowError:
                has_proved_slow = True
            except Exception as error:
                # PostgreSQL drops a table or a column even for a snapshot that was taken before.
                dropped = self.database.backend.errors.classify(error) in _DROPPED
                if not dropped or self._schemas.current().position == scope.schema.position:
                    raise
            finally:
                seat.release()

    def planned(
        self, principal: Principal, chain: Chain, plan: Callable[[RequestScope], T], *, optimistic: bool
    ) -> tuple[RequestScope, T]:
        """The scope of one attempt, and what `plan` makes of it.

        An `optimistic` attempt saves a query. It presumes the last snapshot, and the ledger is asked only in its
        transaction, or if the plan refuses. It is for plans that are cheap to make twice.
        """
        if optimistic and (presumed := self._schemas.latest):
            try:
                scope = self._scope_at(presumed, principal, chain)
                scope.is_presumed = True
                return scope, plan(scope)
            except TenonError:
                if presumed is self._schemas.current():
                    raise
        scope = self.scope(principal, chain)
        return scope, plan(scope)

    def await_guards(self, scope: RequestScope) -> None:
        """Returns once no change holds a guard that it needs. One waiting call looks, and none keeps a connection."""
        wanted = sorted(guards.Guard.DEFINITION.of(*scope.objects()) | scope.needed_guards)
        with without_seat(), self.database.queued_for([" ".join(wanted)]):
            for pause in itertools.chain(_FIRST_PAUSES, itertools.repeat(_PAUSE_SECONDS)):
                with self.database.read() as tx:
                    if guards.are_free(tx, wanted):
                        return
                time.sleep(deadlines.remaining(pause))

    def scope(self, principal: Principal, chain: Chain = ()) -> RequestScope:
        """For one attempt, at the ledger's current position."""
        return self._scope_at(self._schemas.current(), principal, chain)

    def _scope_at(self, schema: SchemaSnapshot, principal: Principal, chain: Chain) -> RequestScope:
        deadlines.remaining()
        accessors = self._accessors
        if accessors is None or accessors.schema is not schema:
            self._accessors = accessors = AccessorCache(schema, self._dialect)
        schema.prepare(principal)
        return RequestScope(accessors, principal, chain)


def _is_current(tx: Connection, scope: RequestScope) -> bool:
    if scope.is_presumed:
        return scope.schema.is_at_head(tx)
    return guards.current(tx, scope.objects(), scope.schema.position.revision)
