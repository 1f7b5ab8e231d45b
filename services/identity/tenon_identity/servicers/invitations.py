"""Invitations."""

import msgspec

from tenon.identity.v1 import invitations_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants import invited
from tenon_identity.grants.delegation import require_role_within_reach
from tenon_identity.mail.sender import MailSender
from tenon_identity.organizations import invitations
from tenon_identity.servicers.messages import to_invitation, to_listed_invitation, to_member, window
from tenon_identity.store import Row
from tenon_rpc.call import Call
from tenon_store.database import Database


class InvitationServicer(msgspec.Struct, frozen=True):
    """The handlers of InvitationService."""

    database: Database
    registry: RegistryServiceStub
    sender: MailSender | None

    def invite_member(self, request: pb.InviteMemberRequest, call: Call) -> pb.Invitation:
        asking = self.database, self.registry, call.caller, request.organization_id
        role, sets, positions = request.role, list(request.permission_sets), list(request.positions)
        earlier = None
        if request.resend:
            earlier = invitations.pending_for(self.database, call.caller, request.organization_id, request.email)
        if earlier:
            role = role or earlier.role
            if not (sets or positions):
                sets, positions = invited.names(earlier, "permission"), invited.names(earlier, "position")
        require_role_within_reach(*asking, role)
        granted = invited.checked(*asking, sets, positions)
        invitation = invitations.invite(
            self.database,
            call.caller,
            request.organization_id,
            request.email,
            role,
            granted,
            mailed=self.sender is not None,
            replacing=earlier.id if earlier else "",
        )
        if self.sender:
            self.sender.wake()
        return to_invitation(invitation)

    def get_invitation(self, request: pb.GetInvitationRequest, _call: Call) -> pb.InvitationDetails:
        return _details(*invitations.describe(self.database, request.id))

    def list_own_invitations(self, _request: pb.ListOwnInvitationsRequest, call: Call) -> pb.ListOwnInvitationsResponse:
        return pb.ListOwnInvitationsResponse(
            invitations=map(_details, invitations.list_own(self.database, call.caller))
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
        which = request.invitation_id
        if "@" in which and (
            found := invitations.pending_for(self.database, call.caller, request.organization_id, which)
        ):
            which = found.id
        return to_invitation(invitations.cancel(self.database, call.caller, which))


def _details(named: Row, has_account: bool | None = None) -> pb.InvitationDetails:
    return pb.InvitationDetails(
        invitation=to_invitation(named),
        organization_name=named.name,
        organization_slug=named.slug,
        inviter_email=named.inviter_email,
        has_account=has_account,
    )
