"""RegistryService."""

from collections.abc import Iterator, Sequence

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1 import ledger_pb2
from tenon.registry.v1 import registry_pb2 as pb
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.reference_sites.walk import dig
from tenon_model.items.types import item_type
from tenon_model.keys import layout_key, named_package, unknown_package
from tenon_model.objects.management import closed_writes
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_registry import platform, serving
from tenon_registry.checks.verdict import judge
from tenon_registry.diagnosis import diagnose
from tenon_registry.entries import key_of, read_entry
from tenon_registry.field_visibility import FieldVisibility
from tenon_registry.follower import Follower
from tenon_registry.grant_checks import check_grants
from tenon_registry.hooks import hooks_on
from tenon_registry.index import Changes, EffectiveObject, Index
from tenon_registry.rights import enforced_text, resolve_grants
from tenon_registry.sharing import rules_on
from tenon_rpc.call import Call


class RegistryServicer:
    """The handlers of RegistryService."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower

    def get_object_owner(self, request: pb.GetObjectOwnerRequest, call: Call) -> pb.GetObjectOwnerResponse:
        with self._follower.reading(request.at) as (index, _):
            owner = _effective(index, request.object).entry.key.package_id
            extenders = sorted(package_id for package_id, _ in index.extensions(request.object))
            return pb.GetObjectOwnerResponse(package_id=owner, managed=index.is_managed(owner), extended_by=extenders)

    def get_package_closure(self, request: pb.GetPackageClosureRequest, call: Call) -> pb.GetPackageClosureResponse:
        with self._follower.reading(request.at) as (index, _):
            if index.package(request.package_id) is None:
                raise unknown_package(request.package_id)
            return pb.GetPackageClosureResponse(package_ids=sorted(index.closure(request.package_id)))

    def get_object(self, request: pb.GetObjectRequest, call: Call) -> pb.GetObjectResponse:
        with self._follower.reading(request.at) as (index, _):
            if request.object in PLATFORM_OBJECTS:
                return pb.GetObjectResponse(referring_objects=platform.parents_of(index, request.object))
            name = index.present_name(request.object) if request.follow_renames else request.object
            effective, layout = _effective(index, name), index.entry(layout_key(name))
            return pb.GetObjectResponse(
                effective=Json(text=effective.text),
                layout=Json(text=layout.text) if layout and not layout.fault else None,
                package_disabled=index.is_disabled(effective.entry.key.package_id),
                referring_objects=index.referring_objects(name),
                sharing_rules=[Json(text=text) for text in rules_on(index, name)],
                hooks=[
                    pb.ObjectHook(package_id=entry.key.package_id, document=Json(text=entry.text))
                    for entry in hooks_on(index, name)
                ],
            )

    def get_item(self, request: pb.GetItemRequest, call: Call) -> pb.ServedItem:
        assumed = _changes(request.assuming)
        with self._follower.reading(request.at) as (index, _):
            index = _assuming(index, assumed)
            reader = _reader(index, request)
            return serving.get_item(
                index, item_type(request.type).name, request.name, named_package(request.package_id), reader
            )

    @memory.metered
    def list_items(self, request: pb.ListItemsRequest, call: Call) -> pb.ListItemsResponse:
        assumed = _changes(request.assuming)
        with self._follower.reading(request.at) as (index, _):
            index = _assuming(index, assumed)
            reader = _reader(index, request)
            text = serving.list_items(index, item_type(request.type).name, named_package(request.package_id), reader)
        return pb.ListItemsResponse(items=Json(text=text))

    def list_references(self, request: pb.ListReferencesRequest, call: Call) -> pb.ListReferencesResponse:
        with self._follower.reading(request.at) as (index, _):
            reader = _reader(index, request)
            found = serving.list_references(index, request.type, request.name, request.field or None, reader)
        return pb.ListReferencesResponse(references=found)

    def get_rights(self, request: pb.GetRightsRequest, call: Call) -> pb.Rights:
        with self._follower.reading(request.at) as (index, _):
            effective = resolve_grants(index, request.grants)
            documents = [
                Json(text=enforced_text(index, entry)) for entry in effective.binding if request.with_documents
            ]
            closed = list(_closed_objects(index)) if request.with_closed_objects else []
        return pb.Rights(
            capabilities=effective.capabilities,
            permission_sets=[entry.key.name for entry in effective.sets],
            positions=effective.positions,
            documents=documents,
            closed_objects=closed,
            delegated_sets=effective.delegated,
        )

    def check_grants(self, request: pb.CheckGrantsRequest, call: Call) -> pb.CheckGrantsResponse:
        with self._follower.reading(request.at) as (index, _):
            return pb.CheckGrantsResponse(verdicts=check_grants(index, request))

    def check(self, request: pb.CheckRequest, call: Call) -> pb.CheckResponse:
        if request.on_empty:
            return judge(Index(), _changes(request.changes, inspect=True), {}, request.installing)
        with self._follower.holding(request.at) as (index, position):
            if request.at.epoch and position.revision != request.at.revision:
                message = f"The registry is at revision {position.revision}, not {request.at.revision}. Call again."
                raise TenonError(Reason.METADATA_CONFLICT, message)
            live = self._follower.read_proposed([change for change in request.changes if not change.draft])
            drafts = {key_of(change): read_entry(change, inspect=True) for change in request.changes if change.draft}
            return judge(index, live, drafts, request.installing)

    def diagnose(self, request: pb.DiagnoseRequest, call: Call) -> pb.DiagnoseResponse:
        with self._follower.holding(request.at) as (index, position):
            response = diagnose(index)
            response.position.CopyFrom(position)
            if request.rebuild:
                response.differences.extend(self._follower.differences())
        return response


def _assuming(index: Index, assumed: Changes) -> Index:
    if assumed:
        index = index.fork()
        index.apply(assumed)
    return index


def _reader(
    index: Index, request: pb.GetItemRequest | pb.ListItemsRequest | pb.ListReferencesRequest
) -> FieldVisibility:
    return FieldVisibility(
        index, request.reader if request.HasField("reader") else None, public_form=request.public_form
    )


def _closed_objects(index: Index) -> Iterator[pb.ClosedObject]:
    for entry in index.of_type("object"):
        if not entry.fault and (operations := closed_writes(entry.document)):
            private = dig(entry.document, "access", "default") == "private"
            yield pb.ClosedObject(name=entry.key.name, operations=sorted(operations), private=private)


def _changes(messages: Sequence[ledger_pb2.Entry], *, inspect: bool = False) -> Changes:
    if not messages:  # as in most reads
        return {}
    return {key_of(each): read_entry(each, inspect=inspect) if each.HasField("body") else None for each in messages}


def _effective(index: Index, name: str) -> EffectiveObject:
    if effective := index.effective(name):
        return effective
    raise TenonError(Reason.OBJECT_NOT_FOUND, f"There is no object {quoted(name)}.", object=name)
