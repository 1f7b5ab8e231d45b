"""The queue for a SQLite file's one writer, across the workers of a server.

SQLite's own waiting is by sleeping and trying again, so a busy process keeps another out. Here, accounts' tags are kept
in shared memory, and each worker *bids* with the lowest tag among its waiters. The lowest bid writes next.

Tags only grow, so an old bid is never too high. A worker whose bid seems lowest is woken, and either writes or corrects
its bid and wakes the next.
"""

import math
import threading
import zlib
from collections.abc import Callable
from functools import lru_cache
from time import monotonic

from tenon_model.admission.pools import Lease, Pool
from tenon_store.writers.group import SharedFile

NAME = "database writes"
_BID_SECONDS = 1.0
"""A bid that has not been renewed for so long is that of a dead or frozen worker."""
_RENEW_SECONDS = 0.2


class WriteQueue(Pool):
    """A pool whose one seat is shared with the other workers' pools for the same file."""

    def __init__(self, shared: SharedFile) -> None:
        super().__init__(NAME, 1)
        self._shared = shared
        numbers, count = shared.queue_numbers, shared.workers
        self._bids, self._expiries = numbers[:count], numbers[count : 2 * count]
        self._time, self._tags = numbers[2 * count : 2 * count + 1], numbers[2 * count + 1 :]
        self._others = [worker for worker in range(count) if worker != shared.worker]
        self._listener: threading.Thread | None = None
        self._granted_at = self._bid_at = 0.0

    def _listen(self) -> None:
        while True:
            self._shared.await_waking()
            with self._lock:
                self._dispatch(monotonic())

    def _after_pause(self) -> None:
        with self._lock:
            if (now := monotonic()) - self._bid_at > _RENEW_SECONDS:
                self._dispatch(now)

    # The rest run under the lock.

    def _enter(self, lease: Lease) -> bool:
        self._join(lease, now := monotonic())
        if self.used or self._queues or not self._wins(self._bid_of(lease), now):
            return False
        self._grant(lease, now)
        return True

    def _enqueue(self, lease: Lease, wake: Callable[[], object]) -> None:
        super()._enqueue(lease, wake)
        if self._listener is None:
            self._listener = threading.Thread(target=self._listen, name="write queue", daemon=True)
            self._listener.start()
        if len(self._queues[lease.requester]) == 1:
            self._dispatch(monotonic())

    def _leave(self, lease: Lease) -> None:
        super()._leave(lease)
        if not self._queues:  # otherwise the pool dispatches
            self._dispatch(monotonic())

    def _dispatch(self, now: float) -> None:
        me, self._bid_at = self._shared.worker, now
        if not self._queues:
            self._expiries[me] = 0
            if not self.used:
                self._yields_to_another(math.inf, now)
            return
        lease, *rivals = [queue[0] for queue in self._queues.values()]
        if rivals:
            lease = min(lease, *rivals, key=self._tags_of)
        self._bids[me] = bid = self._bid_of(lease)
        self._expiries[me] = now + _BID_SECONDS  # before trying the lock, so that its holder sees whom to wake
        if not self.used and self._wins(bid, now):
            wake = lease._wake
            assert wake is not None
            self._grant(lease, now)
            self._dequeue(lease)
            if not self._queues:
                self._expiries[me] = 0
            wake()

    def _wins(self, bid: float, now: float) -> bool:
        return not self._yields_to_another(bid, now) and self._shared.try_lock()

    def _yields_to_another(self, bid: float, now: float) -> bool:
        bids = [(self._bids[worker], worker) for worker in self._others if self._expiries[worker] > now]
        if not bids or (lowest := min(bids))[0] >= bid:
            return False
        self._shared.wake(lowest[1])
        return True

    def _charge(self, lease: Lease, more: int, now: float) -> None:
        super()._charge(lease, more, now)
        if more > 0:
            self._time[0], self._granted_at = self._bid_of(lease), now
            return
        for place in self._places(lease):
            self._tags[place] = max(self._tags[place], self._time[0]) + now - self._granted_at
        self._shared.unlock()

    def _tags_of(self, lease: Lease) -> list[float]:
        """Highest first. An account that was idle has no savings."""
        return sorted((max(self._tags[place], self._time[0]) for place in self._places(lease)), reverse=True)

    def _bid_of(self, lease: Lease) -> float:
        """The highest of its tags."""
        return max(self._time[0], *map(self._tags.__getitem__, self._places(lease)))

    def _places(self, lease: Lease) -> tuple[int, ...]:
        return _places_of(lease.requester.accounts, len(self._tags))


@lru_cache(1024)
def _places_of(accounts: tuple[str, ...], count: int) -> tuple[int, ...]:
    return tuple(zlib.crc32(account.encode()) % count for account in accounts)
