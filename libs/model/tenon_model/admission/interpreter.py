"""Shares the interpreter's lock: short calls go first, then the holder of SQLite's writer, then other long work.

A short call gives the lock up dozens of times, and the writer does for each row. Each time, they would wait behind
every busy thread, and for the whole of a step that copies, parses or encodes a large value. So long work pauses between
its steps while one of them is under way. All long work together keeps a third of the time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, suppress
from itertools import chain
from queue import Empty, SimpleQueue
from threading import get_ident, local
from time import monotonic, sleep, thread_time
from typing import TypeVar

T = TypeVar("T")
S = TypeVar("S", bound=Sized)

_LARGE_BYTES = 2 * 1024 * 1024
_PAUSED_BYTES_PER_SECOND = 5e9
_ROWS_IN_A_STEP = 32
_LOOK_SECONDS = 0.0005
"""Between two looks at whether to pause."""
_LONG_SECONDS = 0.006
"""Work is long once it has run for so long. After a whole pause, it runs for so long again."""
_MOST_SECONDS = 0.05
"""Of running that one pause makes up for."""
_PAUSE_PER_SECOND = 2
_SHORT_SECONDS = 0.15
"""A call that is older is not paused for, since it must be waiting for something else."""
_ARRIVAL_SECONDS = 0.002


class _Work(local):
    looked_at = cpu = 0.0
    """The clock and the thread's processor time, at its last look."""
    ran = 0.0
    """Seconds of running that no pause has made up for."""


class _Precedence:
    """The threads that go first, and those that pause for them."""

    def __init__(self) -> None:
        self.short_calls: dict[int, float] = {}
        """When each began, by its thread."""
        self.writers: set[int] = set()
        self.arriving_until = 0.0
        self.paused: dict[int, SimpleQueue[None]] = {}
        self._booked_until = 0.0

    def pause(self, now: float, ran: float) -> None:
        """Pauses follow each other, so more threads get no more time, and they seldom run at once."""
        thread, until = get_ident(), now + ran * _PAUSE_PER_SECOND
        if self._clear_at(thread, now) <= now:
            return
        if thread not in self.writers:
            until += max(self._booked_until - now, 0)
            self._booked_until = until + _LONG_SECONDS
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

    def wake(self) -> None:
        now = monotonic()
        for thread, woken in self.paused.copy().items():
            if self._clear_at(thread, now) <= max(now, self.arriving_until):
                woken.put(None)

    def _clear_at(self, thread: int, now: float) -> float:
        """When nothing goes before that thread any more, unless it is woken sooner."""
        if self.writers and thread not in self.writers:
            return now + _SHORT_SECONDS
        return max(self.arriving_until, max(self.short_calls.copy().values(), default=0) + _SHORT_SECONDS)


_work, _precedence = _Work(), _Precedence()

before_a_wait: list[Callable[[], None]] = []
"""Told by `expect_a_wait`."""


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
    _work.cpu = _work.ran = 0.0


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
        if _work.ran >= _LONG_SECONDS:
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
        _count_step(monotonic())
        sleep(size / _PAUSED_BYTES_PER_SECOND)  # in which the event loop starts the calls that have arrived
        _pause()


def yielding(value: S) -> S:
    """The text or bytes that a step has just made."""
    yield_after(len(value))
    return value


def _count_step(now: float) -> None:
    """Long work counts by the clock, since it contends for the lock all that time.

    A call that others have delayed is still short, and a step that took very long has mostly waited. Those two count
    by their processor time.
    """
    cpu, seconds = thread_time(), now - _work.looked_at
    earlier = _work.ran if seconds < _SHORT_SECONDS else 0
    if seconds > _MOST_SECONDS or get_ident() in _precedence.short_calls:
        seconds = min(seconds, 2 * (cpu - (_work.cpu or cpu)))
    _work.looked_at, _work.cpu, _work.ran = now, cpu, min(earlier + seconds, _MOST_SECONDS)


def _pause() -> None:
    end_call()
    _precedence.pause(began := monotonic(), _work.ran)
    _work.looked_at = now = monotonic()
    _work.ran = max(_work.ran - (now - began) / _PAUSE_PER_SECOND, 0)
