"""A database's open connections.

SQLAlchemy's pool knows no deadline per call, fails a call whose new connection is refused while open ones would answer
it, and costs as much as the single read that most calls want a connection for.
"""

import threading
import time
from collections.abc import Callable

import sqlalchemy as sa

from tenon_model.admission.pools import Lease, Pool
from tenon_model.admission.requesters import Requester

_RESERVED = 2
"""For peers, health checks and the operator. A write to the environment holds one while its check needs another."""
_RECONNECT_SECONDS = 0.5


class ConnectionPool:
    """A bounded pool of connections, which requesters share fairly."""

    def __init__(self, engine: sa.Engine, size: int, patience: Callable[[], float]) -> None:
        """`engine` has no pool of its own. `patience` gives the seconds that the calling thread may wait."""
        self._engine, self._patience = engine, patience
        self._seats = Pool("database connections", size, reserved=_RESERVED, keeps_seat=True)
        self._returned = threading.Condition(lock := threading.Lock())
        self._lock, self._awaiting = lock, 0
        self._idle: list[sa.PoolProxiedConnection] = []
        self._lent: dict[sa.PoolProxiedConnection, Lease] = {}

    def take(self, requester: Requester | None = None) -> sa.PoolProxiedConnection:
        """The one used last, which has seen the latest schema and statements."""
        until = time.monotonic() + (patience := self._patience())
        lease = self._seats.take(requester=requester, patience=patience)
        try:
            with self._lock:
                if self._idle and not self._awaiting:
                    return self._lend(self._idle.pop(), lease)
            return self._open_or_await(lease, until)
        except BaseException:
            lease.release()
            raise

    def give_back(self, connection: sa.PoolProxiedConnection) -> None:
        """It is outside any transaction, or else invalidated."""
        with self._lock:
            lease = self._lent.pop(connection)
            if connection.is_valid:
                self._idle.append(connection)
            if self._awaiting:
                self._returned.notify()
        lease.release()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _open_or_await(self, lease: Lease, until: float) -> sa.PoolProxiedConnection:
        """A server at its limit of connections, or with a full disk, still answers on those that it has."""
        while True:
            with self._lock:
                if len(self._idle) > self._awaiting:  # each that waits already has one coming
                    return self._lend(self._idle.pop(), lease)
            try:
                connection = self._engine.raw_connection()
            except self._engine.dialect.loaded_dbapi.OperationalError:
                with self._lock:
                    if not (self._idle or self._lent) or (seconds := until - time.monotonic()) <= 0:
                        raise
                    if len(self._idle) <= self._awaiting:
                        self._awaiting += 1
                        self._returned.wait(min(seconds, _RECONNECT_SECONDS))
                        self._awaiting -= 1
                    if self._idle:
                        return self._lend(self._idle.pop(), lease)
            else:
                with self._lock:
                    return self._lend(connection, lease)

    def _lend(self, connection: sa.PoolProxiedConnection, lease: Lease) -> sa.PoolProxiedConnection:
        self._lent[connection] = lease
        return connection
