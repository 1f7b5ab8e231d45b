"""Connections to PostgreSQL on which neither end waits for ever for the other."""

import math
import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store import postgres_session, stamps

IN_USE = int.from_bytes(b"tenon")
"""The advisory lock that every connection shares, and that a restore takes alone."""
DOOR = IN_USE + 1
"""The one that a connection shares for the instant in which it enters. A restore takes it first."""

_CONNECT_SECONDS = 5
_GRACE_SECONDS = 0.25
"""Past the deadline, so that a rollback still goes through, and a `statement_timeout` is reported as one."""

_STAMP_SECONDS = 1
"""How long a connection goes by the stamp that it has read. `pg_restore` changes it, and ends no connection."""

_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3, "tcp_user_timeout": 30_000}


class _Connection(psycopg.Connection[Any]):
    deadline: Callable[[], float]
    stamp: int
    lineage: int
    _stamp_read_at = -math.inf

    def current_stamp(self) -> int:
        if time.monotonic() - self._stamp_read_at >= _STAMP_SECONDS:
            [(restored,)] = self.execute("SELECT to_regclass(%s)", [stamps.VIEW]).fetchall()
            stamped = f"SELECT stamp, lineage FROM {stamps.VIEW}"
            [(self.stamp, self.lineage)] = self.execute(stamped).fetchall() if restored else [(0, 0)]
            self._stamp_read_at = time.monotonic()
        return self.stamp

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every exchange with the server passes through here."""
        seconds = max(self.deadline() - time.monotonic(), 0) + _GRACE_SECONDS
        try:
            return super().wait(gen, interval, timeout if seconds == math.inf else seconds)
        except _WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError("the call's deadline passed") from None


class Connector:
    """Opens the connections of one process to one database."""

    def __init__(self, deadline: Callable[[], float], lock_seconds: int) -> None:
        self._deadline, self._lock_seconds = deadline, lock_seconds
        self._lineage: int | None = None

    def connect(self, *_: object, **parameters: Any) -> psycopg.Connection[Any]:
        """`parameters` are those of the URL. They override Tenon's, but for those that right answers depend on."""
        patience = math.ceil(max(min(self._deadline() - time.monotonic(), _CONNECT_SECONDS), 1))
        # A standby would give stale reads, and refuse every write.
        chosen: dict[str, Any] = {"connect_timeout": patience, "target_session_attrs": "primary", **_KEEPALIVES}
        chosen |= parameters | {"client_encoding": "UTF8"}
        chosen["options"] = postgres_session.options(parameters.get("options", ""), self._lock_seconds)
        try:
            connection = _Connection.connect(autocommit=True, **chosen)
        except psycopg.OperationalError as error:
            if "unsupported startup parameter" in str(error):  # PgBouncer's words: such an error has no SQLSTATE
                raise BootError(postgres_session.POOLER) from None
            raise
        connection.deadline = self._deadline
        try:
            postgres_session.prepare(connection)
            self._enter(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _enter(self, connection: _Connection) -> None:
        """Reads the database's stamp, which no `tenon restore` can change while this connection lasts."""
        entering = "SELECT CASE WHEN pg_try_advisory_xact_lock_shared(%s) THEN pg_try_advisory_lock_shared(%s) END"
        if connection.execute(entering, [DOOR, IN_USE]).fetchall() != [(True,)]:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "A backup is being restored. Try again when that has ended.")
        connection.current_stamp()
        if self._lineage not in (None, connection.lineage):
            raise TenonError(
                Reason.SERVICE_UNAVAILABLE,
                "The database was replaced by one that may need other settings. The operator must restart Tenon.",
            )
        self._lineage = connection.lineage
