"""A pool of seats or bytes that requesters share fairly. It serves threads and event loops alike.

Waiters are chosen by start-time fair queueing. Each account has a tag, which grows by what it holds times how long it
holds it, and the waiter with the lowest tags goes next. An account that was idle starts at the pool's virtual time, so
it has no savings. In a pool of one seat it keeps what it owes, since its next call may be queueing somewhere else.

One requester's calls go in order, except those with too little time left. Or a queue that never empties would admit
each call just before its deadline, and none would end.
"""

import asyncio
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic, sleep
from typing import Final

from tenon_model.admission import context, interpreter, usage
from tenon_model.admission.requesters import SOURCE_HOPS, Requester, RequesterType
from tenon_model.errors import Reason, TenonError

QUEUE_LENGTH: Final = 128
_FEW = 4
_TIME_MARGIN = 2
"""A waiter has enough time left if it could hold its lease for so many times as long as its requester's last one."""
_REFUSAL_SHARE, _REFUSAL_SECONDS = 0.05, 1.0
"""Of a waiter's time, and at most: kept for its refusal to reach a remote caller, who has the same deadline."""
_POLL_SECONDS = 0.25
"""Between a waiter's looks at whether its client has gone."""
_IDLE_SECONDS = 30
_PRIVILEGED = (RequesterType.OPERATOR, RequesterType.SYSTEM)
_TENANTS = (RequesterType.ORGANIZATION, RequesterType.USER)
_WHO = {RequesterType.ORGANIZATION: "Your organization", RequesterType.ANONYMOUS: "Your network address"}

seat: ContextVar["Lease | None"] = ContextVar("seat", default=None)
"""The running call's right to run. It is given up for as long as the call waits for a lock."""


class _Account:
    __slots__ = ("held", "last_seconds", "leases", "since", "tag", "waiting")

    def __init__(self, tag: float, now: float) -> None:
        self.tag, self.since, self.last_seconds = tag, now, 0.0
        self.held = self.waiting = self.leases = 0

    def tag_at(self, now: float) -> float:
        return self.tag + self.held * (now - self.since)


class Lease:
    """What a requester holds of a pool, until `release` or the end of a `with` block. Any thread may release it."""

    __slots__ = (
        "_accounts",
        "_deadline",
        "_granted_at",
        "_pool",
        "_since",
        "_wake",
        "amount",
        "preempted",
        "requester",
    )
    _accounts: Sequence[_Account]
    """Empty while it is its pool's only lease, and once it is released."""
    _wake: Callable[[], object] | None
    """Set while it waits."""
    _deadline: float
    _granted_at: float

    def __init__(self, pool: "Pool", requester: Requester, amount: int) -> None:
        self._pool, self.requester, self.amount = pool, requester, amount
        self._accounts, self._wake, self._since, self.preempted = (), None, 0.0, False

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool._release(self)

    def release(self) -> None:
        """A second time, it does nothing."""
        self._pool._release(self)

    def resize(self, amount: int) -> None:
        """Growing never waits, since two that did could wait for each other: without room, it is refused."""
        self._pool._resize(self, amount, force=False)


