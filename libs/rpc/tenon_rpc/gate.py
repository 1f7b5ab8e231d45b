"""The one place that decides whether a call may proceed: signed in, then the capability, then the wall."""

import hmac
from collections.abc import Callable, Mapping
from typing import Any

import grpc
from google.protobuf.message import Message

from tenon.api.v1 import options_pb2 as options
from tenon.identity.v1.resolver_pb2 import Caller, RecordRefusalRequest, ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.registry.v1.registry_pb2 import GetRightsRequest, Rights
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model.admission import context, requesters
from tenon_model.errors import Reason, TenonError
from tenon_rpc import acting, restore_fence
from tenon_rpc.call import Call
from tenon_rpc.classification import presumed_requester, remember, requester_of, source_requester
from tenon_rpc.contracts import Method
from tenon_rpc.headers import REQUESTER, SERVICE_TOKEN, Headers, credential

_NAMING_FIELDS = ("type", "name", "package_id")
_NOBODY, _PEER = Caller(), Caller()

RefusalDetails = Callable[[Message], Mapping[str, Any]]
"""Says what a request was about, for the details of the wall's refusal. It looks nothing up."""


class Gate:
    """Authenticates and authorizes every call."""

    def __init__(self, channel: grpc.Channel, service_token: str) -> None:
        self._identity = ResolverServiceStub(channel)
        self._registry = RegistryServiceStub(channel)
        self._service_token = service_token.encode()

    def admit(self, method: Method, request: Message, headers: Headers, about: RefusalDetails | None) -> Call:
        call = self.authenticate(method, headers)
        needs_no_rights = call.caller is _PEER or method.who == options.WHO_ANYONE
        if not needs_no_rights and (refusal := _refusal(method, call, lambda: about(request) if about else {})):
            if method.writes_environment:
                self._record(refusal, method, request, call.caller)
            raise refusal
        return call

    def is_peer(self, method: Method, headers: Headers) -> bool:
        token = headers.get(SERVICE_TOKEN)
        return bool(method.internal and token and hmac.compare_digest(token.encode(), self._service_token))

    def authenticate(self, method: Method, headers: Headers) -> Call:
        """Also sets the current requester, which whoever calls this must put back."""
        if self.is_peer(method, headers):
            context.requester.set(requesters.parse(headers[REQUESTER]) if REQUESTER in headers else requesters.SYSTEM)
            return Call(_PEER, headers, self._rights_of)
        if method.who == options.WHO_PEER:
            raise TenonError(Reason.UNAUTHENTICATED, "Only Tenon's own services may call this, with the service token.")

        caller = _NOBODY
        secret = credential(headers)
        if (is_acting := secret.startswith(acting.PREFIX)) and not method.takes_acting:
            raise TenonError(Reason.UNAUTHENTICATED, "This takes no acting credential. Sign in.")
        if secret:
            presumed = ((REQUESTER, str(presumed_requester(headers))),)
            caller = self._identity.Resolve(ResolveRequest(credential=secret), metadata=presumed)
        is_known = bool(caller.user_id) or caller.HasField("acting")
        context.requester.set(requester := requester_of(caller) if is_known else source_requester(headers))
        remember(secret, requester)
        if caller.restore_stamp:
            restore_fence.check(caller.restore_stamp)
        if (is_acting or method.who == options.WHO_ACTING) and not caller.HasField("acting"):
            message = "This needs a valid acting credential. Automation and identity need the same OS_ACTING_SECRET."
            raise TenonError(Reason.UNAUTHENTICATED, message)
        if not is_known and method.who != options.WHO_ANYONE:
            raise TenonError(Reason.UNAUTHENTICATED, "Sign in, and send the token as `Authorization: Bearer TOKEN`.")
        if caller.must_change_password and not method.before_password_change:
            raise TenonError(
                Reason.PASSWORD_EXPIRED,
                "Someone else chose your password, so change it first. Outside a browser, use `tenon password` or "
                "POST /api/v1/auth/change-password.",
            )
        if caller.claim_suspended and method.service != "identity" and method.who != options.WHO_ANYONE:
            message = "Your active organization is suspended. Choose another, or ask the platform operator."
            raise TenonError(Reason.ORGANIZATION_SUSPENDED, message)
        return Call(caller, headers, self._rights_of)

    def _rights_of(self, caller: Caller) -> Rights:
        return self._registry.GetRights(GetRightsRequest(grants=caller.grants))

    def _record(self, refusal: TenonError, method: Method, request: Message, caller: Caller) -> None:
        named = (value for name in _NAMING_FIELDS if isinstance(value := getattr(request, name, ""), str) and value)
        self._identity.RecordRefusal(
            RecordRefusalRequest(
                user_id=caller.user_id,
                tenant_id=caller.tenant_id,
                method=method.descriptor.full_name,
                target="/".join(named)[:300].replace("\0", ""),
                reason=refusal.reason.name,
                message=refusal.message,
            ),
            metadata=((REQUESTER, str(context.requester.get())),),
        )


def _refusal(method: Method, call: Call, details: Callable[[], Mapping[str, Any]]) -> TenonError | None:
    if method.capabilities and not call.holds_any(method.capabilities):
        needed = " or ".join(f"`{name}`" for name in method.capabilities)
        message = f"This needs the capability {needed}. Ask an administrator for a permission set that gives it."
        return TenonError(method.refusal, message)
    if call.is_operator:
        return None
    if method.who not in (options.WHO_SIGNED_IN, options.WHO_ACTING):
        return TenonError(method.refusal, "Only the platform operator may do this.")
    if method.writes_environment and call.posture.walled:
        message = (
            f"Under the `{call.posture}` tenancy posture all organizations share this environment's "
            f"{method.writes_environment}, so only the platform operator may change them, whatever capabilities "
            "others hold. Ask the platform operator to make this change."
        )
        return TenonError(method.refusal, message, **details())
    return None
