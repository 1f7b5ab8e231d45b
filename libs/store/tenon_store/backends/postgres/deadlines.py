"""Bounds each wait for the server by the call's deadline.

psycopg has no public way to: a `statement_timeout` needs a server that answers. So this overrides `Connection.wait` and
catches `_WaitTimeout`, and pyproject.toml holds psycopg to the versions that have both.
"""

import math
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg.errors import _WaitTimeout

_GRACE_SECONDS = 0.25
"""Past the deadline, so that a rollback still goes through, and a `statement_timeout` is reported as one."""


class DeadlineConnection(psycopg.Connection[Any]):
    """A connection that closes itself when the server has not answered by `deadline`, on the monotonic clock."""

    deadline: Callable[[], float]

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
        began = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                ready = yield awaited
                if not ready and time.monotonic() > max(self.deadline(), began) + _GRACE_SECONDS:
                    raise _WaitTimeout
                awaited = exchange.send(ready)
        except StopIteration as done:
            return done.value
