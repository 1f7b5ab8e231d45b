"""A browser's way to a provider and back. An attempt lives in that browser's cookie, so strangers store nothing."""

import hmac
import logging
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from tenon_identity.authentication import credentials, provider_links, second_factors, tokens, users
from tenon_identity.authentication.provider_links import SignInRefusedError
from tenon_identity.authentication.second_factors import SignIn
from tenon_identity.authentication.tokens import Purpose
from tenon_identity.store import IdentityContext, changing
from tenon_model import clock
from tenon_model.admission.pools import without_seat
from tenon_model.errors import Reason, TenonError, quoted
from tenon_outbound.errors import OutboundError
from tenon_outbound.oidc_settings import OidcProvider
from tenon_outbound.policy import OutboundPolicy
from tenon_store.cipher import Cipher, WrongKeyError

if TYPE_CHECKING:
    from tenon_outbound.oidc import Claims, OidcClient

log = logging.getLogger(__name__)

_ATTEMPT_LIFETIME = 10 * 60_000
_PATH_LENGTH = 1_000
"""Two of them, encrypted, fit in a cookie."""
_SEALED_AS = "sign-in attempt "


class _Attempt(msgspec.Struct, array_like=True):
    provider: str
    state: str
    nonce: str
    verifier: str
    expires_at: int
    target: str
    error_target: str
    linking_session: str
    verifier_digest: str


class Redirect(msgspec.Struct, frozen=True):
    """Where the browser goes next, and with which cookie."""

    location: str
    token: str = ""
    pending: str = ""


