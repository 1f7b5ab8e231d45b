"""A database's open connections.

SQLAlchemy's pool knows no deadline per call, fails a call whose new connection is refused while open ones would answer
it, and costs as much as the single read that most calls want a connection for.
"""

import threading
import time
from collections import deque
from collections.abc import Callable

import sqlalchemy as sa

from tenon_model.errors import Reason, TenonError

_RECONNECT_SECONDS = 0.5


class Pool:
    """A bounded pool of connections."""

    def __init__(self, engine: sa.Engine, size: int, patience: Callable[[], float]) -> None:
        """`engine` has no pool of its own. `patience` gives the seconds that the calling thread may wait."""
        self._engine, self._size, self._patience = engine, size, patience
        self._lock = threading.Lock()
        self._line: deque[threading.Condition] = deque()
        self._idle: list[sa.PoolProxiedConnection] = []
        self._lent = self._opening = 0

    def take(self) -> sa.PoolProxiedConnection:
        """The one used last, which has seen the latest schema and statements."""
        with self._lock:
            if self._idle and not self._line:
                return self._lend(self._idle.pop())
            until = time.monotonic() + self._patience()
            while self._wait_in_line(self._has_room, until - time.monotonic()):
                if self._idle:
                    return self._lend(self._idle.pop())
                try:
                    return self._lend(self._open())
                except self._engine.dialect.loaded_dbapi.OperationalError:
                    # A server at its limit of connections, or with a full disk, still answers on those that it has.
                    if not (self._idle or self._lent) or (seconds := until - time.monotonic()) <= 0:
                        raise
                if self._wait_in_line(self._has_idle_or_none_lent, min(seconds, _RECONNECT_SECONDS)) and self._idle:
                    return self._lend(self._idle.pop())
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "Every database connection is busy. Try again.")

    def give_back(self, connection: sa.PoolProxiedConnection) -> None:
        """It is outside any transaction, or else invalidated."""
        with self._lock:
            self._lent -= 1
            if connection.is_valid:
                self._idle.append(connection)
            self._wake_the_first()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def _wait_in_line(self, is_ready: Callable[[], bool], seconds: float) -> bool:
        """Without a line, a thread that gives a connection back would take it again before any other could wake."""
        self._line.append(waiter := threading.Condition(self._lock))
        try:
            return waiter.wait_for(lambda: self._line[0] is waiter and is_ready(), seconds)
        finally:
            self._line.remove(waiter)
            self._wake_the_first()

    def _wake_the_first(self) -> None:
        if self._line:
            self._line[0].notify()

    def _has_idle_or_none_lent(self) -> bool:
        return bool(self._idle) or not self._lent

    def _has_room(self) -> bool:
        return bool(self._idle) or self._lent + self._opening < self._size

    def _lend(self, connection: sa.PoolProxiedConnection) -> sa.PoolProxiedConnection:
        self._lent += 1
        return connection

    def _open(self) -> sa.PoolProxiedConnection:
        """Lets go of the lock meanwhile."""
        self._opening += 1
        self._lock.release()
        try:
            return self._engine.raw_connection()
        finally:
            self._lock.acquire()
            self._opening -= 1
            self._wake_the_first()