class Pool:
    """A bounded number of seats or bytes, with a queue for each requester.

    A requester gets at most half, and more only while it holds less than is free, so several greedy ones still leave
    room. One that holds nothing may have whatever is free.
    """

    def __init__(
        self,
        name: str,
        capacity: int,
        *,
        reserved: int = 0,
        queue: int = QUEUE_LENGTH,
        keeps_seat: bool = False,
        share: int | None = None,
        headroom: int = 0,
    ) -> None:
        """`name` is a plural for messages and metrics. Of `capacity`, only the operator and the system get `reserved`.

        `queue` is how many of one organization may wait. With 0, whatever finds no room is refused at once.
        A call gives up its `seat` while it waits, unless the pool `keeps_seat`.
        `share` is what one requester gets, if not half. The last `headroom` seats are only for those who hold few.
        """
        self.name, self.capacity, self._common, self._queue = name, capacity, capacity - reserved, queue
        self._share, self._headroom = share or self._common // 2, headroom
        self.used = self._used_in_common = 0
        self._lock, self._keeps_seat = threading.Lock(), keeps_seat
        self._accounts: dict[str, _Account] = {}
        self._debts: dict[str, float] = {}
        """The tags of idle accounts that are ahead of the virtual time."""
        self._sole: Lease | None = None
        """A lease that found the pool idle. No accounts are kept for it until another comes."""
        self._queues: dict[Requester, deque[Lease]] = {}
        self._virtual_time = self._since = 0.0
        self._poll_seconds = _POLL_SECONDS

    @property
    def waiting(self) -> int:
        with self._lock:
            return sum(map(len, self._queues.values()))

    def take(self, amount: int = 1, *, requester: Requester | None = None, patience: float = math.inf) -> Lease:
        """For the current requester, unless another is given.

        Waits `patience` seconds, or until the call's deadline.
        """
        lease = Lease(self, requester or context.requester.get(), amount if amount < self._common else self._common)
        with self._lock:
            if self._enter(lease):
                return lease
            (granted := threading.Lock()).acquire()
            self._enqueue(lease, granted.release)
        with self._waiting(lease, patience) as pauses, interpreter.idle() if self._keeps_seat else without_seat():
            for seconds in pauses:
                granted.acquire(timeout=seconds)
        return lease

    def try_take(self) -> Lease | None:
        """A seat for the current requester, if it need not wait. Finding none counts as no refusal."""
        lease = Lease(self, context.requester.get(), 1)
        with self._lock:
            if self._enter(lease):
                return lease
            self._leave(lease)
        return None

    async def take_async(
        self, amount: int = 1, *, requester: Requester | None = None, patience: float = math.inf
    ) -> Lease:
        """As `take`. A task that is cancelled leaves the queue."""
        lease = Lease(self, requester or context.requester.get(), amount if amount < self._common else self._common)
        with self._lock:
            if self._enter(lease):
                return lease
            loop, granted = asyncio.get_running_loop(), asyncio.Event()
            self._enqueue(lease, lambda: loop.call_soon_threadsafe(granted.set))
        with self._waiting(lease, patience) as pauses:
            for seconds in pauses:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await granted.wait()
        return lease

    @contextmanager
    def _waiting(self, lease: Lease, patience: float) -> Iterator[Iterator[float]]:
        """Gives the pauses to make until the lease is granted."""
        began = monotonic()
        spared = min((lease._deadline - began) * _REFUSAL_SHARE, _REFUSAL_SECONDS)

        def pauses() -> Iterator[float]:
            while lease._wake:
                if (left := min(context.effective_deadline() - spared, began + patience) - monotonic()) <= 0:
                    raise self._refusal(lease, waited=True)
                yield min(left, self._poll_seconds)
                self._after_pause()

        try:
            yield pauses()
        except BaseException:
            lease.release()
            raise
        finally:
            usage.of(self.name, lease.requester, notable=True).waited += monotonic() - began

    def _after_pause(self) -> None:
        pass

    def _release(self, lease: Lease) -> None:
        with self._lock:
            now = monotonic()
            if lease is self._sole:
                self._sole, self.used, seconds = None, 0, now - lease._since
                usage.of(self.name, lease.requester, notable=seconds >= 1).used += lease.amount * seconds
            if not lease._accounts:
                return
            if lease._wake:
                self._dequeue(lease)
            else:
                self._charge(lease, -lease.amount, now)
                lease._accounts[-1].last_seconds = now - lease._granted_at
            self._leave(lease)
            if self._queues:
                self._dispatch(now)

    def _resize(self, lease: Lease, amount: int, *, force: bool) -> None:
        with self._lock:
            self._account_for_sole()
            if not lease._accounts:
                return
            more, now = amount - lease.amount, monotonic()
            if more > 0 and not force and not self._fits(lease, amount, lease.amount):
                raise self._refusal(lease)
            self._charge(lease, more, now)
            lease.amount = amount
            if more < 0:
                self._dispatch(now)

    # The rest run under the lock.

    def _enter(self, lease: Lease) -> bool:
        """Grants the lease if it need not wait. No waiter has room, so it passes none that could have gone."""
        now = monotonic()
        if not (self._sole or self._accounts):
            self._sole, self.used, lease._since = lease, lease.amount, now
            return True
        self._account_for_sole()
        self._join(lease, now)
        if self.used and (lease.requester in self._queues or not self._fits(lease, lease.amount)):
            return False
        self._grant(lease, now)
        return True

    def _account_for_sole(self) -> None:
        if sole := self._sole:
            self._sole, self.used = None, 0
            self._join(sole, sole._since)
            self._grant(sole, sole._since)

    def _join(self, lease: Lease, now: float) -> None:
        self._advance(now)
        lease._accounts = accounts = []
        for name in lease.requester.accounts:
            if (account := self._accounts.get(name)) is None:
                tag = max(self._virtual_time, self._debts.pop(name, 0.0))
                account = self._accounts[name] = _Account(tag, now)
            account.leases += 1
            accounts.append(account)

    def _leave(self, lease: Lease) -> None:
        for name, account in zip(lease.requester.accounts, lease._accounts, strict=True):
            account.leases -= 1
            if not account.leases:
                del self._accounts[name]
                if self.capacity == 1:
                    self._debts[name] = account.tag
        lease._accounts = ()
        if self._debts:  # nobody is owed anything once the pool is idle
            paid = self._virtual_time if self._accounts else math.inf
            self._debts = {name: tag for name, tag in self._debts.items() if tag > paid}

    def _fits(self, lease: Lease, amount: int, own: int = 0) -> bool:
        """Whether the lease could hold `amount`, in place of the `own` that it does."""
        kind, free, share = lease.requester.kind, self.capacity - self.used + own, self.capacity // 2
        if kind not in _PRIVILEGED:
            free, share = min(free, self._common - self._used_in_common + own), self._share
        if amount > free or kind is RequesterType.SYSTEM:
            return amount <= free
        most = _FEW if free <= self._headroom and kind not in _PRIVILEGED else free
        for account in lease._accounts:
            if (held := account.held - own) and (held + amount > share or held >= min(most, free)):
                return False
            if kind is RequesterType.ANONYMOUS:  # each hop has half of the share of the one before it
                share //= 2
        return True

    def _enqueue(self, lease: Lease, wake: Callable[[], object]) -> None:
        for depth, account in enumerate(lease._accounts):
            # Sources that share a hop have a longer queue together than any one of them can fill.
            length = self._queue * (SOURCE_HOPS + 1 - depth if lease.requester.kind is RequesterType.ANONYMOUS else 1)
            if account.waiting >= length:
                refusal = self._refusal(lease)
                self._leave(lease)
                raise refusal
        for account in lease._accounts:
            account.waiting += 1
        lease._wake, lease._deadline = wake, context.deadline.get()
        self._queues.setdefault(lease.requester, deque()).append(lease)

    def _dequeue(self, lease: Lease) -> None:
        (queue := self._queues[lease.requester]).remove(lease)
        if not queue:
            del self._queues[lease.requester]
        for account in lease._accounts:
            account.waiting -= 1
        lease._wake = None

    def _dispatch(self, now: float) -> None:
        def tags(lease: Lease) -> list[float]:
            return sorted((account.tag_at(now) for account in lease._accounts), reverse=True)

        def first(queue: deque[Lease]) -> Lease:
            end = now + _TIME_MARGIN * queue[0]._accounts[-1].last_seconds
            return next((lease for lease in queue if lease._deadline >= end), queue[-1])

        while ready := [each for each in map(first, self._queues.values()) if self._fits(each, each.amount)]:
            lease = min(ready, key=tags)
            self._virtual_time, wake = max(self._virtual_time, tags(lease)[0]), lease._wake
            assert wake is not None
            self._grant(lease, now)
            self._dequeue(lease)
            wake()

    def _grant(self, lease: Lease, now: float) -> None:
        lease._since = lease._granted_at = now
        self._charge(lease, lease.amount, now)

    def _charge(self, lease: Lease, more: int, now: float) -> None:
        self._advance(now)
        if seconds := now - lease._since:
            usage.of(self.name, lease.requester, notable=seconds >= 1).used += lease.amount * seconds
            lease._since = now
        for account in lease._accounts:
            tag = account.tag + account.held * (now - account.since)
            account.tag, account.since = tag if tag > self._virtual_time else self._virtual_time, now
            account.held += more
        self.used += more
        if lease.requester.kind not in _PRIVILEGED:
            self._used_in_common += more

    def _advance(self, now: float) -> None:
        """Virtual time passes as an even share of the service would, so newcomers cannot keep a heavy requester out."""
        if self.used:
            self._virtual_time += (now - self._since) * self.used / len(self._accounts)
        self._since = now

    def _refusal(self, lease: Lease, *, waited: bool = False) -> TenonError:
        """A wait that others alone have caused is no fault of the caller's."""
        usage.of(self.name, lease.requester, notable=True).refused += 1
        accounts, kind = lease._accounts, lease.requester.kind
        is_own = any(account.held for account in (accounts[-1:] if kind is RequesterType.ANONYMOUS else accounts))
        if waited and (kind in _PRIVILEGED or not is_own):
            message = f"This server's {self.name} were busy for as long as the call could wait. Try again."
            return TenonError(Reason.SERVICE_UNAVAILABLE, message)
        seconds = 1 + min(max((account.waiting for account in accounts), default=0) // 64, 4)
        cause = f"{_WHO.get(kind, 'Your account')} has its share of" if is_own else "There is no room among"
        message = f"{cause} this server's {self.name}. Do less at once, or try again in {seconds} s."
        return TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)


