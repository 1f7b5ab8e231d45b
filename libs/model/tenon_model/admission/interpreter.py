"""Shares the interpreter's lock: short calls go first, then a long holder of SQLite's writer, then other long work.

A short call gives the lock up dozens of times, and the writer does for each row. Each time, they would wait behind
every busy thread, and for the whole of a step that copies, parses or encodes a large value. So long work pauses between
its steps while one of them is under way. It keeps half of its time, but heavy requesters' long calls a sixth in all.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from itertools import chain
from queue import Empty, SimpleQueue
from threading import Thread, get_ident, local
from time import monotonic, sleep, thread_time
from typing import TypeVar

from tenon_model.admission import context
from tenon_model.admission.requesters import Requester, RequesterType

T = TypeVar("T")
S = TypeVar("S", bound=Sized)

ROWS_IN_A_STEP = 32
_LARGE_BYTES = 2 * 1024 * 1024
_PAUSED_BYTES_PER_SECOND = 5e9
_LOOK_SECONDS = 0.0005
"""Between a thread's looks at whether to pause."""
_SHORT_SECONDS, _SHORT_ROWS = 0.01, 256
"""A call that has used more of the processor, or gone through more rows, is long."""
_SILENT_SECONDS = 0.15
"""A thread that has not looked for so long is waiting for something else. Nobody pauses for its call."""
_RUN_SECONDS, _MOST_SECONDS = 0.006, 0.05
"""The least and the most running, in small steps, that one pause makes up for."""
_STRETCH, _LARGE_STRETCH = 4, 10
"""A step that took over so many times its processor time has mostly waited."""
_HEAVY_PAUSE_PER_SECOND, _LONGEST_PAUSE_SECONDS = 5, 1.0
_HEAVY_SHARE, _HEAVY_SECONDS, _HEAVY_REQUESTERS = 0.03, 0.5, 1024
"""A requester is heavy while its long calls have had that share of a core, over about so long."""
_WRITERS_PATIENCE_SECONDS = 10
"""A writer that has been one for so long pauses no more, or the writes that wait for it would be refused."""
_ARRIVAL_SECONDS = 0.01
_CALM_PER_SECOND, _CALM_LOOK_SECONDS = 0.03, 0.01
"""The time without short calls that shows they have caught up. One gap does not: they may queue in another process."""
_LONGEST_SEAT_PAUSE_SECONDS = 15
"""So that a call which waits for the seat still has the time for a whole query."""
_SWITCH_SECONDS, _SWITCH_SECONDS_PER_THREAD = (0.0001, 0.001), 0.000005


class _Work:
    """What one thread has done since its call began."""

    __slots__ = ("charged", "cpu", "has_locks", "is_call", "is_long", "looked_at", "ran", "rows", "used")

    def __init__(self, now: float = 0, *, is_call: bool = False) -> None:
        self.is_call, self.is_long, self.has_locks, self.rows = is_call, False, False, 0
        self.looked_at, self.cpu = now, 0.0
        """The clock and the thread's processor time, at its last look."""
        self.used = self.charged = 0.0
        """Processor time, and how much of that its requester has been charged."""
        self.ran = 0.0
        """Seconds of running that no pause has made up for."""

    def count_step(self, now: float, *, is_large: bool = False) -> float:
        """Gives the seconds for which it ran: by the clock, since it contends for the lock all that time."""
        cpu, seconds = thread_time(), now - self.looked_at
        used, self.looked_at, self.cpu = cpu - (self.cpu or cpu), now, cpu
        self.used += used
        if seconds > _SILENT_SECONDS and not is_large:
            self.ran = seconds = 0
        if self.is_call and (self.is_long or is_large or self.used >= _SHORT_SECONDS or self.rows >= _SHORT_ROWS):
            end_call()
            _precedence.charge(context.requester.get(), self.used - self.charged, now)
            self.is_long, self.charged = True, self.used
        elif (thread := get_ident()) in _precedence.short_calls:
            _precedence.short_calls[thread] = now
            return 0
        seconds = min(seconds, used * (_LARGE_STRETCH if is_large else _STRETCH))
        self.ran = max(min(self.ran + seconds, _MOST_SECONDS), seconds)
        return seconds

    def pause(self) -> None:
        began, writing_since = monotonic(), _precedence.writers.get(get_ident())
        if writing_since and began - writing_since > _WRITERS_PATIENCE_SECONDS:
            return
        may_queue = self.is_long and not (writing_since or self.has_locks)
        is_heavy = may_queue and _precedence.heavy_until.get(context.requester.get(), 0) > began
        rate = _HEAVY_PAUSE_PER_SECOND if is_heavy else 1
        _precedence.pause(began, seconds := min(self.ran * rate, _LONGEST_PAUSE_SECONDS), in_turn=is_heavy)
        self.looked_at = now = monotonic()
        self.ran = 0 if now - began >= seconds else min(self.ran - (now - began) / rate, _MOST_SECONDS)


