"""The objects and datasets that are live at one position."""

from collections.abc import Callable
from typing import Any, TypeVar

from tenon.registry.v1.registry_pb2 import ListItemsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_model.caching import MEGABYTE, SizedCache
from tenon_model.jsontext import Document
from tenon_records.schema.snapshots import SchemaSnapshot

_BYTES_PER_CHARACTER = 8


T = TypeVar("T")


class PositionCache:
    """What is worked out from the registry's answers, kept until the ledger moves."""

    def __init__(self) -> None:
        self._kept: SizedCache[tuple[bytes, str], tuple[Any, int]] = SizedCache(
            32 * MEGABYTE, lambda _, entry: _BYTES_PER_CHARACTER * entry[1]
        )

    def get(self, schema: SchemaSnapshot, key: str, fetch: Callable[[], tuple[T, int]]) -> T:
        """`fetch` gives the value, and the length of the text that it holds."""
        value: T = self._kept.get((schema.position.SerializeToString(), key), fetch)[0]
        return value


class Listings:
    """Lists items."""

    def __init__(self, registry: RegistryServiceStub) -> None:
        self._registry = registry
        self._fetched = PositionCache()

    def objects(self, schema: SchemaSnapshot) -> dict[str, bool]:
        """By name, whether each takes part in a search across objects."""

        def fetch() -> tuple[dict[str, bool], int]:
            listed = {each["name"]: _is_searchable(each) for each in jsontext.load(self._text(schema, "object"))}
            return listed, sum(map(len, listed))

        return self._fetched.get(schema, "object", fetch)

    def datasets(self, schema: SchemaSnapshot) -> list[Document]:
        """Whole, so that no caller's query lacks a filter that they may not see."""

        def fetch() -> tuple[list[Document], int]:
            return jsontext.load(text := self._text(schema, "dataset")), len(text)

        return self._fetched.get(schema, "dataset", fetch)

    def _text(self, schema: SchemaSnapshot, type_name: str) -> str:
        return self._registry.ListItems(ListItemsRequest(at=schema.position, type=type_name)).items.text


def _is_searchable(body: Document) -> bool:
    enable = body.get("enable")
    switch = enable.get("searchable") if isinstance(enable, dict) else None
    return (switch is None or switch is True) and not body["name"].startswith("sys_")
