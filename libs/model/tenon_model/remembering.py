"""Remembers what was worked out from a document's text, which may be of any size."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

T = TypeVar("T")

_CHARACTERS = 1_000_000


def remembered(work_out: Callable[[str], T]) -> Callable[[str], T]:
    """Starts afresh once its texts hold a million characters. Threads that race only work something out twice."""
    known: dict[str, T] = {}
    size = 0

    @wraps(work_out)
    def recall(text: str) -> T:
        nonlocal known, size
        if (result := known.get(text)) is None:
            if size > _CHARACTERS:
                known, size = {}, 0
            result = known[text] = work_out(text)
            size += len(text)
        return result

    return recall
