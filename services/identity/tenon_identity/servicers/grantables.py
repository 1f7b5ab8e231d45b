"""What there is to grant."""

from dataclasses import dataclass

from tenon.identity.v1 import grantables_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.grantables import POSITION, SET, GrantableKind, Grantables
from tenon_identity.servicers.messages import to_listing, window
from tenon_rpc.call import Call


@dataclass(frozen=True, slots=True)
class GrantableServicer:
    """The handlers of GrantableService."""

    registry: RegistryServiceStub

    def list_permission_sets(self, request: pb.ListPermissionSetsRequest, _call: Call) -> pb.GrantableList:
        return self._list(SET, "sys_permission_set", request)

    def list_positions(self, request: pb.ListPositionsRequest, _call: Call) -> pb.GrantableList:
        return self._list(POSITION, "sys_position", request)

    def _list(
        self, kind: GrantableKind, object_name: str, request: pb.ListPermissionSetsRequest | pb.ListPositionsRequest
    ) -> pb.GrantableList:
        labels = Grantables(self.registry).labels(kind)
        names = sorted(name for name in labels if request.name in ("", name))
        page = window(request.window, "top", request.window.skip).of(names)
        records = [
            pb.Grantable(id=name, name=name, label=labels[name], stock=name in kind.stock) for name in page.entries
        ]
        return pb.GrantableList(listing=to_listing(object_name, page), records=records)
