"""Limits on how often something is called. The workers of one command count together, and each replica by itself."""

import math
from collections.abc import Hashable

from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_rpc.workers import Region, Workers

_WAYS = 16
"""The places that a key may have. When all are taken, the bucket that is soonest full again gives way."""


class RateLimiter:
    """A token bucket for each key. It keeps only the instant at which each is full again."""

    def __init__(self, workers: Workers, region: Region) -> None:
        self._workers, memory = workers, workers.memory(region)
        half = len(memory) // 2
        self._keys, self._full_at = memory[:half].cast("q"), memory[half:].cast("d")

    def take(self, key: Hashable, count: int, window_ms: int, what: str, *, spends: bool = True) -> None:
        """Raises TOO_MANY_REQUESTS if the bucket is empty."""
        digest = self._workers.digest(repr(key))
        first = digest % (len(self._keys) // _WAYS) * _WAYS
        places = range(first, first + _WAYS)
        with self._workers.locked():
            now, place = clock.now(), next((each for each in places if self._keys[each] == digest), None)
            owed = (0 if place is None else max(self._full_at[place] - now, 0)) + window_ms / count
            if (early := round(owed - window_ms)) > 0:
                seconds = math.ceil(early / 1000)
                message = f"The limit is {count:,} {what} in {window_ms / 1000:g} s. Try again in {seconds} s."
                raise TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=seconds)
            if spends:
                place = min(places, key=self._full_at.__getitem__) if place is None else place
                self._keys[place], self._full_at[place] = digest, now + owed
