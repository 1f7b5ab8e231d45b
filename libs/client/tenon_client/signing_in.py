"""The steps of a sign-in beyond a password: a provider in the browser, and a second factor."""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from typing import TypeAlias
from urllib.parse import parse_qsl, urlencode, urlsplit

import grpc

from tenon.identity.v1.accounts_pb2 import GetConfigRequest
from tenon.identity.v1.accounts_pb2_grpc import AccountServiceStub
from tenon.identity.v1.providers_pb2 import RedeemLoopbackCodeRequest
from tenon.identity.v1.providers_pb2_grpc import ProviderServiceStub
from tenon.identity.v1.sessions_pb2 import SignInResponse
from tenon.identity.v1.two_factor_pb2 import VerifyBackupCodeRequest, VerifyTotpRequest
from tenon.identity.v1.two_factor_pb2_grpc import TwoFactorServiceStub
from tenon_client.errors import Reason, error_for
from tenon_model.errors import quoted

Code: TypeAlias = str | Callable[[], str] | None
"""An authenticator's code or a backup code, or a function that is asked for one only if the account needs it."""

_BROWSER_SECONDS = 600


def session_token(channel: grpc.Channel, answer: SignInResponse, code: Code) -> str:
    if not answer.two_factor_redirect:
        return answer.token
    if code is None:
        raise error_for(Reason.INVALID_CODE, "The account has a second factor. Give its `code`.")
    given, stub = code() if callable(code) else code, TwoFactorServiceStub(channel)
    if re.fullmatch(r"[0-9\s]{0,8}", given):
        return str(stub.VerifyTotp(VerifyTotpRequest(code=given, challenge=answer.challenge)).token)
    return str(stub.VerifyBackupCode(VerifyBackupCodeRequest(code=given, challenge=answer.challenge)).token)


def through_browser(channel: grpc.Channel, provider: str, open_url: Callable[[str], object]) -> SignInResponse:
    config = AccountServiceStub(channel).GetConfig(GetConfigRequest())
    urls = {each.id: each.loopback_url for each in config.sign_in.social_providers}
    if provider not in urls:
        message = f"No provider has the id {quoted(provider)}. Known: {', '.join(urls) or 'none'}."
        raise error_for(Reason.RESOURCE_NOT_FOUND, message)
    verifier = secrets.token_hex(32)
    digest = hashlib.sha256(verifier.encode()).hexdigest()
    answer = _await_browser(
        lambda port: open_url(f"{urls[provider]}?{urlencode({'port': port, 'verifierDigest': digest})}")
    )
    if "code" not in answer:
        raise error_for(Reason.FORBIDDEN, answer.get("error_description", "The browser did not come back in time."))
    request = RedeemLoopbackCodeRequest(code=answer["code"], verifier=verifier)
    redeemed: SignInResponse = ProviderServiceStub(channel).RedeemLoopbackCode(request)
    return redeemed


def _await_browser(send_off: Callable[[int], object]) -> dict[str, str]:
    """The query with which the browser comes back to a port on loopback."""
    from http.server import BaseHTTPRequestHandler, HTTPServer

    answer: dict[str, str] = {}

    class Handler(BaseHTTPRequestHandler):
        timeout = 2  # browsers open connections that they never use

        def do_GET(self) -> None:
            answer.update(parse_qsl(urlsplit(self.path).query))
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page, and go back to the program.\n")

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.timeout, deadline = 1, time.monotonic() + _BROWSER_SECONDS
        send_off(server.server_port)
        while answer.keys().isdisjoint(("code", "error")) and time.monotonic() < deadline:
            server.handle_request()
    return answer
