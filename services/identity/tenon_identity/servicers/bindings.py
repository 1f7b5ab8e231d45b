"""Permission sets that come with a position."""

import msgspec

from tenon.identity.v1 import bindings_pb2 as pb
from tenon.identity.v1.data_pb2 import Deletion
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants import bindings
from tenon_identity.grants.grantables import Grantables
from tenon_identity.servicers.messages import to_listing, window
from tenon_identity.store import Row
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database

_OBJECT = "sys_position_permission_set"


class BindingServicer(msgspec.Struct, frozen=True):
    """The handlers of BindingService."""

    database: Database
    registry: RegistryServiceStub

    def create_binding(self, request: pb.CreateBindingRequest, call: Call) -> pb.BindingAnswer:
        items = Grantables(self.registry)
        binding = bindings.create(self.database, call.caller, items, request.position_id, request.permission_set_id)
        return pb.BindingAnswer(object=_OBJECT, id=binding.id, record=_to_record(binding, items))

    def list_bindings(self, request: pb.ListBindingsRequest, _call: Call) -> pb.BindingList:
        wanted, items = window(request.window, "top", request.window.skip), Grantables(self.registry)
        filters = {"position": request.position_id, "permission_set": request.permission_set_id}
        page = bindings.find(self.database, wanted, **filters)
        records = [_to_record(binding, items) for binding in page.entries]
        return pb.BindingList(listing=to_listing(_OBJECT, page), records=records)

    def get_binding(self, request: pb.GetBindingRequest, _call: Call) -> pb.BindingAnswer:
        binding = bindings.get(self.database, request.id)
        return pb.BindingAnswer(object=_OBJECT, id=binding.id, record=_to_record(binding, Grantables(self.registry)))

    def delete_binding(self, request: pb.DeleteBindingRequest, call: Call) -> Deletion:
        bindings.delete(self.database, call.caller, request.id)
        return Deletion(object=_OBJECT, id=request.id, success=True)


def _to_record(binding: Row, items: Grantables) -> pb.BindingRecord:
    return pb.BindingRecord(
        id=binding.id,
        position_id=binding.position,
        permission_set_id=binding.permission_set,
        live=bindings.is_live(binding, items),
        created_by=binding.created_by,
        created_at=to_timestamp(binding.created_at),
    )
