"""The deadline of the call that this thread is serving. Calls that it makes in turn inherit it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tenon_model.admission import context, interpreter
from tenon_model.errors import Reason, TenonError

current = context.deadline
"""On the monotonic clock."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Brings the deadline forward for the block."""
    previous = current.set(min(current.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        current.reset(previous)


@contextmanager
def afresh(seconds: float) -> Iterator[None]:
    """Gives the block a deadline of its own, which holds even if the call's has passed or its client has gone."""
    with context.setting(current, time.monotonic() + seconds), context.setting(context.wanted, lambda: True):
        yield


def remaining(at_most: float = math.inf) -> float:
    """The seconds left. If there are none, or the client has gone, the call ends here. Long work pauses here too."""
    interpreter.give_way()
    seconds = min(context.effective_deadline() - time.monotonic(), at_most)
    if seconds <= 0:
        raise TenonError(Reason.SERVICE_UNAVAILABLE, "The call ran past its deadline.")
    return seconds
