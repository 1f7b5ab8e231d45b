"""The declared actions, as the registry gives them at one position."""

import msgspec

from tenon.registry.v1.registry_pb2 import GetObjectRequest, ListItemsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.actions import GLOBAL, Action, item_names, kind_of, object_of
from tenon_model.jsontext import Document
from tenon_model.shapes import read
from tenon_records.schema.listings import PositionCache
from tenon_records.schema.snapshots import ResolvedObject, SchemaSnapshot


class DeclaredAction(msgspec.Struct, frozen=True):
    """An action at the address by which it was asked for."""

    object: str
    name: str
    document: Document
    enabled: bool

    def __str__(self) -> str:
        return f"The action {quoted(self.name)}"

    @property
    def kind(self) -> str | None:
        return kind_of(self.document)

    def definition(self) -> Action:
        """A stored action that today's rules refuse does not run: its restrictions could not be read."""
        restrictions = {"name": self.name, "requiredPermissions": self.document.get("requiredPermissions")}
        action, _ = read(Action, self.document if self.kind else restrictions)  # the rest is the client's to read
        if action is None:
            message = f"{self} is not valid, so it does not run. An administrator sees why with `tenon check`."
            raise TenonError(Reason.INVALID_METADATA, message, issues=[])
        return action


class ActionCatalog:
    """Finds actions."""

    def __init__(self, registry: RegistryServiceStub) -> None:
        self._registry = registry
        self._fetched = PositionCache()

    def find(self, schema: SchemaSnapshot, object_name: str, name: str) -> DeclaredAction:
        """One inside the object comes first, then an item for the object, then an item for no object."""
        object_name = object_name or GLOBAL
        inner = self._inner(schema, object_name).get(name)
        items = self._items(schema, str((inner or {}).get("objectName") or object_name), name)
        if not (inner or items):
            items = self._items(schema, GLOBAL, name)
        if not (inner or items):
            where = "without an object" if object_name == GLOBAL else f"on {quoted(object_name)}"
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no action {quoted(name)} {where}.")
        if not inner and len(items) > 1:
            message = f"Several packages declare the action {quoted(name)} there. Rename or remove all but one."
            raise TenonError(Reason.RESOURCE_CONFLICT, message)
        return DeclaredAction(object_name, name, inner or items[0], not any(item.get("_disabled") for item in items))

    def _items(self, schema: SchemaSnapshot, object_name: str, name: str) -> list[Document]:
        def fetch() -> tuple[dict[tuple[str, str], list[Document]], int]:
            text = self._registry.ListItems(ListItemsRequest(at=schema.position, type="action")).items.text
            by_address: dict[tuple[str, str], list[Document]] = {}
            for item in jsontext.load(text):
                by_address.setdefault((object_of(item), item["name"]), []).append(item)
            return by_address, len(text)

        listed = self._fetched.get(schema, GLOBAL, fetch)
        return next(filter(None, (listed.get((object_name, each)) for each in item_names(object_name, name))), [])

    def _inner(self, schema: SchemaSnapshot, object_name: str) -> dict[str, Document]:
        def fetch() -> tuple[dict[str, Document], int]:
            text = self._registry.GetObject(GetObjectRequest(at=schema.position, object=object_name)).effective.text
            actions = jsontext.load(text).get("actions")
            listed = [each for each in actions if isinstance(each, dict)] if isinstance(actions, list) else []
            return {str(each.get("name")): each for each in reversed(listed)}, len(jsontext.dump(listed))

        if object_name == GLOBAL or not isinstance(schema.find(object_name), ResolvedObject):
            return {}
        return self._fetched.get(schema, object_name, fetch)
