"""Grants to users. Sets and positions differ only in their route and in the key that names them."""

import msgspec

from tenon.identity.v1 import grants_pb2 as pb
from tenon.identity.v1.data_pb2 import Deletion
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants import grants
from tenon_identity.grants.delegation import Granter
from tenon_identity.grants.grantables import POSITION, SET, GrantableKind, Grantables
from tenon_identity.servicers.messages import given, instant, maybe_timestamp, to_listing, window
from tenon_identity.store import Row
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database

_OBJECTS = {SET: "sys_user_permission_set", POSITION: "sys_user_position"}


class GrantServicer(msgspec.Struct, frozen=True):
    """The handlers of GrantService."""

    database: Database
    registry: RegistryServiceStub

    def create_set_grant(self, request: pb.CreateSetGrantRequest, call: Call) -> pb.GrantAnswer:
        return self._create(SET, request.permission_set_id, request.terms, call)

    def list_set_grants(self, request: pb.ListSetGrantsRequest, call: Call) -> pb.GrantList:
        return self._list(SET, request.permission_set_id, request, call)

    def get_set_grant(self, request: pb.GetSetGrantRequest, call: Call) -> pb.GrantAnswer:
        return self._get(SET, request.id, call)

    def delete_set_grant(self, request: pb.DeleteSetGrantRequest, call: Call) -> Deletion:
        return self._delete(SET, request.id, call)

    def create_position_grant(self, request: pb.CreatePositionGrantRequest, call: Call) -> pb.GrantAnswer:
        return self._create(POSITION, request.position, request.terms, call)

    def list_position_grants(self, request: pb.ListPositionGrantsRequest, call: Call) -> pb.GrantList:
        return self._list(POSITION, request.position, request, call)

    def get_position_grant(self, request: pb.GetPositionGrantRequest, call: Call) -> pb.GrantAnswer:
        return self._get(POSITION, request.id, call)

    def delete_position_grant(self, request: pb.DeletePositionGrantRequest, call: Call) -> Deletion:
        return self._delete(POSITION, request.id, call)

    def _granter(self, call: Call) -> Granter:
        return Granter.of(self.database, self.registry, call.caller, call.caller.tenant_id)

    def _create(self, kind: GrantableKind, name: str, sent: pb.GrantTerms, call: Call) -> pb.GrantAnswer:
        dates = instant(sent, "valid_from"), instant(sent, "valid_until")
        terms, items = grants.Terms(sent.user_id, given(sent, "organization_id"), *dates), Grantables(self.registry)
        return _to_answer(kind, grants.create(self._granter(call), call.caller, items, kind, name, terms), items)

    def _list(
        self,
        kind: GrantableKind,
        name: str,
        request: pb.ListSetGrantsRequest | pb.ListPositionGrantsRequest,
        call: Call,
    ) -> pb.GrantList:
        filters = {"name": name, "user_id": request.user_id, "organization_id": request.organization_id}
        wanted, items = window(request.window, "top", request.window.skip), Grantables(self.registry)
        page = grants.find(self.database, call.caller, kind, wanted, **filters)
        records = [_to_record(kind, grant, items) for grant in page.entries]
        return pb.GrantList(listing=to_listing(_OBJECTS[kind], page), records=records)

    def _get(self, kind: GrantableKind, grant_id: str, call: Call) -> pb.GrantAnswer:
        return _to_answer(kind, grants.get(self.database, call.caller, kind, grant_id), Grantables(self.registry))

    def _delete(self, kind: GrantableKind, grant_id: str, call: Call) -> Deletion:
        grants.delete(self._granter(call), call.caller, kind, grant_id)
        return Deletion(object=_OBJECTS[kind], id=grant_id, success=True)


def _to_answer(kind: GrantableKind, grant: Row, items: Grantables) -> pb.GrantAnswer:
    return pb.GrantAnswer(object=_OBJECTS[kind], id=grant.id, record=_to_record(kind, grant, items))


def _to_record(kind: GrantableKind, grant: Row, items: Grantables) -> pb.GrantRecord:
    terms = pb.GrantTerms(
        user_id=grant.user_id,
        organization_id=grant.organization_id,
        valid_from=maybe_timestamp(grant.valid_from),
        valid_until=maybe_timestamp(grant.valid_until),
    )
    return pb.GrantRecord(
        id=grant.id,
        terms=terms,
        permission_set_id=grant.name if kind is SET else "",
        position=grant.name if kind is POSITION else "",
        live=items.incarnation(kind, grant.name) == grant.incarnation,
        created_by=grant.created_by,
        created_at=to_timestamp(grant.created_at),
    )