class _Thread(local):
    def __init__(self) -> None:
        self.work = _Work()


class _Precedence:
    """The threads that go first, and those that pause for them."""

    def __init__(self) -> None:
        self.short_calls: dict[int, float] = {}
        """When each last looked, by its thread."""
        self.writers: dict[int, float] = {}
        """Since when each has been one."""
        self.arriving_until = 0.0
        self.paused: dict[int, SimpleQueue[None]] = {}
        self.heavy_until: dict[Requester, float] = {}
        self.large_step = math.inf, 0.0
        """When the latest began and ended. No call could look meanwhile."""
        self._booked_until = 0.0

    def pause(self, now: float, seconds: float, *, in_turn: bool) -> None:
        """Pauses `in_turn` follow each other, so more threads get no more time, and they seldom run at once."""
        thread, until = get_ident(), now + seconds
        if self._clear_at(thread, now) <= now:
            return
        if in_turn:
            until += max(self._booked_until - now, 0)
            self._booked_until = until + _RUN_SECONDS
        woken = self.paused[thread] = SimpleQueue()
        try:
            while (left := min(until, self._clear_at(thread, now)) - now) > 0:
                with suppress(Empty):
                    woken.get(timeout=left)
                now = monotonic()
        finally:
            del self.paused[thread]
        if in_turn and now < until:
            self._booked_until = now

    def charge(self, requester: Requester, cpu: float, now: float) -> None:
        """Not the operator, for whose table changes others' writes wait."""
        if requester.kind in (RequesterType.OPERATOR, RequesterType.SYSTEM):
            return
        if len(self.heavy_until) >= _HEAVY_REQUESTERS:
            self.heavy_until.clear()
        until = max(self.heavy_until.get(requester, 0), now - _HEAVY_SECONDS) + cpu / _HEAVY_SHARE
        self.heavy_until[requester] = min(until, now + _HEAVY_SECONDS)

    def wake(self) -> None:
        now = monotonic()
        for thread, woken in self.paused.copy().items():
            if self._clear_at(thread, now) <= max(now, self.arriving_until):
                woken.put(None)

    def _clear_at(self, thread: int, now: float) -> float:
        """When nothing goes before that thread any more, unless it is woken sooner."""
        if thread not in self.writers and min(self.writers.copy().values(), default=now) < now - _SHORT_SECONDS:
            return now + _SILENT_SECONDS
        return self.short_calls_end()

    def short_calls_end(self) -> float:
        """When none counts as under way any more, unless one looks again."""
        heard_at, (began, ended) = max(self.short_calls.copy().values(), default=0), self.large_step
        if heard_at > began - _SILENT_SECONDS:
            heard_at = max(heard_at, ended)
        return max(self.arriving_until, heard_at + _SILENT_SECONDS)


_thread, _precedence = _Thread(), _Precedence()

before_a_wait: list[Callable[[], None]] = []
"""Told by `expect_a_wait`."""
after_a_large_step: list[Callable[[int], None]] = []
"""Told its bytes by `yield_after`."""


def set_switch_interval(threads: int) -> None:
    """A thread that wants the lock wakes after each interval, to ask for it.

    A short one lets a call get past work that does not give way. But many threads would then do little else than ask.
    """
    least, most = _SWITCH_SECONDS
    sys.setswitchinterval(min(max(threads * _SWITCH_SECONDS_PER_THREAD, least), most))


def expect_a_wait() -> None:
    """This thread is about to wait for the disk. If it has the event loop, another takes that over."""
    end_call()
    for listener in before_a_wait:
        listener()


