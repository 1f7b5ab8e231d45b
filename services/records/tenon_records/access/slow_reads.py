"""Bounds how many slow queries one organization runs at once, since each keeps a core of the database busy.

Nobody knows a query's cost before it runs. So one that finds its organization's seats for slow reads taken runs on
trial: if it is not done within a moment, it is undone, waits for a seat with no connection, and runs again.
"""

import math
import os
import time
from functools import partial
from typing import Final

from tenon_model import limits
from tenon_model.admission import context, interpreter
from tenon_model.admission.pools import Lease, Pool
from tenon_model.admission.requesters import RequesterType
from tenon_rpc.shared_seats import SharedSeats
from tenon_rpc.workers import Table, Workers

_PAUSED_AFTER_SECONDS = 0.5
"""A seat pauses after a read that took longer. A quicker one may only have been held up by others."""


def slow_read_pool(cores: int | None = os.cpu_count()) -> Pool:
    """The database's cores cannot be asked for, so this machine's stand for them."""
    return Pool("slow reads", 2 * limits.CALLS_IN_FLIGHT, share=_share(cores))


def slow_reads_of_all(workers: Workers, cores: int | None = os.cpu_count()) -> SharedSeats | None:
    """All workers use the same cores, so a read needs one of these seats too."""
    return SharedSeats(workers, Table.SLOW_READS, "slow reads", _share(cores)) if workers.count > 1 else None


def _share(cores: int | None) -> int:
    return max((cores or 1) // 2, 1)


class ProvedSlowError(Exception):
    """A query on trial has run out of time."""


class SlowReadSeat:
    """One read's seat in the pool of slow reads, over all its attempts."""

    __slots__ = ("_lease", "_pool", "_shared", "_since", "_ticket", "on_trial")

    def __init__(self, pool: Pool, shared: SharedSeats | None) -> None:
        self._pool: Final = pool
        self._shared: Final = shared
        self._ticket: list[int] = []
        self._lease: Lease | None = None
        self.on_trial, self._since = False, 0.0

    def time_limit(self, seconds: float) -> float:
        """For a query that may otherwise run for `seconds`."""
        if self._lease is None and context.requester.get().kind is RequesterType.ORGANIZATION:
            self._lease, self._since = self._pool.try_take(), time.monotonic()
            if self._lease and self._shared:
                self._ticket = self._shared.draw()
                if not self._shared.is_seated(self._ticket):
                    self.release()
            self.on_trial = self._lease is None and seconds > limits.SLOW_READ_SECONDS
        return limits.SLOW_READ_SECONDS if self.on_trial else seconds

    def wait(self) -> None:
        self._lease, self.on_trial, self._since = self._pool.take(), False, math.inf
        if self._shared:
            self._ticket = self._shared.draw()
            self._shared.wait(self._ticket)
        self._since = time.monotonic()

    def release(self) -> None:
        if self._lease is None:
            return
        release = partial(self._give_back, self._lease, self._ticket)
        self._lease, self._ticket = None, []
        if (ran := time.monotonic() - self._since) > _PAUSED_AFTER_SECONDS:
            interpreter.release_after_a_pause(release, ran)
        else:
            release()

    def _give_back(self, lease: Lease, ticket: list[int]) -> None:
        if self._shared:
            self._shared.release(ticket)
        lease.release()
