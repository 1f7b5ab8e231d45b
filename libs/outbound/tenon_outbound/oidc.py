"""An OpenID Connect client: the authorization code flow with PKCE, through the guarded HTTP client."""

import base64
import hashlib
import time
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode

import msgspec
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from tenon_outbound.errors import OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.oidc_settings import OidcProvider, is_protected
from tenon_outbound.requests import Request

T = TypeVar("T")

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
_CALL_SECONDS, _ANSWER_BYTES = 5, 256 * 1024
_DISCOVERY_SECONDS = 3600
_LEEWAY_SECONDS = 60


class _Discovery(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class _Tokens(msgspec.Struct):
    id_token: str
    access_token: str = ""


class Claims(msgspec.Struct, frozen=True):
    """What a provider says of the person who signed in."""

    subject: str
    verified_email: str
    """Empty unless the provider has proved it."""
    name: str


class OidcClient:
    """Tenon as the client of one provider. Its methods raise OutboundError."""

    def __init__(self, provider: OidcProvider, http: GuardedClient, redirect_uri: str) -> None:
        self._provider, self._http, self._redirect_uri = provider, http, redirect_uri
        self._discovered: tuple[float, _Discovery] | None = None

    def authorization_url(self, state: str, nonce: str, verifier: str) -> str:
        endpoint = self._discovery().authorization_endpoint
        query = {
            "response_type": "code",
            "client_id": self._provider.client_id,
            "redirect_uri": self._redirect_uri,
            "scope": "openid email profile",
            "state": state,
            "nonce": nonce,
            "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
        }
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}"

    def redeem(self, code: str, nonce: str, verifier: str) -> Claims:
        discovery = self._discovery()
        tokens = self._ask("token endpoint", self._token_request(discovery, code, verifier), _Tokens)
        claims = self._verified(discovery, tokens.id_token, nonce)
        subject = claims["sub"]
        if "email_verified" not in claims and discovery.userinfo_endpoint:
            request = Request("GET", discovery.userinfo_endpoint, {"Authorization": f"Bearer {tokens.access_token}"})
            claims = self._ask("UserInfo endpoint", request, dict[str, Any])
            if claims.get("sub") != subject:
                raise _unusable("The UserInfo endpoint describes someone else than the ID token.")
        proved = claims.get("email_verified") is True or claims.get("email_verified") == "true"
        return Claims(subject, _text(claims, "email") if proved else "", _text(claims, "name"))

    def _token_request(self, discovery: _Discovery, code: str, verifier: str) -> Request:
        client_id, secret = self._provider.client_id, self._provider.client_secret
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        form["redirect_uri"] = self._redirect_uri
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        if secret and "client_secret_basic" in discovery.token_endpoint_auth_methods_supported:
            login = f"{quote_plus(client_id)}:{quote_plus(secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        else:
            form |= {"client_id": client_id} | ({"client_secret": secret} if secret else {})
        return Request("POST", discovery.token_endpoint, headers, urlencode(form).encode())

    def _verified(self, discovery: _Discovery, id_token: str, nonce: str) -> dict[str, Any]:
        """The keys are fetched each time, so a withdrawn one stops counting at once."""
        keys: Any = self._ask("key set", Request("GET", discovery.jwks_uri), dict[str, Any])
        client_id = self._provider.client_id
        expected = jwt.JWTClaimsRegistry(
            leeway=_LEEWAY_SECONDS,
            iss={"essential": True, "value": self._provider.issuer},
            aud={"essential": True, "value": client_id},
            nonce={"essential": True, "value": nonce},
            exp={"essential": True},
            sub={"essential": True},
        )
        try:
            registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
            claims = jwt.decode(id_token, KeySet.import_key_set(keys), registry=registry).claims
            expected.validate(claims)
        except (JoseError, ValueError, KeyError, TypeError) as error:
            raise _unusable(f"The ID token is not valid ({type(error).__name__}).") from None
        if claims.get("azp", client_id) != client_id or not 0 < len(_text(claims, "sub")) <= 255:
            raise _unusable("The ID token is for another client, or has no usable subject.")
        return claims

    def _discovery(self) -> _Discovery:
        if self._discovered and self._discovered[0] > time.monotonic():
            return self._discovered[1]
        url = f"{self._provider.issuer.rstrip('/')}/.well-known/openid-configuration"
        found = self._ask("discovery document", Request("GET", url), _Discovery)
        if found.issuer != self._provider.issuer:
            raise _unusable("The discovery document names another issuer. Give `issuer` exactly as it has it.")
        endpoints = found.authorization_endpoint, found.token_endpoint, found.jwks_uri, found.userinfo_endpoint or url
        if not all(map(is_protected, endpoints)):
            raise _unusable("The discovery document names an endpoint without TLS.")
        self._discovered = time.monotonic() + _DISCOVERY_SECONDS, found
        return found

    def _ask(self, what: str, request: Request, shape: type[T]) -> T:
        response = self._http.send(request, seconds=_CALL_SECONDS, max_bytes=_ANSWER_BYTES, follow_redirects=False)
        if not response.ok:
            raise OutboundError(f"The {what} answered {response.status}.", permanent=response.status < 500)
        try:
            return msgspec.json.decode(response.body, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise _unusable(f"The {what} is not as OpenID Connect defines it.") from None


def _text(claims: Mapping[str, Any], key: str) -> str:
    return value if isinstance(value := claims.get(key), str) and value.isprintable() else ""


def _unusable(message: str) -> OutboundError:
    return OutboundError(message, permanent=True)
