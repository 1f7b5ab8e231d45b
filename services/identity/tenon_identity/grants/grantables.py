"""What there is to grant: the stock sets and positions, and the live items that the registry knows."""

from collections.abc import Collection

import msgspec

from tenon.registry.v1.registry_pb2 import GetItemRequest, ListItemsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.permissions import STOCK_POSITIONS, STOCK_SETS


class GrantableKind(msgspec.Struct, frozen=True, eq=False):
    """Permission sets, or positions."""

    item_type: str
    noun: str
    stock: Collection[str]


SET = GrantableKind("permission", "permission set", STOCK_SETS)
POSITION = GrantableKind("position", "position", STOCK_POSITIONS)


class Grantables:
    """The permission sets and positions that one request may grant. It asks the registry once about each name."""

    def __init__(self, registry: RegistryServiceStub) -> None:
        self._registry = registry
        self._known: dict[tuple[str, str], str | None] = {}

    def incarnation(self, kind: GrantableKind, name: str) -> str | None:
        """Empty for a stock name, and None where nothing has the name."""
        key = kind.item_type, name
        if key not in self._known:
            self._known[key] = "" if name in kind.stock else self._ask(kind, name)
        return self._known[key]

    def require(self, kind: GrantableKind, name: str, field: str) -> str:
        incarnation = self.incarnation(kind, name)
        if incarnation is None:
            message = f"No {kind.noun} is named {quoted(name)}. `GET /meta/{kind.item_type}` lists them."
            raise invalid(field, "reference_not_found" if name else "required", message)
        return incarnation

    def labels(self, kind: GrantableKind) -> dict[str, str]:
        """Of everything of a kind, by name."""
        live = jsontext.load(self._registry.ListItems(ListItemsRequest(type=kind.item_type)).items.text)
        stock = STOCK_SETS.values() if kind is SET else ({"name": name} for name in kind.stock)
        return {item["name"]: item.get("label") or item["name"] for item in (*live, *stock)}

    def _ask(self, kind: GrantableKind, name: str) -> str | None:
        try:
            return self._registry.GetItem(GetItemRequest(type=kind.item_type, name=name)).incarnation
        except TenonError as error:
            if error.reason is Reason.RESOURCE_NOT_FOUND:
                return None
            raise


def invalid(field: str, code: str, message: str) -> TenonError:
    """A refusal in the shape that a record's has."""
    fields = [{"field": field, "code": code, "message": message}]
    return TenonError(Reason.VALIDATION_FAILED, f"{field}: {message}", fields=fields)
