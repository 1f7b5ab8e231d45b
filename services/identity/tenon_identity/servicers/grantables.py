"""What there is to grant."""

from collections.abc import Sequence

import msgspec

from tenon.identity.v1 import grantables_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.delegation import Granter, Item
from tenon_identity.grants.grantables import POSITION, SET, GrantableKind, Grantables
from tenon_identity.servicers.messages import to_listing, window
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_store.database import Database


class GrantableServicer(msgspec.Struct, frozen=True):
    """The handlers of GrantableService."""

    database: Database
    registry: RegistryServiceStub

    def list_permission_sets(self, request: pb.ListPermissionSetsRequest, call: Call) -> pb.GrantableList:
        return self._list(SET, "sys_permission_set", request, call)

    def list_positions(self, request: pb.ListPositionsRequest, call: Call) -> pb.GrantableList:
        return self._list(POSITION, "sys_position", request, call)

    def _list(
        self,
        kind: GrantableKind,
        object_name: str,
        request: pb.ListPermissionSetsRequest | pb.ListPositionsRequest,
        call: Call,
    ) -> pb.GrantableList:
        labels = (known := Grantables(self.registry)).labels(kind)
        names = sorted(name for name in labels if request.name in ("", name))
        if request.grantable:
            names = sorted(self._allowed(known, kind, names, call))
        page = window(request.window, "top", request.window.skip).of(names)
        records = [
            pb.Grantable(id=name, name=name, label=labels[name], stock=name in kind.stock) for name in page.entries
        ]
        return pb.GrantableList(listing=to_listing(object_name, page), records=records)

    def _allowed(self, known: Grantables, kind: GrantableKind, names: Sequence[str], call: Call) -> set[str]:
        try:
            granter = Granter.of(self.database, self.registry, call.caller, call.caller.tenant_id)
        except TenonError as error:
            if error.reason is not Reason.PERMISSION_DENIED:
                raise
            return set()
        names = [name for name in names if kind is SET or name not in kind.stock]
        if granter.held is None:
            return set(names)
        items = [Item(kind.item_type, name, known.incarnation(kind, name) or "") for name in names]
        return {item.name for item, verdict in zip(items, granter.judge(items), strict=True) if not verdict.excess}