class SingleSignOn:
    """Sign-in through the operator's OpenID Connect providers."""

    def __init__(
        self,
        context: IdentityContext,
        cipher: Cipher,
        site: str,
        providers: Sequence[OidcProvider],
        policy: OutboundPolicy,
    ) -> None:
        self._context, self._cipher, self._site, self._policy = context, cipher, site, policy
        self._origin = re.sub(r"(?<=^http:)(.*):80$|(?<=^https:)(.*):443$", r"\1\2", "://".join(urlsplit(site)[:2]))
        self.providers = {each.id: each for each in providers}
        self._clients: dict[str, OidcClient] = {}

    def loopback_url(self, provider_id: str) -> str:
        return f"{self._site}/api/v1/auth/sign-in/loopback/{provider_id}"

    def begin(self, provider_id: str, target: str, error_target: str, linking_session: str = "") -> Redirect:
        return self._begin(provider_id, self._own(target), self._own(error_target or target), linking_session, "")

    def begin_for_loopback(self, provider_id: str, port: int, verifier_digest: str) -> Redirect:
        if not 1024 <= port <= 65535 or not re.fullmatch("[0-9a-f]{64}", verifier_digest):
            message = "`port` must be from 1024 to 65535, and `verifierDigest` a SHA-256 in lower-case hex."
            raise TenonError(Reason.VALIDATION_ERROR, message)
        target = f"http://127.0.0.1:{port}/"
        return self._begin(provider_id, target, target, "", verifier_digest)

    def finish(self, provider_id: str, answer: Mapping[str, str], sealed: str) -> Redirect:
        provider, attempt = self._provider(provider_id), self._opened(sealed, provider_id, answer.get("state", ""))
        try:
            return self._admit(provider, attempt, self._claims(provider, attempt, answer))
        except SignInRefusedError as refusal:
            code, message = refusal.code, refusal.message
        except TenonError as error:
            code, message = error.reason.name.lower(), error.message
        return Redirect(_with_query(attempt.error_target, error=code, error_description=message))

    def redeem(self, code: str, verifier: str) -> SignIn:
        with changing(self._context.database) as tx:
            found = tokens.find(tx, Purpose.LOOPBACK_SIGN_IN, code)
            user = tokens.holder(tx, found)
            if not (found and user and found.subject == credentials.digest(verifier)) or users.is_barred(user):
                raise TenonError(Reason.INVALID_TOKEN, "This code is used up, expired or another's. Sign in again.")
            tokens.use(tx, found)
            return second_factors.admit(tx, user)

    def _begin(self, provider_id: str, target: str, error_target: str, session_id: str, digest: str) -> Redirect:
        provider = self._provider(provider_id)
        state, nonce, verifier = (credentials.new_token() for _ in range(3))
        try:
            with without_seat():
                url = self._client(provider).authorization_url(state, nonce, verifier)
        except OutboundError as error:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, _failure(provider, error)) from None
        expires_at = clock.now() + _ATTEMPT_LIFETIME
        attempt = _Attempt(provider.id, state, nonce, verifier, expires_at, target, error_target, session_id, digest)
        return Redirect(url, pending=self._cipher.seal(_SEALED_AS + msgspec.json.encode(attempt).decode()))

    def _opened(self, sealed: str, provider_id: str, state: str) -> _Attempt:
        try:
            label, _, text = self._cipher.unseal(sealed).partition(_SEALED_AS)
            attempt = None if label else msgspec.json.decode(text, type=_Attempt)
        except (WrongKeyError, ValueError):
            attempt = None
        if (
            attempt is None
            or attempt.provider != provider_id
            or attempt.expires_at <= clock.now()
            or not hmac.compare_digest(attempt.state.encode(), state.encode())
        ):
            message = f"This browser did not begin this sign-in in the last ten minutes. Begin again at {self._site}."
            raise TenonError(Reason.INVALID_TOKEN, message)
        return attempt

    def _claims(self, provider: OidcProvider, attempt: _Attempt, answer: Mapping[str, str]) -> "Claims":
        if "code" not in answer or answer.get("iss", provider.issuer) != provider.issuer:
            raise SignInRefusedError("access_denied", "The provider did not sign you in.")
        try:
            with without_seat():
                return self._client(provider).redeem(answer["code"], attempt.nonce, attempt.verifier)
        except OutboundError as error:
            raise SignInRefusedError("provider_failed", _failure(provider, error)) from None

    def _admit(self, provider: OidcProvider, attempt: _Attempt, claims: "Claims") -> Redirect:
        with changing(self._context.database) as tx:
            if attempt.linking_session:
                provider_links.link(tx, provider, claims, attempt.linking_session)
                return Redirect(attempt.target)
            user = provider_links.account_of(tx, self._context.posture, provider, claims)
            if attempt.verifier_digest:
                code = tokens.issue(tx, Purpose.LOOPBACK_SIGN_IN, user, attempt.verifier_digest)
                return Redirect(_with_query(attempt.target, code=code))
            reached = second_factors.admit(tx, user)
        if reached.token:
            return Redirect(attempt.target, reached.token)
        page = _with_query(f"{self._site}/admin/two-factor", next=attempt.target.removeprefix(self._origin))
        return Redirect(page, pending=reached.challenge)

    def _own(self, target: str) -> str:
        """The whole address of a page of Tenon's."""
        path = quote(target.removeprefix(self._origin) or "/", safe="/?#&=%+:@,;~!$'()*[]")
        if not re.match("/(?!/)", path) or len(path) > _PATH_LENGTH:
            message = (
                f"A sign-in ends only at {self._origin}, in a path of at most {_PATH_LENGTH:,} characters, and not at "
                f"{quoted(target)}. If Tenon is at another address, the operator sets OS_PUBLIC_URL."
            )
            raise TenonError(Reason.VALIDATION_ERROR, message)
        return self._origin + path

    def _provider(self, provider_id: str) -> OidcProvider:
        if provider_id not in self.providers:
            known = ", ".join(self.providers) or "none. The operator sets them in OS_OIDC_PROVIDERS"
            raise TenonError(
                Reason.RESOURCE_NOT_FOUND, f"No provider has the id {quoted(provider_id)}. Known: {known}."
            )
        return self.providers[provider_id]

    def _client(self, provider: OidcProvider) -> "OidcClient":
        from tenon_outbound.http import GuardedClient
        from tenon_outbound.oidc import OidcClient

        if provider.id not in self._clients:
            callback = f"{self._site}/api/v1/auth/callback/{provider.id}"
            self._clients[provider.id] = OidcClient(provider, GuardedClient(self._policy), callback)
        return self._clients[provider.id]


def _failure(provider: OidcProvider, error: OutboundError) -> str:
    log.warning("Signing in through %s failed. %s", provider.id, error.message)
    return f"Signing in through {provider.id} failed. Try again, or ask the operator: the server's log has the cause."


def _with_query(url: str, **parameters: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, (parts.query, urlencode(parameters))))).geturl()
