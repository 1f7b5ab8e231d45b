"""Connections to PostgreSQL on which neither end waits for ever for the other."""

import math
import time
from collections.abc import Callable
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store import stamps

IN_USE = int.from_bytes(b"tenon")
"""The advisory lock that every connection shares, and that a restore takes alone."""
DOOR = IN_USE + 1
"""The one that a connection shares for the instant in which it enters. A restore takes it first."""

_CONNECT_SECONDS = 5
_GRACE_SECONDS = 0.25
"""Past the deadline, so that a rollback still goes through, and a `statement_timeout` is reported as one."""

_SETTINGS = {
    "tenon.direct": "on",  # shows whether these settings arrive
    "timezone": "UTC",
    "synchronous_commit": "on",
    "jit": "off",  # compiling a query with summaries takes longer than running it
    # A process that is frozen, or whose machine is gone, loses its transaction and with it its locks.
    "idle_in_transaction_session_timeout": "60s",
    "tcp_user_timeout": "60s",
    "tcp_keepalives_idle": "30s",
    "client_connection_check_interval": "1s",  # a statement ends soon after its caller has hung up
}
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3, "tcp_user_timeout": 30_000}


class _Connection(psycopg.Connection[Any]):
    deadline: Callable[[], float]
    stamp: int
    lineage: int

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
        self._deadline, self._settings = deadline, _SETTINGS | {"lock_timeout": f"{lock_seconds}s"}
        self._lineage: int | None = None

    def connect(self, *_: object, **parameters: Any) -> psycopg.Connection[Any]:
        """`parameters` are those of the URL, and override Tenon's."""
        options = [*(f"-c {name}={value}" for name, value in self._settings.items()), parameters.get("options", "")]
        patience = math.ceil(max(min(self._deadline() - time.monotonic(), _CONNECT_SECONDS), 1))
        chosen: dict[str, Any] = {"connect_timeout": patience, **_KEEPALIVES, **parameters}
        chosen["options"] = " ".join(options)
        connection = _Connection.connect(autocommit=True, **chosen)
        connection.deadline = self._deadline
        try:
            _require_direct(connection)
            self._enter(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _enter(self, connection: _Connection) -> None:
        """Reads the database's stamp, which no restore can change while this connection lasts."""
        entering = "SELECT CASE WHEN pg_try_advisory_xact_lock_shared(%s) THEN pg_try_advisory_lock_shared(%s) END"
        if connection.execute(entering, [DOOR, IN_USE]).fetchall() != [(True,)]:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "A backup is being restored. Try again when that has ended.")
        [(restored,)] = connection.execute("SELECT to_regclass(%s)", [stamps.VIEW]).fetchall()
        stamped = f"SELECT stamp, lineage FROM {stamps.VIEW}"
        [(connection.stamp, connection.lineage)] = connection.execute(stamped).fetchall() if restored else [(0, 0)]
        if self._lineage not in (None, connection.lineage):
            raise TenonError(
                Reason.SERVICE_UNAVAILABLE,
                "The database was replaced by one that may need other settings. The operator must restart Tenon.",
            )
        self._lineage = connection.lineage


def _require_direct(connection: _Connection) -> None:
    """A pooler would also keep a restore's locks after the restore has gone, and so keep every service out."""
    if connection.execute("SELECT current_setting('tenon.direct', true)").fetchall() != [("on",)]:
        raise BootError(
            "The database's URL leads to a connection pooler, which drops the settings and mixes up the locks of "
            "Tenon's connections. Give the address of PostgreSQL itself: Tenon pools its own connections."
        )
