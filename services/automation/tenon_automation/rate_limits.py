"""Limits on how often something is called, counted in each process."""

import math
import threading
from collections.abc import Hashable

from cachetools import LRUCache

from tenon_model import clock
from tenon_model.errors import Reason, TenonError

_KEYS = 20_000


class RateLimiter:
    """A token bucket for each key. It keeps only the instant at which each is full again."""

    def __init__(self) -> None:
        self._full_at: LRUCache[Hashable, float] = LRUCache(_KEYS)
        self._lock = threading.Lock()

    def take(self, key: Hashable, count: int, window_ms: int, what: str, *, spends: bool = True) -> None:
        """Raises TOO_MANY_REQUESTS if the bucket is empty."""
        with self._lock:
            now = clock.now()
            owed = max(self._full_at.get(key, 0) - now, 0) + window_ms / count
            if (early := round(owed - window_ms)) > 0:
                seconds = math.ceil(early / 1000)
                message = f"The limit is {count:,} {what} in {window_ms / 1000:g} s. Try again in {seconds} s."
                raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)
            if spends:
                self._full_at[key] = now + owed
