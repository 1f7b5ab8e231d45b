"""Spreads new connections over the workers that accept on one socket. Left alone, the quickest would take them all."""

import asyncio
import time
from collections.abc import Callable

from tenon_rpc.workers import Table, Workers

_PATIENCE_SECONDS = 0.1
_POLL_SECONDS = 0.001
_SLACK = 16
"""A worker may be ahead by one connection in so many, so that a flood is not accepted in lockstep."""


class Balancer:
    """Tells a worker whether the next connection is its own: it is, unless another holds fewer.

    A worker's row has its number of connections plus one, or 0 while it takes none.
    """

    def __init__(self, workers: Workers) -> None:
        self._others = [row.cast("q") for row in workers.rows(Table.CONNECTIONS)]
        self._own = self._others.pop(workers.index)

    def publish(self, connections: int) -> None:
        self._own[0] = connections + 1

    def withdraw(self) -> None:
        """For good."""
        self._own[0], self._own = 0, memoryview(bytearray(8)).cast("q")

    def is_next(self) -> bool:
        return not self._behind()

    async def wait_for_turn(self, is_pending: Callable[[], bool]) -> None:
        """While a connection waits. Workers that leave it waiting are passed over, until they next publish."""
        seen, since = None, 0.0
        while (behind := self._behind()) and is_pending():
            if (counts := [row[0] for row in behind]) != seen:
                seen, since = counts, time.monotonic()
            elif time.monotonic() - since > _PATIENCE_SECONDS:
                for row in behind:
                    row[0] = 0
            await asyncio.sleep(_POLL_SECONDS)

    def _behind(self) -> list[memoryview]:
        own = self._own[0]
        return [row for row in self._others if 0 < row[0] < own - own // _SLACK]
