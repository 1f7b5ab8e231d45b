"""Invitations."""

from dataclasses import dataclass

from tenon.identity.v1 import invitations_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants import invited
from tenon_identity.grants.delegation import require_role_within_reach
from tenon_identity.organizations import invitations
from tenon_identity.servicers.messages import to_invitation, to_listed_invitation, to_member, window
from tenon_rpc.call import Call
from tenon_store.database import Database


@dataclass(frozen=True, slots=True)
class InvitationServicer:
    """The handlers of InvitationService."""

    database: Database
    registry: RegistryServiceStub

    def invite_member(self, request: pb.InviteMemberRequest, call: Call) -> pb.Invitation:
        asking = self.database, self.registry, call.caller, request.organization_id
        require_role_within_reach(*asking, request.role)
        granted = invited.checked(*asking, request.permission_sets, request.positions)
        return to_invitation(
            invitations.invite(
                self.database, call.caller, request.organization_id, request.email, request.role, granted
            )
        )

    def list_invitations(self, request: pb.ListInvitationsRequest, call: Call) -> pb.ListInvitationsResponse:
        wanted = window(request, "limit", request.offset)
        listed = invitations.list_of(self.database, call.caller, request.organization_id, wanted)
        return pb.ListInvitationsResponse(
            invitations=[to_listed_invitation(each, call) for each in listed.entries], total=listed.total
        )

    def accept_invitation(self, request: pb.AcceptInvitationRequest, call: Call) -> pb.InvitationAnswer:
        invitation, member = invitations.accept(self.database, call.caller, request.invitation_id)
        return pb.InvitationAnswer(invitation=to_invitation(invitation), member=to_member(member))

    def reject_invitation(self, request: pb.RejectInvitationRequest, call: Call) -> pb.InvitationAnswer:
        invitation = invitations.reject(self.database, call.caller, request.invitation_id)
        return pb.InvitationAnswer(invitation=to_invitation(invitation))

    def cancel_invitation(self, request: pb.CancelInvitationRequest, call: Call) -> pb.Invitation:
        return to_invitation(invitations.cancel(self.database, call.caller, request.invitation_id))
