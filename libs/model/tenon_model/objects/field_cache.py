"""Keeps what was worked out from each field of an object's last version, since a change leaves most as they are."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from tenon_model import jsontext
from tenon_model.caching import MEGABYTE, SizedCache

V = TypeVar("V")


def field_key(*inputs: object) -> bytes:
    """Of all that the result depends on. Unlike ==, it tells 1 from true and minds the order of keys."""
    return jsontext.encode(inputs)


class FieldCache(Generic[V]):
    """By object, the results for its fields under their `field_key`. Each takes about `per_byte` for a key's byte."""

    def __init__(self, megabytes: int, *, per_byte: int) -> None:
        self._objects: SizedCache[str, Mapping[bytes, V]] = SizedCache(
            megabytes * MEGABYTE, lambda name, results: len(name) + per_byte * sum(map(len, results))
        )

    def last(self, object_name: str) -> Mapping[bytes, V]:
        return self._objects.peek(object_name) or {}

    def keep(self, object_name: str, results: Mapping[bytes, V]) -> None:
        self._objects.put(object_name, results)
