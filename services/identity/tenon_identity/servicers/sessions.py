"""Signing in and out."""

import msgspec

from tenon.identity.v1 import sessions_pb2 as pb
from tenon.identity.v1.user_pb2 import Receipt
from tenon.registry.v1.registry_pb2 import GetRightsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import resolver, second_factors, sessions, throttle
from tenon_identity.servicers.messages import to_user
from tenon_identity.store import IdentityContext, Row
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp


class SessionServicer(msgspec.Struct, frozen=True):
    """The handlers of SessionService."""

    context: IdentityContext
    registry: RegistryServiceStub

    def sign_in(self, request: pb.SignInRequest, call: Call) -> pb.SignInResponse:
        if request.type not in ("", "email"):
            raise TenonError(Reason.VALIDATION_ERROR, "Tenon signs in by email and password. Leave `type` out.")
        source = throttle.source_of(call.hops)
        return to_sign_in(second_factors.sign_in(self.context.database, request.email, request.password, source))

    def sign_out(self, _request: pb.SignOutRequest, call: Call) -> pb.SignOutResponse:
        if call.caller.user_id:
            sessions.revoke(self.context.database, call.caller, call.caller.session_id)
        return pb.SignOutResponse(success=True)

    def get_session(self, _request: pb.GetSessionRequest, call: Call) -> pb.GetSessionResponse:
        if not call.caller.session_id:
            return pb.GetSessionResponse()
        user, session = sessions.describe(self.context.database, call.caller)
        positions = self.registry.GetRights(GetRightsRequest(grants=call.caller.grants)).positions
        holder = pb.CurrentUser(account=to_user(user), positions=positions, is_platform_admin=call.is_operator)
        return pb.GetSessionResponse(current=pb.CurrentSession(user=holder, session=self._to_session(session, call)))

    def list_sessions(self, _request: pb.ListSessionsRequest, call: Call) -> pb.ListSessionsResponse:
        own = sessions.list_own(self.context.database, call.caller)
        return pb.ListSessionsResponse(sessions=[self._to_session(session, call) for session in own])

    def revoke_session(self, request: pb.RevokeSessionRequest, call: Call) -> Receipt:
        sessions.revoke(self.context.database, call.caller, request.token)
        return Receipt(status=True)

    def revoke_other_sessions(self, _request: pb.RevokeOtherSessionsRequest, call: Call) -> Receipt:
        sessions.revoke_all(self.context.database, call.caller, keep_current=True)
        return Receipt(status=True)

    def revoke_all_sessions(self, _request: pb.RevokeAllSessionsRequest, call: Call) -> Receipt:
        sessions.revoke_all(self.context.database, call.caller, keep_current=False)
        return Receipt(status=True)

    def _to_session(self, session: Row, call: Call) -> pb.Session:
        claim = session.organization_id
        tenant_id = resolver.vetted(self.context, claim, backed=claim in call.caller.organization_ids)
        return pb.Session(
            id=session.id,
            token="" if call.from_cookie else session.id,  # the console would take it for the session's own
            user_id=session.user_id,
            active_organization_id=tenant_id or None,
            created_at=to_timestamp(session.created_at),
            expires_at=to_timestamp(session.expires_at),
        )


def to_sign_in(reached: second_factors.SignIn) -> pb.SignInResponse:
    if reached.challenge:
        return pb.SignInResponse(two_factor_redirect=True, two_factor_methods=["totp"], challenge=reached.challenge)
    return pb.SignInResponse(token=reached.token, user=to_user(reached.user))
