"""Runs a request: plans it from the current definitions, then does it in a transaction in which they still hold."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_records.editions import Editions, Principal
from tenon_records.sql import Dialect
from tenon_records.statements import Statements
from tenon_records.visits import Views, Visit
from tenon_rpc import deadlines
from tenon_store.database import Database
from tenon_store.tables import guards, scope

T = TypeVar("T")
Plan = Callable[[Visit], Callable[[Statements], T]]
"""Opens its views and checks the request, and returns the work for the transaction. It may be run again."""

_UNDEFINED_TABLE, _UNDEFINED_COLUMN = "42P01", "42703"


class Transactions:
    def __init__(self, database: Database, editions: Editions) -> None:
        self._database, self._editions = database, editions
        self._dialect = Dialect(database.is_sqlite)
        self._views: Views | None = None

    def read(self, caller: Caller, plan: Plan[T]) -> T:
        principal = Principal.of(caller)
        while deadlines.remaining():
            visit = self._visit(principal)
            work, objects, revision = plan(visit), visit.objects(), visit.edition.position.revision
            try:
                with self._database.read() as tx:
                    # A reader of several tables could deadlock with a commit that alters them in another order.
                    if (guards.share if len(objects) > 1 else guards.current)(tx, objects, revision):
                        result = work(self._admitted(tx, principal))
                        tx.commit()  # after a rollback, psycopg forgets its prepared statements
                        return result
            except Exception as error:
                # PostgreSQL drops a table or a column even for a snapshot that was taken before.
                dropped = getattr(error, "sqlstate", None) in (_UNDEFINED_TABLE, _UNDEFINED_COLUMN)
                if not dropped or self._editions.current().position == visit.edition.position:
                    raise
        raise AssertionError

    def _visit(self, principal: Principal) -> Visit:
        edition, views = self._editions.current(), self._views
        if views is None or views.edition is not edition:
            self._views = views = Views(edition, self._dialect)
        return Visit(views, principal)

    def _admitted(self, tx: Connection, principal: Principal) -> Statements:
        scope.admit(tx, principal.wall)
        return Statements(tx, self._dialect)
