"""Runs a request: plans it from the current definitions, then does it in a transaction in which they still hold."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.tenancy import Posture
from tenon_records.access.request_scope import AccessorCache, RequestScope
from tenon_records.schema.snapshots import Principal, SchemaSource
from tenon_records.sql.fragments import Dialect
from tenon_records.sql.statements import Statements
from tenon_rpc import deadlines
from tenon_rpc.concurrency import ConcurrencyLimit
from tenon_store.database import CONNECTIONS, Database
from tenon_store.locks import lock_all
from tenon_store.tables import guards

T = TypeVar("T")
Plan = Callable[[RequestScope], Callable[[Statements], T]]
"""Opens its views and checks the request, and returns the work for the transaction. It may be run again."""

_UNDEFINED_TABLE, _UNDEFINED_COLUMN, _DEADLOCK = "42P01", "42703", "40P01"


class Transactions:
    def __init__(self, database: Database, schemas: SchemaSource) -> None:
        self._database, self._schemas = database, schemas
        self._dialect = Dialect(database.is_sqlite)
        self._accessors: AccessorCache | None = None
        # Behind a table change, records' calls wait. They must leave connections for the ledger and its feed.
        self._readers = threading.BoundedSemaphore(CONNECTIONS // 2)
        self._writers = threading.BoundedSemaphore(CONNECTIONS // 3)
        self._queue = ConcurrencyLimit(limits.QUEUED_WRITERS, "record writes waiting", patience=1)

    def read(self, caller: Caller, plan: Plan[T]) -> T:
        principal = Principal.of(caller)
        while True:
            scope = self._scope(principal)
            work, objects, revision = plan(scope), scope.objects(), scope.schema.position.revision
            try:
                with _turn(self._readers), self._database.read() as tx:
                    # A reader of several tables could deadlock with a commit that alters them in another order.
                    if (guards.share if len(objects) > 1 else guards.current)(tx, objects, revision):
                        return self._committed(tx, principal, work)
            except Exception as error:
                # PostgreSQL drops a table or a column even for a snapshot that was taken before.
                dropped = _sqlstate(error) in (_UNDEFINED_TABLE, _UNDEFINED_COLUMN)
                if not dropped or self._schemas.current().position == scope.schema.position:
                    raise

    def write(self, caller: Caller, plan: Plan[T]) -> T:
        principal = Principal.of(caller)
        with self._queue:
            while True:
                scope = self._scope(principal)
                work = plan(scope)
                with _turn(self._writers), self._database.write() as tx:
                    try:
                        if guards.share(tx, scope.objects(), scope.schema.position.revision):
                            lock_all(tx, _lanes(scope))
                            return self._committed(tx, principal, work)
                    except Exception as error:
                        # Lanes leave a few deadlocks, such as two records that trade their unique values.
                        if _sqlstate(error) != _DEADLOCK:
                            raise

    def _scope(self, principal: Principal) -> RequestScope:
        deadlines.remaining()
        schema, accessors = self._schemas.current(), self._accessors
        if accessors is None or accessors.schema is not schema:
            self._accessors = accessors = AccessorCache(schema, self._dialect)
        return RequestScope(accessors, principal)

    def _committed(self, tx: Connection, principal: Principal, work: Callable[[Statements], T]) -> T:
        result = work(Statements(tx, self._dialect, principal.wall))
        tx.commit()  # a reader too, because psycopg forgets its prepared statements at a rollback
        return result


def _lanes(scope: RequestScope) -> dict[str, bool]:
    """Whether each lock is shared. A write of many rows locks them in no set order, so it has its objects to itself.

    Under `isolated`, no write reaches two organizations, and each has lanes of its own.
    """
    own = scope.principal.organization_id if scope.principal.posture is Posture.ISOLATED else ""
    return {
        f"rows {name} {own if accessor.object.definition.walled else ''}": name not in scope.exclusive
        for name, accessor in scope.opened.items()
        if accessor
    }


@contextmanager
def _turn(turns: threading.BoundedSemaphore) -> Iterator[None]:
    if not turns.acquire(timeout=deadlines.remaining(threading.TIMEOUT_MAX)):
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "The database is busy. Try again.")
    try:
        yield
    finally:
        turns.release()


def _sqlstate(error: Exception) -> str | None:
    return getattr(getattr(error, "orig", error), "sqlstate", None)
