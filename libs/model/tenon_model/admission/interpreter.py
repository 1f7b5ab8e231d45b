"""Shares the interpreter's lock while a large value is copied, parsed or encoded.

Each such step is one call of C, during which no other thread runs. A short call gives the lock up a dozen times, for
its socket and its database, and would wait for another of these steps each time.
"""

import time
from collections.abc import Callable, Sized
from typing import TypeVar

S = TypeVar("S", bound=Sized)

_LARGE_BYTES = 2 * 1024 * 1024
_PAUSED_BYTES_PER_SECOND = 5e9

before_a_wait: list[Callable[[], None]] = []
"""Told by `expect_a_wait`."""


def expect_a_wait() -> None:
    """This thread is about to wait for the disk. If it has the event loop, another takes that over."""
    for listener in before_a_wait:
        listener()


def yield_after(size: int) -> None:
    """After a step over `size` bytes, pauses for long enough that the short calls which waited can finish."""
    if size > _LARGE_BYTES:
        time.sleep(size / _PAUSED_BYTES_PER_SECOND)


def yielding(value: S) -> S:
    """The text or bytes that a step has just made."""
    yield_after(len(value))
    return value
