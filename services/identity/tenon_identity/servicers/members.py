"""Memberships."""

import msgspec

from tenon.identity.v1 import members_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.delegation import require_handover_within_reach, require_role_within_reach
from tenon_identity.organizations import handovers, members
from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_identity.servicers.messages import to_member, window
from tenon_model.admission import memory
from tenon_rpc.call import Call
from tenon_store.database import Database


class MemberServicer(msgspec.Struct, frozen=True):
    """The handlers of MemberService."""

    database: Database
    registry: RegistryServiceStub
    dispatcher: HandoverDispatcher

    @memory.metered
    def list_members(self, request: pb.ListMembersRequest, call: Call) -> pb.ListMembersResponse:
        wanted = window(request, "limit", request.offset)
        page = members.list_of(self.database, call.caller, request.organization_id, wanted)
        return pb.ListMembersResponse(members=map(to_member, page.entries), total=page.total)

    def get_active_member(self, request: pb.GetActiveMemberRequest, call: Call) -> pb.Member:
        return to_member(members.own(self.database, call.caller, request.organization_id))

    def add_member(self, request: pb.AddMemberRequest, call: Call) -> pb.AddMemberResponse:
        member = members.add(self.database, call.caller, request.organization_id, request.user_id, request.role)
        return pb.AddMemberResponse(member=to_member(member))

    def update_member_role(self, request: pb.UpdateMemberRoleRequest, call: Call) -> pb.Member:
        require_role_within_reach(self.database, self.registry, call.caller, request.organization_id, request.role)
        return to_member(
            members.change_role(self.database, call.caller, request.organization_id, request.member_id, request.role)
        )

    def remove_member(self, request: pb.RemoveMemberRequest, call: Call) -> pb.RemoveMemberResponse:
        if request.new_owner_id:
            require_handover_within_reach(self.database, self.registry, call.caller)
        member, job_id = members.remove(
            self.database, call.caller, request.organization_id, request.member_id_or_email, request.new_owner_id
        )
        if job_id:
            self.dispatcher.dispatch(job_id)
        return pb.RemoveMemberResponse(member=to_member(member), job_id=job_id)

    def hand_over_records(self, request: pb.HandOverRecordsRequest, call: Call) -> pb.HandOverRecordsResponse:
        require_handover_within_reach(self.database, self.registry, call.caller)
        job_id = handovers.start(
            self.database, call.caller, request.organization_id, request.user_id, request.new_owner_id
        )
        self.dispatcher.dispatch(job_id)
        return pb.HandOverRecordsResponse(job_id=job_id)

    def leave_organization(self, request: pb.LeaveOrganizationRequest, call: Call) -> pb.Member:
        return to_member(members.leave(self.database, call.caller, request.organization_id))
