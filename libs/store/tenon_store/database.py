"""One database, SQLite or PostgreSQL, and its transactions.

Both drivers run in autocommit and this module says BEGIN itself. That puts SQLite's DDL inside the transaction,
and lets a single read go to the server as a single statement.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store import engines, stamps
from tenon_store.failures import incomplete, translated
from tenon_store.pool import Pool
from tenon_store.queries import Query

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

CONNECTIONS: Final = 12
WAIT_SECONDS: Final = 30
"""How long a statement waits for a lock or a connection before the call is answered 503."""

_UNDEFINED_TABLE = "42P01"
_BYPASSES_POLICIES = "SELECT current_user, rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"


class _Loan:
    """A connection as one transaction sees it. Closing the transaction leaves the connection open for the next."""

    def __init__(self, connection: sa.PoolProxiedConnection) -> None:
        self._connection, self.cursor = connection, connection.cursor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        pass


class _Writing(Connection):
    def __init__(self, engine: sa.Engine, connection: sa.PoolProxiedConnection, deadline: Callable[[], float]) -> None:
        super().__init__(engine, connection)
        self._deadline = deadline

    def commit(self) -> None:
        if time.monotonic() >= self._deadline():  # a caller who has given up must not find the write there later
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The write ran past its deadline, and was not stored.")
        try:
            super().commit()
        except sa.exc.DBAPIError as error:
            raise translated(error, self.dialect.loaded_dbapi, committing=True) from None


class Database:
    def __init__(
        self,
        location: str | Path,
        deadline: Callable[[], float] = lambda: math.inf,
        tracer: "Tracer | None" = None,
        meet_stamp: Callable[[str], None] | None = None,
    ) -> None:
        """`location` is a PostgreSQL URL, or the path of a SQLite file.

        `deadline` gives that of the calling thread, on the monotonic clock. `meet_stamp` is told at each use
        which restore the data comes from, and may refuse.
        """
        self.is_sqlite = isinstance(location, Path)
        self._location, self._deadline, self._meet_stamp = location, deadline, meet_stamp
        if isinstance(location, Path):
            self._engine = engines.for_sqlite(location, WAIT_SECONDS)
        else:
            self._engine = engines.for_postgres(location, WAIT_SECONDS, deadline)
        self._driver = self._engine.dialect.loaded_dbapi
        if tracer:
            from tenon_store.tracing import trace_statements

            trace_statements(self._engine, tracer)
        # SQLite's own wait for its one write lock polls, so a process's writers take turns here instead.
        self._sqlite_writer = threading.Lock()
        self._pool = Pool(self._engine, CONNECTIONS, self._patience)

    def require_ordinary_role(self) -> None:
        if not self.is_sqlite:
            [(role, bypasses)] = self.fetch(Query(sa.text(_BYPASSES_POLICIES)))
            if bypasses:
                raise BootError(
                    f"The PostgreSQL role {role} is a superuser or has BYPASSRLS, so row-level security would not keep "
                    "organizations apart. Name an ordinary role that owns the database in OS_DATABASE_URL."
                )

    def fetch(self, query: Query, /, **parameters: Any) -> list[Any]:
        """Runs one SELECT of Tenon's own tables, outside any transaction."""
        try:
            return self._fetch(query, parameters, CONNECTIONS)
        except (self._driver.Error, sa.exc.SQLAlchemyError) as error:
            if getattr(error, "sqlstate", None) == _UNDEFINED_TABLE:
                raise incomplete() from None
            raise translated(error, self._driver) from None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction whose statements all see one snapshot."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._transaction(Connection, begin) as tx:
            yield tx
            if not self.is_sqlite:
                tx.commit()  # at a rollback, psycopg forgets its prepared statements

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that rolls back unless the block calls `commit()` on it, which must be its last statement."""
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN"
        with (
            self._sqlite_turn() if self.is_sqlite else nullcontext(),
            self._transaction(partial(_Writing, deadline=self._deadline), begin, writes=True) as tx,
        ):
            yield tx

    def checkpoint(self) -> None:
        """Empties SQLite's write-ahead log into its file, so that neither keeps what has just been overwritten."""
        if self.is_sqlite:
            connection = self._pool.take()
            try:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self._pool.give_back(connection)

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _sqlite_turn(self) -> Iterator[None]:
        if not self._sqlite_writer.acquire(timeout=self._patience()):
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The database is busy with another write. Try again.")
        try:
            yield
        finally:
            self._sqlite_writer.release()

    def _patience(self) -> float:
        return max(min(self._deadline() - time.monotonic(), WAIT_SECONDS), 0)

    # A pooled connection that a restart has ended shows it only when it is used. So the first statement on a
    # connection, which never changes anything, is tried again on the next.

    def _fetch(self, query: Query, parameters: dict[str, Any], retries: int) -> list[Any]:
        connection = self._pool.take()
        driver: Any = connection.dbapi_connection
        try:
            if self.is_sqlite:
                driver.execute("BEGIN")  # one snapshot for the rows and the stamp
            rows = query.run_raw(connection, self._engine.dialect, parameters)
            if self._meet_stamp:  # last, since a connection that a restore has ended still bears the old stamp
                self._meet_stamp(stamps.read(driver))
            return rows
        except self._driver.OperationalError:
            if self.is_sqlite or not connection.closed:
                raise
            connection.invalidate()
            if not retries or not self._patience():
                raise
        finally:
            if self.is_sqlite:
                driver.rollback()
            self._pool.give_back(connection)
        return self._fetch(query, parameters, retries - 1)

    @contextmanager
    def _transaction(
        self, kind: Callable[[sa.Engine, Any], Connection], begin: str, *, writes: bool = False
    ) -> Iterator[Connection]:
        try:
            for retries in range(CONNECTIONS, -1, -1):
                connection = self._pool.take()
                tx = kind(self._engine, _Loan(connection))
                try:
                    if self._begins(tx, begin, retries):
                        if self._meet_stamp:
                            self._meet_stamp(stamps.read(connection.dbapi_connection))
                        yield tx
                        return
                finally:
                    self._end(tx, connection, writes=writes)
        except (self._driver.Error, sa.exc.SQLAlchemyError) as error:
            raise translated(error, self._driver) from None

    def _begins(self, tx: Connection, begin: str, retries: int) -> bool:
        try:
            tx.exec_driver_sql(begin)
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated or not retries or not self._patience():
                raise
            return False
        return True

    def _end(self, tx: Connection, connection: sa.PoolProxiedConnection, *, writes: bool) -> None:
        """The driver is asked too, because after a failed commit SQLAlchemy rolls nothing back."""
        try:
            tx.rollback()
            if connection.is_valid:
                connection.rollback()
                if writes and isinstance(self._location, Path):
                    driver: Any = connection.dbapi_connection
                    engines.shrink_log(self._location, driver, WAIT_SECONDS)
        except (self._driver.Error, sa.exc.DBAPIError):
            tx.invalidate()  # closing the connection ends its transaction just as well
        finally:
            tx.close()
            self._pool.give_back(connection)