class TimeSlicedPool(Pool):
    """A pool of one seat, which passes to the next waiter after a time slice. Its holder then goes on without it.

    One thread keeps the time. If each waiter did, a long queue would keep the interpreter from the holder, and grow.
    """

    def __init__(self, name: str, slice_seconds: float) -> None:
        super().__init__(name, 1)
        self._slice_seconds = slice_seconds
        self._holder: Lease | None = None
        self._awaited: threading.Event | None = None

    def _grant(self, lease: Lease, now: float) -> None:
        super()._grant(lease, now)
        self._holder = lease

    def _enqueue(self, lease: Lease, wake: Callable[[], object]) -> None:
        if self._awaited is None:
            awaited = threading.Event()
            threading.Thread(target=self._keep_time, args=(awaited,), name=self.name, daemon=True).start()
            self._awaited = awaited
        super()._enqueue(lease, wake)
        if not self._awaited.is_set():
            self._awaited.set()

    def _keep_time(self, awaited: threading.Event) -> None:
        while True:
            is_awaited = awaited.wait(_IDLE_SECONDS)
            with self._lock:
                if not (holder := self._queues and self._holder):
                    awaited.clear()
                    if is_awaited:
                        continue
                    self._awaited = None
                    return
            if (left := holder._since + self._slice_seconds - monotonic()) > 0:
                sleep(left)
            else:
                holder.release()