def expect_a_call() -> None:
    """The event loop is about to start one."""
    _precedence.arriving_until = monotonic() + _ARRIVAL_SECONDS


def begin_call() -> None:
    """What this thread does until `end_call` counts as short, until it proves long."""
    _precedence.short_calls[get_ident()] = now = monotonic()
    _thread.work, _precedence.arriving_until = _Work(now, is_call=True), 0


def name_requester(requester: Requester) -> None:
    """Of this thread's call. A heavy one's does not go first, or each of its long calls would for a while."""
    if (until := _precedence.heavy_until.get(requester)) and until > monotonic():
        end_call()


def is_long() -> bool:
    """Whether this thread's call has proved so."""
    return _thread.work.is_long


def end_call() -> bool:
    """Whether it was still short."""
    was_short = _precedence.short_calls.pop(get_ident(), None) is not None
    if was_short and _precedence.paused:
        _precedence.wake()
    return was_short


@contextmanager
def idle() -> Iterator[None]:
    """Nobody pauses for this call while it waits in the block."""
    was_short = end_call()
    try:
        yield
    finally:
        _thread.work.looked_at = now = monotonic()
        if was_short:
            _precedence.short_calls[get_ident()] = now


def ran_unlocked() -> None:
    """After a long step that did not need the lock. Nobody pauses for this call, and no pause makes up for the step."""
    end_call()
    work = _thread.work
    work.looked_at, work.cpu = monotonic(), 0


def release_after_a_pause(release: Callable[[], None], ran: float) -> None:
    """For the seat of a step that kept a core busy for `ran` seconds and could not pause, such as a slow query.

    The seat pauses in its place until the short calls have caught up, and keeps a sixth of its time. The call goes on.
    """

    def pause() -> None:
        until, calm = monotonic() + min(ran * _HEAVY_PAUSE_PER_SECOND, _LONGEST_SEAT_PAUSE_SECONDS), 0.0
        while calm < ran * _CALM_PER_SECOND and monotonic() < until:
            sleep(_CALM_LOOK_SECONDS)
            calm += _CALM_LOOK_SECONDS * (_precedence.short_calls_end() <= monotonic())
        release()

    end_call()
    if _precedence.short_calls_end() > monotonic():
        with suppress(RuntimeError):  # no thread can be started: better no pause than a seat lost for good
            Thread(target=pause, name="paused seat", daemon=True).start()
            return
    release()


@contextmanager
def holding_locks() -> Iterator[None]:
    """Any process may be waiting for them, so the block pauses no longer than if its requester were not heavy."""
    work = _thread.work
    outer, work.has_locks = work.has_locks, True
    try:
        yield
    finally:
        work.has_locks = outer


def begin_writing() -> None:
    """Until `end_writing`, every other write waits for this thread."""
    _precedence.writers[get_ident()] = monotonic()


def end_writing() -> None:
    if _precedence.writers.pop(get_ident(), None) and _precedence.paused:
        _precedence.wake()


def give_way(rows: int = 1) -> None:
    """Between two steps of work that may be long, after one over so many `rows`. Not for the event loop."""
    work = _thread.work
    work.rows += rows
    if (now := monotonic()) - work.looked_at >= _LOOK_SECONDS:
        work.count_step(now)
        if work.ran >= _RUN_SECONDS:
            work.pause()


def paced(rows: Sequence[T]) -> Iterable[T]:
    """Gives way between some rows and the next."""
    return rows if len(rows) <= ROWS_IN_A_STEP else chain.from_iterable(_steps(rows))


def _steps(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    for start in range(0, len(rows), ROWS_IN_A_STEP):
        give_way(ROWS_IN_A_STEP)
        yield rows[start : start + ROWS_IN_A_STEP]


def yield_after(size: int) -> None:
    """After a step over `size` bytes, during which no other thread may have run."""
    if size > _LARGE_BYTES:
        for listener in after_a_large_step:
            listener(size)
        work, now = _thread.work, monotonic()
        _precedence.large_step = now - work.count_step(now, is_large=True), now
        sleep(size / _PAUSED_BYTES_PER_SECOND)  # in which the event loop starts the calls that have arrived
        work.pause()


def yielding(value: S) -> S:
    """The text or bytes that a step has just made."""
    yield_after(len(value))
    return value
