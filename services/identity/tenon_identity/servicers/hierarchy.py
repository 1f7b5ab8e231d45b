"""HierarchyService."""

import msgspec

from tenon.identity.v1 import hierarchy_pb2 as pb
from tenon_identity.hierarchy import placements, units
from tenon_identity.hierarchy.placements import PlacementChange
from tenon_identity.servicers.messages import given, window
from tenon_model.admission import memory
from tenon_rpc.call import Call
from tenon_store.database import Database


class HierarchyServicer(msgspec.Struct, frozen=True):
    """The handlers of HierarchyService."""

    database: Database

    def list_units(self, request: pb.ListUnitsRequest, call: Call) -> pb.ListUnitsResponse:
        found = units.list_of(self.database, call.caller, request.organization_id)
        return pb.ListUnitsResponse(units=[pb.Unit(**unit._asdict()) for unit in found])

    def create_unit(self, request: pb.CreateUnitRequest, call: Call) -> pb.Unit:
        values = request.name, request.code, request.parent_id
        return pb.Unit(**units.create(self.database, call.caller, request.organization_id, *values)._asdict())

    def update_unit(self, request: pb.UpdateUnitRequest, call: Call) -> pb.Unit:
        unit = units.update(
            self.database,
            call.caller,
            request.organization_id,
            request.unit_id,
            name=given(request, "name"),
            code=given(request, "code"),
            parent=given(request, "parent_id"),
        )
        return pb.Unit(**unit._asdict())

    def remove_unit(self, request: pb.RemoveUnitRequest, call: Call) -> pb.Unit:
        return pb.Unit(**units.remove(self.database, call.caller, request.organization_id, request.unit_id)._asdict())

    @memory.metered
    def list_placements(self, request: pb.ListPlacementsRequest, call: Call) -> pb.ListPlacementsResponse:
        wanted = window(request, "limit", request.offset)
        page = placements.list_of(self.database, call.caller, request.organization_id, wanted)
        return pb.ListPlacementsResponse(
            placements=[pb.Placement(**row._asdict()) for row in page.entries], total=page.total
        )

    def place_members(self, request: pb.PlaceMembersRequest, call: Call) -> pb.PlaceMembersResponse:
        wanted = [
            PlacementChange(each.user_id, given(each, "manager_id"), given(each, "unit_id"))
            for each in request.placements
        ]
        placed = placements.place(self.database, call.caller, request.organization_id, wanted)
        return pb.PlaceMembersResponse(placements=[pb.Placement(**row._asdict()) for row in placed])
