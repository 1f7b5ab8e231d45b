"""Single items: objects, views, flows, permission sets and the rest."""

import grpc

from tenon.metadata.v1 import items_pb2 as pb
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon_client.answers import Answer, plain, read
from tenon_client.documents import to_json
from tenon_client.writes import Options, Receipt, write, write_options
from tenon_model.jsontext import Document


class Item(Answer, frozen=True):
    """An item's document, with its version."""

    type: str
    name: str
    item: Document
    """Its keys that start with `_` are the server's, and a save ignores them."""
    version: str
    """For `if_match`."""


class Items:
    """The environment's metadata items. Without `package`, an item is that of the one package which holds the name."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = ItemServiceStub(channel)

    def all(self, type_name: str, *, package: str = "") -> list[Document]:
        found: list[Document] = plain(
            self._stub.ListItems(pb.ListItemsRequest(type=type_name, package_id=package)).items
        )
        return found

    def get(self, type_name: str, name: str, *, package: str = "", revision: int | None = None) -> Item:
        request = pb.GetItemRequest(type=type_name, name=name, package_id=package, revision=revision)
        return read(Item, self._stub.GetItem(request))

    def save(
        self,
        type_name: str,
        name: str,
        item: Document,
        options: Options | None = None,
        *,
        package: str = "",
        if_match: str = "",
    ) -> Receipt:
        request = pb.SaveItemRequest(
            type=type_name,
            name=name,
            package_id=package,
            item=to_json(item),
            if_match=if_match,
            options=write_options(options),
        )
        return write(self._stub.SaveItem, request, options)

    def delete(self, type_name: str, name: str, options: Options | None = None, *, package: str = "") -> Receipt:
        request = pb.DeleteItemRequest(type=type_name, name=name, package_id=package, options=write_options(options))
        return write(self._stub.DeleteItem, request, options)
