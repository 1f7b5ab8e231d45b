"""Bounds each wait for the server by the call's deadline, and ends one for an answer that will not come.

psycopg has no public way to: a `statement_timeout` needs a server that answers. So this overrides `Connection.wait` and
catches `_WaitTimeout`, and pyproject.toml holds psycopg to the versions that have both.
"""

import math
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout

from tenon_store.backends.postgres.liveness import Liveness

_GRACE_SECONDS = 0.25
"""Past the deadline, so that a rollback still goes through, and a `statement_timeout` is reported as one."""


class DeadlineConnection(psycopg.Connection[Any]):
    """A connection that closes itself when the server has not answered by `deadline`, on the monotonic clock."""

    deadline: Callable[[], float]
    liveness: tuple[Liveness, Callable[[], psycopg.Connection[Any]]] | None = None
    """With a function that opens another connection to the same server."""
    heard_at = math.inf
    """When the server last sent something."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Every exchange with the server passes through here."""
        seconds = max(self.deadline() - time.monotonic(), 0) + _GRACE_SECONDS
        try:
            return super().wait(self._while_wanted(gen), interval, timeout if seconds == math.inf else seconds)
        except _WaitTimeout:
            self.pgconn.finish()
            raise psycopg.OperationalError("the call's deadline passed") from None

    def _while_wanted(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange after each `interval` of silence, by when the deadline may have come forward."""
        began = looked_at = time.monotonic()
        doubted = False
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                now = time.monotonic()
                if ready:
                    self.heard_at, looked_at, doubted = now, now, False
                elif now > max(self.deadline(), began) + _GRACE_SECONDS:
                    raise _WaitTimeout
                elif self.liveness and now > looked_at + self.liveness[0].silence(self.heard_at):
                    doubted, looked_at = self._doubts_answer(*self.liveness, last=doubted), time.monotonic()
                awaited = exchange.send(ready)
        except StopIteration as done:
            return done.value

    def _doubts_answer(self, liveness: Liveness, connect: Callable[[], psycopg.Connection[Any]], *, last: bool) -> bool:
        """One look decides nothing, since the answer may just be on its way."""
        if liveness.is_working(connect, self.pgconn.backend_pid, last=last):
            return False
        if last:
            self.pgconn.finish()
            raise psycopg.OperationalError("a request or its answer was lost on the way")
        return True
