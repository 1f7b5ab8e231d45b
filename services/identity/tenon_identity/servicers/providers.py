"""Signing in through providers."""

import msgspec
from msgspec.structs import asdict

from tenon.identity.v1 import providers_pb2 as pb
from tenon.identity.v1.sessions_pb2 import SignInResponse
from tenon.identity.v1.user_pb2 import Receipt
from tenon_identity.authentication import accounts, provider_links, sessions
from tenon_identity.authentication.single_sign_on import SingleSignOn
from tenon_identity.servicers.sessions import to_sign_in
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


class ProviderServicer(msgspec.Struct, frozen=True):
    """The handlers of ProviderService."""

    database: Database
    sso: SingleSignOn

    def begin_provider_sign_in(self, request: pb.BeginProviderSignInRequest, _call: Call) -> pb.BeginProviderResponse:
        return self._begin(request, "")

    def begin_provider_link(self, request: pb.BeginProviderLinkRequest, call: Call) -> pb.BeginProviderResponse:
        with self.database.read() as tx:
            session = sessions.current(tx, call.caller)
        return self._begin(request, session.id)

    def begin_loopback_sign_in(self, request: pb.BeginLoopbackSignInRequest, _call: Call) -> pb.Redirect:
        return pb.Redirect(
            **asdict(self.sso.begin_for_loopback(request.provider, request.port, request.verifier_digest))
        )

    def finish_provider_sign_in(self, request: pb.FinishProviderSignInRequest, _call: Call) -> pb.Redirect:
        return pb.Redirect(**asdict(self.sso.finish(request.provider, dict(request.parameters), request.attempt)))

    def redeem_loopback_code(self, request: pb.RedeemLoopbackCodeRequest, _call: Call) -> SignInResponse:
        return to_sign_in(self.sso.redeem(request.code, request.verifier))

    def list_sign_in_methods(self, _request: pb.ListSignInMethodsRequest, call: Call) -> pb.ListSignInMethodsResponse:
        user, links = provider_links.list_own(self.database, call.caller)
        methods = [(user.id, "credential", user.id, user.created_at)] if user.password_hash else []
        methods += [(each.id, each.provider, each.subject, each.created_at) for each in links]
        return pb.ListSignInMethodsResponse(
            methods=[
                pb.SignInMethod(id=method_id, provider_id=provider, account_id=subject, created_at=to_timestamp(made))
                for method_id, provider, subject, made in methods
            ]
        )

    def unlink_provider(self, request: pb.UnlinkProviderRequest, call: Call) -> Receipt:
        provider_links.unlink(self.database, call.caller, request.provider_id, request.account_id)
        return Receipt(status=True)

    def set_initial_password(self, request: pb.SetInitialPasswordRequest, call: Call) -> Receipt:
        accounts.set_initial_password(self.database, call.caller, request.new_password)
        return Receipt(status=True)

    def _begin(
        self, request: pb.BeginProviderSignInRequest | pb.BeginProviderLinkRequest, linking_session: str
    ) -> pb.BeginProviderResponse:
        begun = self.sso.begin(request.provider, request.callback_url, request.error_callback_url, linking_session)
        return pb.BeginProviderResponse(url=begun.location, redirect=True, attempt=begun.pending)
