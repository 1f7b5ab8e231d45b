"""The reads of ItemService. The registry serves the items; the ledger says at which revision, and has the drafts."""

from tenon.metadata.v1 import items_pb2 as pb
from tenon.metadata.v1 import ledger_pb2
from tenon.registry.v1 import registry_pb2
from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.authoring import assuming_draft
from tenon_metadata.commands.drafts import existing_draft
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.entries import Content, to_message
from tenon_metadata.ledger.head import current_position, position_in
from tenon_metadata.ledger.past import as_it_was
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.servicers import console
from tenon_metadata.servicers.parameters import choice
from tenon_model import jsontext
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError
from tenon_model.items.masking import MASKED_TYPES, Maskable
from tenon_model.items.types import ITEM_TYPES, item_type
from tenon_model.keys import Key, named_package, package_parameter
from tenon_model.objects.sorting import sortability
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text, to_json, to_timestamp

_AUTHORS = ("manage_metadata", "studio.access", "setup.access")
_Question = registry_pb2.GetItemRequest | registry_pb2.ListItemsRequest | registry_pb2.ListReferencesRequest


class ItemReads:
    """The handlers of ItemService that only read."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def list_types(self, request: pb.ListTypesRequest, call: Call) -> pb.ListTypesResponse:
        entries = [
            pb.ItemType(
                type=kind.name,
                label=kind.label,
                supports_overlay=kind.overlayable,
                allow_org_override=kind.overlayable,
                allow_runtime_create=kind.creatable,
                supports_versioning=kind.name != "field",
                load_order=kind.load_order,
            )
            for kind in ITEM_TYPES.values()
        ]
        return pb.ListTypesResponse(types=ITEM_TYPES, entries=entries)

    @memory.metered
    def list_items(self, request: pb.ListItemsRequest, call: Call) -> pb.ListItemsResponse:
        type_name = item_type(request.type).name
        asked = registry_pb2.ListItemsRequest(type=type_name, package_id=request.package_id)
        if choice("preview", request.preview, "", "draft") and call.holds_any(_AUTHORS):
            with self._environment.ledger() as ledger:
                asked.at.CopyFrom(position_in(ledger.tx))
                for draft in ledger.drafts(named_package(request.package_id)):
                    if draft.key.type == type_name:
                        asked.assuming.extend(assuming_draft(ledger, draft.key, draft.content))
        self._complete(asked, call)
        items = self._environment.registry.ListItems(asked).items
        if call.from_cookie and not request.package_id:
            if type_name == "object":
                items = console.listed_objects(items, self.list_items(pb.ListItemsRequest(type="action"), call).items)
            elif type_name == "app":
                bundles = self.list_items(pb.ListItemsRequest(type="translation"), call).items
                items = console.listed_apps(
                    items, bundles, request.accept_language, is_administrator=call.holds_any(_AUTHORS)
                )
        return pb.ListItemsResponse(type=type_name, items=items)

    def get_item(self, request: pb.GetItemRequest, call: Call) -> pb.GetItemResponse:
        address = Address.of(request.type, request.name, request.package_id)
        asked = registry_pb2.GetItemRequest(type=address.kind.name, name=request.name, package_id=request.package_id)
        only_draft = choice("state", request.state, "active", "draft") == "draft"
        wants_draft = choice("preview", request.preview, "", "draft") or only_draft
        if request.HasField("revision"):
            if wants_draft:
                raise TenonError(
                    Reason.INVALID_REQUEST, "A draft has no past. Leave out `revision`, or ask for the live item."
                )
            if not call.holds_any(_AUTHORS):
                raise TenonError(Reason.FORBIDDEN, f"Reading the past needs the capability {' or '.join(_AUTHORS)}.")
            return self._past(asked, request.revision, call)
        if wants_draft and call.holds_any(_AUTHORS):
            with self._environment.ledger() as ledger:
                asked.at.CopyFrom(position_in(ledger.tx))
                draft = existing_draft(ledger, address) if only_draft else ledger.draft(address.new_draft_key(ledger))
                if draft:
                    asked.package_id = package_parameter(draft.key.package_id)
                    asked.assuming.extend(assuming_draft(ledger, draft.key, draft.content))
        found = self._served(asked, call)
        if only_draft and call.from_cookie:
            found.item.CopyFrom(console.for_editing(found.item))
        return found

    def get_published_item(self, request: pb.GetPublishedItemRequest, call: Call) -> pb.GetPublishedItemResponse:
        found = self.get_item(
            pb.GetItemRequest(type=request.type, name=request.name, package_id=request.package_id), call
        )
        return pb.GetPublishedItemResponse(item=found.item)

    def get_layers(self, request: pb.GetLayersRequest, call: Call) -> pb.GetLayersResponse:
        """The registry is asked again if a commit changed the item before the ledger gave its layers."""
        type_name = Address.of(request.type, request.name).kind.name
        while True:
            asked = registry_pb2.GetItemRequest(type=type_name, name=request.name, package_id=request.package_id)
            found = self._served(asked, call)
            key = Key(type_name, request.name, found.standing.package_id)
            with self._environment.ledger() as ledger:
                if not ledger.history.events_of(key, after=asked.at.revision, limit=1):
                    layers = _layers(ledger, key)
                    break
        code, overlay = (json_text(_layer_text(type_name, content, call)) for content in layers)
        served = jsontext.load(found.item.text)
        if served.get("_masked") and type_name in MASKED_TYPES:  # the stored form has the hidden fields
            code, overlay = (found.item if layer else None for layer in (code, overlay))
        return pb.GetLayersResponse(
            type=found.type,
            name=found.name,
            code=code,
            overlay=overlay,
            overlay_scope="env" if overlay else None,
            effective=console.for_editing(found.item) if call.from_cookie else found.item,
            provenance=served.get("_provenance"),
            diagnostics=to_json(served.get("_diagnostics", {"valid": True})),
            standing=found.standing,
        )

    def list_references(self, request: pb.ListReferencesRequest, call: Call) -> pb.ListReferencesResponse:
        type_name = Address.of(request.type, request.name).kind.name
        asked = registry_pb2.ListReferencesRequest(type=type_name, name=request.name)
        if type_name == "field":
            # The field must be there for this caller.
            self.get_item(pb.GetItemRequest(type=type_name, name=request.name), call)
            asked.type, (asked.name, _, asked.field) = "object", request.name.partition(".")
        self._complete(asked, call)
        return pb.ListReferencesResponse(references=self._environment.registry.ListReferences(asked).references)

    def list_drafts(self, request: pb.ListDraftsRequest, call: Call) -> pb.ListDraftsResponse:
        type_name, package_id = request.type and item_type(request.type).name, named_package(request.package_id)
        with self._environment.ledger() as ledger:
            ledger.record(package_id or "")
            drafts = [draft for draft in ledger.drafts(package_id) if type_name in ("", draft.key.type)]
        return pb.ListDraftsResponse(
            drafts=[
                pb.Draft(
                    type=draft.key.type,
                    name=draft.key.name,
                    package_id=draft.key.package_id or None,
                    version=draft.content.checksum,
                    updated_at=to_timestamp(draft.updated_at),
                    updated_by=draft.updated_by,
                )
                for draft in drafts
            ]
        )

    def _served(self, asked: registry_pb2.GetItemRequest, call: Call) -> pb.GetItemResponse:
        self._complete(asked, call)
        served = self._environment.registry.GetItem(asked)
        return pb.GetItemResponse(
            type=asked.type,
            name=asked.name,
            item=served.item,
            version=served.checksum,
            etag=served.etag,
            sortability=json_text(sortability(served.item.text)) if asked.type == "object" else None,
            standing=served.standing,
        )

    def _past(self, asked: registry_pb2.GetItemRequest, revision: int, call: Call) -> pb.GetItemResponse:
        """The registry may be ahead of the position asked for. It is asked again if that changed more of the item."""
        outcome: pb.GetItemResponse | TenonError | None = None
        while True:
            with self._environment.ledger() as ledger:
                head = position_in(ledger.tx)
                if outcome is not None and head == asked.at:
                    break
                undoing = _undoing(ledger, asked, revision, head.revision)
            if outcome is not None and undoing == list(asked.assuming):
                break
            asked.at.CopyFrom(head)
            del asked.assuming[:]
            asked.assuming.extend(undoing)
            try:
                outcome = self._served(asked, call)
            except TenonError as error:
                outcome = error
        if isinstance(outcome, TenonError):
            raise outcome
        return outcome

    def _complete(self, asked: _Question, call: Call) -> None:
        if not asked.HasField("at"):
            asked.at.CopyFrom(current_position(self._environment.database))
        asked.public_form = not call.may_write_environment
        if asked.public_form and not call.holds_any(_AUTHORS):
            asked.reader.CopyFrom(call.caller.grants)
            asked.reader.SetInParent()


def _layers(ledger: Ledger, key: Key) -> tuple[Content | None, Content | None]:
    """What a package shipped, and what was written here. A field or a stock permission set has neither."""
    if (entry := ledger.entry(key)) is None:
        return None, None
    record = ledger.record(key.package_id)
    return (entry.base, entry.overlay) if record and record.managed else (None, entry.base)


def _layer_text(type_name: str, content: Content | None, call: Call) -> str | None:
    if content is None:
        return None
    return content.text if call.may_write_environment else Maskable(type_name, content.text).public.text


def _undoing(ledger: Ledger, asked: registry_pb2.GetItemRequest, revision: int, head: int) -> list[ledger_pb2.Entry]:
    """The changes that take an item, and all that shapes it, back to `revision`."""
    if not 0 <= revision <= head:
        raise TenonError(Reason.INVALID_REQUEST, f"`revision` must be from 0 to {head}, the latest.")
    return [to_message(*each) for each in as_it_was(ledger.history, asked.type, asked.name, revision).items()]