class PreemptivePool(Pool):
    """A pool whose long holders make way for an organization or user that waits and holds nothing.

    Shares alone cannot stop enough requesters from holding every seat. A holder ends its work once its lease is
    `preempted`. Of those that hold most, the latest goes, so the others' work is not lost and does end.
    """

    def __init__(self, name: str, capacity: int, *, reserved: int = 0, after_seconds: float) -> None:
        super().__init__(name, capacity, reserved=reserved)
        self._after_seconds, self._looked_at = after_seconds, 0.0
        self._holders: dict[Lease, float] = {}
        """Those in the common room, and since when."""

    def _grant(self, lease: Lease, now: float) -> None:
        super()._grant(lease, now)
        if lease.requester.kind not in _PRIVILEGED:
            self._holders[lease] = now

    def _leave(self, lease: Lease) -> None:
        super()._leave(lease)
        self._holders.pop(lease, None)

    def _after_pause(self) -> None:
        def held(lease: Lease) -> int:
            return max(account.held for account in lease._accounts)

        if (now := monotonic()) - self._looked_at < self._poll_seconds / 4:  # a long queue would crowd the lock
            return
        self._looked_at = now
        with self._lock:
            waiters = (queue[0] for requester, queue in self._queues.items() if requester.kind in _TENANTS)
            starved = {waiter.requester.accounts[0] for waiter in waiters if not held(waiter)}
            if len(starved) > sum(lease.preempted for lease in self._holders):
                before = now - self._after_seconds
                if old := [
                    each for each, at in self._holders.items() if at <= before and each.amount and not each.preempted
                ]:
                    max(reversed(old), key=held).preempted = True


@contextmanager
def without_seat() -> Iterator[None]:
    """Lets another call run while this one waits. The seat comes back at once: by then it holds something scarcer."""
    with interpreter.idle():
        if (lease := seat.get()) is None:
            yield
            return
        amount = lease.amount
        lease._pool._resize(lease, 0, force=True)
        try:
            yield
        finally:
            lease._pool._resize(lease, amount, force=True)
