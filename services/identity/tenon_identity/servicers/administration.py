"""Banning and removing users."""

import msgspec

from tenon.identity.v1 import administration_pb2 as pb
from tenon_identity.authentication import bans, removal
from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_identity.servicers.messages import given, to_user
from tenon_identity.store import IdentityContext
from tenon_rpc.call import Call


class UserAdministrationServicer(msgspec.Struct, frozen=True):
    """The handlers of UserAdministrationService."""

    context: IdentityContext
    handovers: HandoverDispatcher

    def ban_user(self, request: pb.BanUserRequest, call: Call) -> pb.BanUserResponse:
        seconds = given(request, "ban_expires_in")
        user = bans.ban(self.context, call.caller, request.user_id, request.ban_reason, seconds)
        return pb.BanUserResponse(user=to_user(user), user_id=user.id, banned=True, ban_reason=request.ban_reason)

    def unban_user(self, request: pb.UnbanUserRequest, call: Call) -> pb.UnbanUserResponse:
        user = bans.unban(self.context, call.caller, request.user_id)
        return pb.UnbanUserResponse(user=to_user(user), user_id=user.id, banned=False)

    def remove_user(self, request: pb.RemoveUserRequest, call: Call) -> pb.RemoveUserResponse:
        jobs = removal.remove(self.context, call.caller, request.user_id, request.new_owner_id, request.new_owners)
        if jobs:
            self.handovers.dispatch(*jobs.values())
        self.handovers.forget(request.user_id)
        return pb.RemoveUserResponse(success=True, job_ids=jobs)
