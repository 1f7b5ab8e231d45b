"""The one cache for whatever is worked out from users' documents and callers, which may be of any size and number."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from operator import itemgetter
from typing import Final, Generic, TypeVar, TypeVarTuple

from cachetools import LRUCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Arguments = TypeVarTuple("Arguments")

MEGABYTE: Final = 1024 * 1024
_ENTRY_BYTES = 400


class SizedCache(Generic[K, V]):
    """A thread-safe cache that drops the least recently used entries to stay within a number of bytes.

    `size_of` estimates what an entry keeps alive. One that is larger than the whole cache is kept alone.
    """

    def __init__(self, max_bytes: int, size_of: Callable[[K, V], int]) -> None:
        self._max_bytes, self._size_of = max_bytes, size_of
        self._entries: LRUCache[K, tuple[V, int]] = LRUCache(max_bytes, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: K, compute: Callable[[], V]) -> V:
        """Computes without the lock, so threads that race work the value out twice. An exception is not kept."""
        with self._lock:
            try:
                return self._entries[key][0]
            except KeyError:
                pass
        self.put(key, value := compute())
        return value

    def put(self, key: K, value: V) -> None:
        size = min(_ENTRY_BYTES + self._size_of(key, value), self._max_bytes)
        with self._lock:
            self._entries[key] = value, size

    def peek(self, key: K) -> V | None:
        """The value, if it is kept."""
        with self._lock:
            return entry[0] if (entry := self._entries.get(key)) else None


def cached(
    megabytes: int, *, per_character: int, per_entry: int = 0
) -> Callable[[Callable[[*Arguments], V]], Callable[[*Arguments], V]]:
    """For a function of texts, whose result takes about `per_entry` bytes and `per_character` for each of theirs."""

    def decorate(function: Callable[[*Arguments], V]) -> Callable[[*Arguments], V]:
        cache: SizedCache[Hashable, V] = SizedCache(
            megabytes * MEGABYTE, lambda key, _: per_entry + per_character * characters(key)
        )

        @wraps(function)
        def lookup(*arguments: *Arguments) -> V:
            return cache.get(arguments, lambda: function(*arguments))

        return lookup

    return decorate


def characters(key: object) -> int:
    """The length of all the texts in a key, through its tuples."""
    if isinstance(key, tuple):
        return sum(map(characters, key))
    return len(key) if isinstance(key, str | bytes) else 0
