"""Shares the interpreter's lock: short calls go first, then the holder of SQLite's writer, then other long work.

A short call gives the lock up dozens of times, and the writer does for each row. Each time, they would wait behind
every busy thread, and for the whole of a step that copies, parses or encodes a large value. So long work pauses between
its steps while one of them is under way. The writer keeps half of the time, and other long work a third in all.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from itertools import chain
from queue import Empty, SimpleQueue
from threading import get_ident, local
from time import monotonic, sleep, thread_time
from typing import TypeVar

from tenon_model.admission import context
from tenon_model.admission.requesters import Requester

T = TypeVar("T")
S = TypeVar("S", bound=Sized)

_LARGE_BYTES = 2 * 1024 * 1024
_PAUSED_BYTES_PER_SECOND = 5e9
_ROWS_IN_A_STEP = 32
_LOOK_SECONDS = 0.0005
"""Between two looks at whether to pause."""
_SHORT_CPU_SECONDS = 0.01
"""A call that has used more is long."""
_SILENT_SECONDS = 0.15
"""A thread that has not looked for so long is waiting for something else. Nobody pauses for its call."""
_RUN_SECONDS = 0.006
"""For which long work runs between two whole pauses."""
_MOST_SECONDS, _LONGEST_STEP_SECONDS = 0.05, 0.5
"""Of running that one pause makes up for: in many steps, or in one."""
_PAUSE_PER_SECOND, _WRITERS_PAUSE_PER_SECOND = 2, 1
_LONGEST_PER_CPU_SECOND = 10
_ARRIVAL_SECONDS = 0.002
_HEAVY_SHARE, _HEAVY_SECONDS, _HEAVY_REQUESTERS = 0.1, 0.5, 1024
"""A requester is heavy while its long work has had that share of a core, over about so long."""
_SWITCH_SECONDS, _SWITCH_SECONDS_PER_THREAD = (0.0001, 0.002), 0.000025


class _Work(local):
    looked_at = cpu = 0.0
    """The clock and the thread's processor time, at its last look."""
    used = 0.0
    """Processor time that is not yet charged to its requester."""
    ran = 0.0
    """Seconds of running that no pause has made up for."""


class _Precedence:
    """The threads that go first, and those that pause for them."""

    def __init__(self) -> None:
        self.short_calls: dict[int, float] = {}
        """When each last looked, by its thread."""
        self.writers: set[int] = set()
        self.arriving_until = 0.0
        self.paused: dict[int, SimpleQueue[None]] = {}
        self.heavy_until: dict[Requester, float] = {}
        self.last_stop = math.inf, 0.0
        """When the latest large step began and ended. No call could look meanwhile."""
        self._booked_until = 0.0

    def pause(self, now: float, seconds: float) -> None:
        """Pauses follow each other, so more threads get no more time, and they seldom run at once."""
        thread, until = get_ident(), now + seconds
        if self._clear_at(thread, now) <= now:
            return
        if thread not in self.writers:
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
        if now < until and thread not in self.writers:
            self._booked_until = now

    def charge(self, requester: Requester, cpu: float, now: float) -> None:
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
        if self.writers and thread not in self.writers:
            return now + _SILENT_SECONDS
        heard_at = max(self.short_calls.copy().values(), default=0)
        if heard_at > (stop := self.last_stop)[0] - _SILENT_SECONDS:
            heard_at = max(heard_at, stop[1])
        return max(self.arriving_until, heard_at + _SILENT_SECONDS)


_work, _precedence = _Work(), _Precedence()

before_a_wait: list[Callable[[], None]] = []
"""Told by `expect_a_wait`."""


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
    _work.looked_at = _precedence.short_calls[get_ident()] = monotonic()
    _work.cpu = _work.used = _work.ran = 0.0


def name_requester(requester: Requester) -> None:
    """Of this thread's call. A heavy one's does not go first, or each of its long calls would for a while."""
    if (until := _precedence.heavy_until.get(requester)) and until > monotonic():
        end_call()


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
        _work.looked_at = now = monotonic()
        if was_short:
            _precedence.short_calls[get_ident()] = now


def begin_writing() -> None:
    """Until `end_writing`, every other write waits for this thread."""
    _precedence.writers.add(get_ident())


def end_writing() -> None:
    _precedence.writers.discard(get_ident())
    if _precedence.paused:
        _precedence.wake()


def give_way() -> None:
    """Between two steps of work that may be long."""
    if (now := monotonic()) - _work.looked_at >= _LOOK_SECONDS:
        _count_step(now)
        if _work.ran >= _RUN_SECONDS:
            _pause()


def paced(rows: Sequence[T]) -> Iterable[T]:
    """Gives way between some rows and the next."""

    def steps() -> Iterator[Sequence[T]]:
        for start in range(0, len(rows), _ROWS_IN_A_STEP):
            give_way()
            yield rows[start : start + _ROWS_IN_A_STEP]

    return rows if len(rows) <= _ROWS_IN_A_STEP else chain.from_iterable(steps())


def yield_after(size: int) -> None:
    """After a step over `size` bytes, during which no other thread may have run."""
    if size > _LARGE_BYTES:
        _precedence.last_stop = (now := monotonic()) - _count_step(now, is_large=True), now
        sleep(size / _PAUSED_BYTES_PER_SECOND)  # in which the event loop starts the calls that have arrived
        _pause()


def yielding(value: S) -> S:
    """The text or bytes that a step has just made."""
    yield_after(len(value))
    return value


def _count_step(now: float, *, is_large: bool = False) -> float:
    """Gives the seconds for which it ran: by the clock, since it contends for the lock, unless it mostly waited."""
    cpu, seconds = thread_time(), now - _work.looked_at
    used = cpu - (_work.cpu or cpu)
    if seconds > _SILENT_SECONDS and not is_large:
        _work.ran = _work.used = 0.0
        seconds = min(used, _RUN_SECONDS)
    _work.looked_at, _work.cpu, _work.used = now, cpu, _work.used + used
    if (thread := get_ident()) in _precedence.short_calls and _work.used < _SHORT_CPU_SECONDS and not is_large:
        _precedence.short_calls[thread] = now
        return 0
    end_call()
    if _work.used >= _SHORT_CPU_SECONDS:
        _precedence.charge(context.requester.get(), _work.used, now)
        _work.used = 0.0
    seconds = min(seconds, used * _LONGEST_PER_CPU_SECOND, _LONGEST_STEP_SECONDS)
    _work.ran = max(min(_work.ran + seconds, _MOST_SECONDS), seconds)
    return seconds


def _pause() -> None:
    rate = _WRITERS_PAUSE_PER_SECOND if get_ident() in _precedence.writers else _PAUSE_PER_SECOND
    _precedence.pause(began := monotonic(), _work.ran * rate)
    _work.looked_at = now = monotonic()
    _work.ran = max(_work.ran - (now - began) / rate, 0)
