"""Record ids: 16 characters that sort by the time at which they were made, and so give the default page order."""

import secrets
import string
import struct
import threading
import time

_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_ROUTE_WORDS = {".", "..", "query", "batch", "createMany", "updateMany", "deleteMany", "export"}
_HALF = len(_DIGITS) ** 8
_TICKS = 16
"""In a millisecond. A create takes longer than one, so the next has a higher id whichever worker makes it."""
_PLACES = [len(_DIGITS) ** power for power in reversed(range(16))]


class _Source:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = 0
        self._steps: list[int] = []
        """Drawn ahead. A thread that keeps giving the interpreter's lock up for an instant is never made to share."""

    def draw(self) -> int:
        """The tick, then a random part. Within one tick, ids still rise."""
        with self._lock:
            start = time.time_ns() * _TICKS // 1_000_000 * (_HALF // _TICKS)
            if start > self._last:
                self._last = start + secrets.randbelow(_HALF // _TICKS // 2)
            else:
                self._steps = self._steps or list(struct.unpack("<256I", secrets.token_bytes(1024)))
                self._last += 1 + self._steps.pop()
            return self._last


_SOURCE = _Source()


def new_record_id() -> str:
    number, base = _SOURCE.draw(), len(_DIGITS)
    return "".join([_DIGITS[number // place % base] for place in _PLACES])


def is_reachable(record_id: str) -> bool:
    """Whether a URL can name the record."""
    return "/" not in record_id and record_id not in _ROUTE_WORDS
