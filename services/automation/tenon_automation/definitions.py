"""Items as the registry gives them, cached by the ledger's position and never by time."""

from collections.abc import Callable
from typing import Any, TypeVar

import grpc

from tenon.metadata.v1.ledger_pb2 import HeadRequest, Position
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon.registry.v1.registry_pb2 import GetObjectRequest, ListItemsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_model.caching import MEGABYTE, SizedCache
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.layout import Layout

T = TypeVar("T")


class Definitions:
    """The environment at one position. Its first use of anything calls the registry, so do that in no transaction."""

    def __init__(self, registry: RegistryServiceStub, position: Position) -> None:
        self.position, self._registry = position, registry
        self._derived: dict[Callable[[Definitions], Any], Any] = {}
        self._names: SizedCache[str, str] = SizedCache(MEGABYTE, lambda stored, name: len(stored) + len(name))
        self._renames: SizedCache[str, dict[str, str]] = SizedCache(
            MEGABYTE, lambda name, renamed: len(name) + 200 * (1 + len(renamed))
        )
        self._layouts: SizedCache[str, Layout | None] = SizedCache(
            8 * MEGABYTE, lambda name, layout: len(name) + (400 * len(layout.columns) if layout else 0)
        )

    def items(self, type_name: str) -> list[Document]:
        """Fetches the live items, without those of disabled packages. One that is switched off has `_disabled`."""
        answer = self._registry.ListItems(ListItemsRequest(at=self.position, type=type_name))
        found: list[Document] = jsontext.load(answer.items.text)
        return found

    def derived(self, derive: Callable[["Definitions"], T]) -> T:
        """What a module-level function makes of these definitions, worked out once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        value: T = self._derived[derive]
        return value

    def layout(self, object_name: str) -> Layout | None:
        """By its present name or a former one. None if there is no such object, or it has no table."""
        return self._layouts.get(object_name, lambda: self._fetch_layout(object_name))

    def present_name(self, object_name: str) -> str:
        """For a name that was stored: that of the object which has it, or else was renamed from it."""
        return self._names.get(object_name, lambda: self._fetch_name(object_name))

    def renamed_fields(self, object_name: str) -> dict[str, str]:
        """The present name for each one in a field's `renamedFrom` that no field has."""
        return self._renames.get(object_name, lambda: self._fetch_renames(object_name))

    def _fetch_name(self, object_name: str) -> str:
        return str(self._fetch_object(object_name).get("name", object_name))

    def _fetch_renames(self, object_name: str) -> dict[str, str]:
        fields = self._fetch_object(object_name).get("fields") or {}
        stated = {name: field.get("renamedFrom") for name, field in fields.items()}
        return {
            former: name
            for name, given in stated.items()
            for former in (given if isinstance(given, list) else [given])
            if isinstance(former, str) and former not in fields
        }

    def _fetch_object(self, object_name: str) -> Document:
        request = GetObjectRequest(at=self.position, object=object_name, follow_renames=True)
        try:
            document: Document = jsontext.load(self._registry.GetObject(request).effective.text or "{}")
        except TenonError as error:
            if error.reason is not Reason.OBJECT_NOT_FOUND:
                raise
            return {}
        return document

    def _fetch_layout(self, object_name: str) -> Layout | None:
        request = GetObjectRequest(at=self.position, object=object_name, follow_renames=True)
        try:
            text = self._registry.GetObject(request).layout.text
        except TenonError as error:
            if error.reason is not Reason.OBJECT_NOT_FOUND:
                raise
            return None
        return Layout.load(text) if text else None


class DefinitionSource:
    """Gives the definitions at the ledger's head."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._ledger, self._registry = LedgerServiceStub(channel), RegistryServiceStub(channel)
        self._latest = Definitions(self._registry, Position())
        self.listeners: list[Callable[[], None]] = []
        """Are told when the head is found to have moved. The event follower looks every few seconds."""

    def current(self) -> Definitions:
        return self.at(self._ledger.Head(HeadRequest()))

    def at(self, head: Position) -> Definitions:
        """For a caller that has just been told the head."""
        if (latest := self._latest).position != head:
            self._latest = latest = Definitions(self._registry, head)
            for listener in self.listeners:
                listener()
        return latest
