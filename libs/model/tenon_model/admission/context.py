"""What every pool knows of the call that this thread or task is serving."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tenon_model.admission.requesters import SYSTEM, Requester

T = TypeVar("T")

requester: ContextVar[Requester] = ContextVar("requester", default=SYSTEM)
deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
"""On the monotonic clock."""
wanted: ContextVar[Callable[[], bool]] = ContextVar("wanted", default=lambda: True)
"""Whether the client still waits for the answer. The server that took the call sets it. It must be quick."""


def effective_deadline() -> float:
    """That of a call whose client has gone is long past."""
    return deadline.get() if wanted.get()() else 0.0


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    previous = variable.set(value)
    try:
        yield
    finally:
        variable.reset(previous)
