"""Bounds how many slow queries one organization runs at once, since each keeps a core of the database busy.

Nobody knows a query's cost before it runs. So one that finds its organization's seats for slow reads taken runs on
trial: if it is not done within a moment, it is undone, waits for a seat with no connection, and runs again.
"""

import os
from typing import Final

from tenon_model import limits
from tenon_model.admission import context
from tenon_model.admission.pools import Lease, Pool
from tenon_model.admission.requesters import RequesterType


def slow_read_pool(cores: int | None = os.cpu_count()) -> Pool:
    """The database's cores cannot be asked for, so this machine's stand for them."""
    return Pool("slow reads", 2 * limits.CALLS_IN_FLIGHT, share=max((cores or 1) // 2, 1))


class ProvedSlowError(Exception):
    """A query on trial has run out of time."""


class SlowReadSeat:
    """One read's seat in the pool of slow reads, over all its attempts."""

    __slots__ = ("_lease", "_pool", "on_trial")

    def __init__(self, pool: Pool) -> None:
        self._pool: Final = pool
        self._lease: Lease | None = None
        self.on_trial = False

    def time_limit(self, seconds: float) -> float:
        """For a query that may otherwise run for `seconds`."""
        if self._lease is None and context.requester.get().kind is RequesterType.ORGANIZATION:
            self._lease = self._pool.try_take()
            self.on_trial = self._lease is None and seconds > limits.SLOW_READ_SECONDS
        return limits.SLOW_READ_SECONDS if self.on_trial else seconds

    def wait(self) -> None:
        self._lease, self.on_trial = self._pool.take(), False

    def release(self) -> None:
        if self._lease:
            self._lease.release()
            self._lease = None
