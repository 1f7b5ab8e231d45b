"""What a job's step has in place of a call."""

from collections.abc import Iterator
from contextlib import contextmanager

from tenon_rpc import deadlines, restore_fence

_STEP_SECONDS = 15.0


@contextmanager
def as_a_call(seconds: float = _STEP_SECONDS) -> Iterator[None]:
    """The block has a deadline, and stays on one side of a restore."""
    outer = restore_fence.current.set({})
    try:
        with deadlines.within(seconds):
            yield
    finally:
        restore_fence.current.reset(outer)
