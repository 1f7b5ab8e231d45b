"""The index's one data structure: a two-level map that can be forked in constant time."""

from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Buckets(Generic[K, V]):
    """A fork reads through to its parent and keeps its own writes, until `merge` hands them down."""

    def __init__(self, parent: "Buckets[K, V] | None" = None) -> None:
        self._parent = parent
        self._own: dict[Hashable, dict[K, V | None]] = {}  # in a fork, None hides the parent's value

    def get(self, bucket: Hashable, key: K) -> V | None:
        own = self._own.get(bucket)
        if own is not None and key in own:
            return own[key]
        return self._parent.get(bucket, key) if self._parent else None

    def values(self, bucket: Hashable) -> list[V]:
        contents = self._own.get(bucket, {})
        if self._parent:
            contents = self._parent._own.get(bucket, {}) | contents
        return [value for value in contents.values() if value is not None]

    def set(self, bucket: Hashable, key: K, value: V | None) -> None:
        """None removes the key."""
        if value is not None or self._parent:
            self._own.setdefault(bucket, {})[key] = value
        elif contents := self._own.get(bucket):
            contents.pop(key, None)
            if not contents:
                del self._own[bucket]

    def merge(self) -> None:
        assert self._parent is not None
        for bucket, contents in self._own.items():
            for key, value in contents.items():
                self._parent.set(bucket, key, value)

    def differences(self, other: "Buckets[K, V]") -> frozenset[K]:
        """The keys whose values differ in any bucket. Neither map may be a fork."""
        pairs = ((self._own.get(name, {}), other._own.get(name, {})) for name in self._own.keys() | other._own.keys())
        return frozenset(key for mine, theirs in pairs for key in mine | theirs if mine.get(key) != theirs.get(key))
