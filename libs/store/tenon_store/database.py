"""One database, SQLite or PostgreSQL, and its transactions.

Both drivers run in autocommit and this module says BEGIN itself. That puts SQLite's DDL inside the transaction,
and lets a single read go to the server as a single statement.
"""

import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection, Dialect

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store import stamps
from tenon_store.failures import translated
from tenon_store.pool import Pool

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

CONNECTIONS: Final = 12
WAIT_SECONDS: Final = 30
"""How long a statement waits for a lock or a connection before the call is answered 503."""

_PARAMETERS = 5_000
"""Per statement, well within what both databases take."""
_BYPASSES_POLICIES = "SELECT current_user, rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"


def parameter(name: str) -> sa.BindParameter[Any]:
    """A value that a `Query` is given each time it runs."""
    return sa.bindparam(name, None)


def chunks(values: list[Any]) -> Iterator[list[Any]]:
    return (values[start : start + _PARAMETERS] for start in range(0, len(values), _PARAMETERS))


class Query:
    """A statement on a hot path: compiled once, then run straight on the driver's cursor.

    SQLAlchemy's type conversions are skipped, so parameters and columns must be text and numbers.
    """

    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def run(self, connection: Connection, /, **parameters: Any) -> list[Any]:
        """The rows, as tuples."""
        return self.run_raw(connection.connection, connection.dialect, parameters)

    def run_many(self, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            connection.connection.cursor().executemany(self._for(connection.dialect)[0], rows)

    def run_raw(self, connection: sa.PoolProxiedConnection, dialect: Dialect, parameters: dict[str, Any]) -> list[Any]:
        sql, constants = self._for(dialect)
        cursor = connection.cursor()
        cursor.execute(sql, constants | parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def _for(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            self._compiled[dialect.name] = str(compiled), dict(compiled.params or {})
        return self._compiled[dialect.name]


def insert_query(table: sa.Table) -> Query:
    """Takes each column by its name."""
    return Query(table.insert().values({column: parameter(column.name) for column in table.c}).inline())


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
        self._deadline, self._meet_stamp = deadline, meet_stamp
        self._engine = _sqlite_engine(location) if isinstance(location, Path) else _postgres_engine(location, deadline)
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
        """Runs one SELECT outside any transaction."""
        try:
            return self._fetch(query, parameters, CONNECTIONS)
        except (self._driver.Error, sa.exc.SQLAlchemyError) as error:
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
            self._transaction(partial(_Writing, deadline=self._deadline), begin) as tx,
        ):
            yield tx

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
    def _transaction(self, kind: Callable[[sa.Engine, Any], Connection], begin: str) -> Iterator[Connection]:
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
                    self._end(tx, connection)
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

    def _end(self, tx: Connection, connection: sa.PoolProxiedConnection) -> None:
        """The driver is asked too, because after a failed commit SQLAlchemy rolls nothing back."""
        try:
            tx.rollback()
            if connection.is_valid:
                connection.rollback()
        except (self._driver.Error, sa.exc.DBAPIError):
            tx.invalidate()  # closing the connection ends its transaction just as well
        finally:
            tx.close()
            self._pool.give_back(connection)


def _engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)


def _sqlite_engine(path: Path) -> sa.Engine:
    engine = _engine(
        sa.URL.create("sqlite", database=str(path)),
        paramstyle="named",
        connect_args={"isolation_level": None, "timeout": WAIT_SECONDS, "check_same_thread": False},
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgres_engine(location: str, deadline: Callable[[], float]) -> sa.Engine:
    from tenon_store import postgres

    engine = _engine(sa.make_url(location).set(drivername="postgresql+psycopg"))
    vars(engine.dialect)["connect"] = postgres.Connector(deadline, WAIT_SECONDS).connect
    return engine
