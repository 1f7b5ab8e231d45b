"""Connections to PostgreSQL on which neither end waits for ever for the other."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store.backends.base.backups import NEVER_RESTORED
from tenon_store.backends.base.connector import ConnectionOptions, Connector, observed_cursor, unpooled_engine
from tenon_store.backends.postgres import session
from tenon_store.backends.postgres.connection import PipelinedConnection, PipelinedCursor
from tenon_store.backends.postgres.deadlines import DeadlineConnection
from tenon_store.backends.postgres.liveness import Liveness
from tenon_store.queries import DRIVER, Query

IN_USE = int.from_bytes(b"tenon")
"""The advisory lock that every connection shares, and that a restore takes alone."""
ADMISSION_LOCK = IN_USE + 1
"""The one that a connection shares for the instant in which it enters. A restore takes it first."""
STAMP_VIEW = "restore_stamp"
"""A view, which has its one row whatever is loaded from a dump.

Its `lineage` is the stamp of the last restore that running services could not go on after. That restore refuses while
it sees one, but an idle service may have lost all its connections.
"""

_CONNECT_SECONDS = 5
_STAMP_SECONDS = 1
"""How long a connection goes by the stamp that it has read. `pg_restore` changes it, and ends no connection."""

_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3, "tcp_user_timeout": 30_000}
_BYPASSES_POLICIES = "SELECT current_user, rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"


class _Connection(PipelinedConnection):
    stamp: int
    lineage: int
    _stamp_read_at = -math.inf

    def current_stamp(self) -> int:
        if time.monotonic() - self._stamp_read_at >= _STAMP_SECONDS:
            [(restored,)] = self.execute("SELECT to_regclass(%s)", [STAMP_VIEW]).fetchall()
            stamped = f"SELECT stamp, lineage FROM {STAMP_VIEW}"
            self.stamp, self.lineage = self.execute(stamped).fetchall()[0] if restored else (NEVER_RESTORED,) * 2
            self._stamp_read_at = time.monotonic()
        return self.stamp


class PostgresConnector(Connector):
    """The connections of one process to one PostgreSQL database."""

    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    begin_write = "BEGIN"
    has_one_writer = False

    def __init__(self, options: ConnectionOptions) -> None:
        super().__init__(options)
        self.engine = unpooled_engine(sa.make_url(str(options.location)).set(drivername="postgresql+psycopg"))
        sa.event.listen(self.engine, "do_connect", lambda _dialect, _record, _, parameters: self._connect(parameters))
        sa.event.listen(self.engine, "connect", lambda connection, record: record.info.update({DRIVER: connection}))
        self._cursor = observed_cursor(PipelinedCursor, options.observer) if options.observer else PipelinedCursor
        self._lineage: int | None = None
        self._liveness = Liveness()

    def single_read(
        self, connection: sa.PoolProxiedConnection, query: Query, parameters: dict[str, Any]
    ) -> tuple[list[Any], int]:
        """No connection outlives a restore, so the rows go to the server as one statement."""
        rows = query.run_raw(connection, self.engine.dialect, parameters)
        return rows, self.stamp(connection)  # last, since a connection that a restore has ended bears the old stamp

    def begin(self, connection: sa.PoolProxiedConnection, statement: str) -> None:
        cast(_Connection, connection.dbapi_connection).begin(statement)

    def end_read(self, tx: Connection) -> None:
        tx.connection.commit()  # at a rollback, psycopg forgets its prepared statements

    def after_write(self, connection: sa.PoolProxiedConnection) -> None:
        pass

    def is_lost(self, connection: sa.PoolProxiedConnection) -> bool:
        return cast(_Connection, connection.dbapi_connection).closed

    def stamp(self, connection: sa.PoolProxiedConnection) -> int:
        return cast(_Connection, connection.dbapi_connection).current_stamp()

    def compact(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> None:
        """The server's own vacuum reuses the space."""

    def try_checkpoint(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> bool:
        """The log is the server's own affair."""
        return True

    def require_ordinary_role(self, fetch: Callable[[Query], list[Any]]) -> None:
        [(role, bypasses)] = fetch(Query(sa.text(_BYPASSES_POLICIES)))
        if bypasses:
            raise BootError(
                f"The PostgreSQL role {role} is a superuser or has BYPASSRLS, so row-level security would not keep "
                "organizations apart. Name an ordinary role that owns the database in OS_DATABASE_URL."
            )

    def _connect(self, parameters: dict[str, Any]) -> _Connection:
        """`parameters` are those of the URL. They override Tenon's, but for those that right answers depend on."""
        patience = math.ceil(max(min(self.options.deadline() - time.monotonic(), _CONNECT_SECONDS), 1))
        # A standby would give stale reads, and refuse every write.
        chosen: dict[str, Any] = {"connect_timeout": patience, "target_session_attrs": "primary", **_KEEPALIVES}
        chosen |= parameters | {"client_encoding": "UTF8"}
        chosen["options"] = session.options(parameters.get("options", ""), self.options.lock_seconds)
        try:
            connection = _Connection.connect(autocommit=True, **chosen)
        except psycopg.OperationalError as error:
            if "unsupported startup parameter" in str(error):  # PgBouncer's words: such an error has no SQLSTATE
                raise BootError(session.POOLER) from None
            raise
        connection.deadline = self.options.deadline
        connection.liveness = self._liveness, partial(self._connect_briefly, chosen)
        try:
            session.prepare(connection)
            self._enter(connection)
        except BaseException:
            connection.close()
            raise
        connection.observer, connection.cursor_factory = self.options.observer, self._cursor
        return connection

    def _connect_briefly(self, parameters: dict[str, Any]) -> DeadlineConnection:
        until = min(self.options.deadline(), time.monotonic() + _CONNECT_SECONDS)
        patience = math.ceil(max(until - time.monotonic(), 1))
        chosen: dict[str, Any] = parameters | {"connect_timeout": patience}
        connection = DeadlineConnection.connect(autocommit=True, **chosen)
        connection.deadline = lambda: until
        return connection

    def _enter(self, connection: _Connection) -> None:
        """Reads the database's stamp, which no `tenon restore` can change while this connection lasts."""
        entering = "SELECT CASE WHEN pg_try_advisory_xact_lock_shared(%s) THEN pg_try_advisory_lock_shared(%s) END"
        if connection.execute(entering, [ADMISSION_LOCK, IN_USE]).fetchall() != [(True,)]:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "A backup is being restored. Try again when that has ended.")
        connection.current_stamp()
        if self._lineage not in (None, connection.lineage):
            raise TenonError(
                Reason.SERVICE_UNAVAILABLE,
                "The database was replaced by one that may need other settings. The operator must restart Tenon.",
            )
        self._lineage = connection.lineage
