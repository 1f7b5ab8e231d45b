"""Shares the interpreter's lock: long work lets short calls go first.

A short call gives the lock up dozens of times, for its socket and its database. Each time, it would wait behind every
busy thread, and for the whole of a step that copies, parses or encodes a large value. So between its steps, long work
pauses until the short calls that are under way have ended. It keeps at least a third of its time.
"""

import threading
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from time import monotonic, sleep, thread_time
from typing import TypeVar

S = TypeVar("S", bound=Sized)

_LARGE_BYTES = 2 * 1024 * 1024
_PAUSED_BYTES_PER_SECOND = 5e9
_RUN_SECONDS = 0.002
"""For which work runs between two looks at whether it should pause."""
_SHORT_CPU_SECONDS = 0.003
"""A call that has used more since its first look is long."""
_SHORT_SECONDS = 0.15
"""So is one that is older, since it must be waiting for something else."""
_PAUSE_PER_SECOND_RUN, _POLL_SECONDS = 2, 0.001


class _Work(threading.local):
    looked_at = 0.0
    cpu = 0.0
    """The thread's processor time at its last pause or, in a short call, at its first look."""


_work = _Work()
_short_calls: dict[int, float] = {}
"""When each began, by its thread."""

before_a_wait: list[Callable[[], None]] = []
"""Told by `expect_a_wait`."""


def expect_a_wait() -> None:
    """This thread is about to wait for the disk. If it has the event loop, another takes that over."""
    for listener in before_a_wait:
        listener()


def begin_call() -> None:
    """What this thread does until `end_call` counts as short, until it proves long."""
    _work.looked_at = _short_calls[threading.get_ident()] = monotonic()
    _work.cpu = 0.0


def end_call() -> None:
    _short_calls.pop(threading.get_ident(), None)


@contextmanager
def idle() -> Iterator[None]:
    """Nobody pauses for this call while it waits in the block."""
    was_short = _short_calls.pop(thread := threading.get_ident(), None)
    try:
        yield
    finally:
        _work.looked_at = now = monotonic()
        if was_short:
            _short_calls[thread] = now


def give_way() -> None:
    """Between two steps of work that may be long."""
    if (now := monotonic()) - _work.looked_at < _RUN_SECONDS:
        return
    if threading.get_ident() in _short_calls:
        _work.looked_at, _work.cpu = now, _work.cpu or thread_time()
        if thread_time() - _work.cpu > _SHORT_CPU_SECONDS:
            end_call()
    else:
        _await_short_calls()


def yield_after(size: int) -> None:
    """After a step over `size` bytes, during which no other thread may have run."""
    if size > _LARGE_BYTES:
        end_call()
        sleep(size / _PAUSED_BYTES_PER_SECOND)  # in which the event loop starts the calls that have arrived
        _await_short_calls()


def yielding(value: S) -> S:
    """The text or bytes that a step has just made."""
    yield_after(len(value))
    return value


def _await_short_calls() -> None:
    """Only those that are under way, so that a stream of them cannot keep this work from its next step."""
    calls, now, cpu = _short_calls.copy().items(), monotonic(), thread_time()
    until = now + min(now - _work.looked_at, cpu - _work.cpu) * _PAUSE_PER_SECOND_RUN
    while now < until and any(now - at < _SHORT_SECONDS and _short_calls.get(thread) == at for thread, at in calls):
        sleep(_POLL_SECONDS)
        now = monotonic()
    _work.looked_at, _work.cpu = now, cpu
