"""The one HTTP client for addresses that apps, tenants or identity providers name."""

import base64
import socket
import time
from contextlib import closing
from http.client import HTTPException
from urllib.parse import urljoin

from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError

from tenon_model import limits
from tenon_outbound import sockets
from tenon_outbound.errors import AddressRefusedError, OutboundError
from tenon_outbound.policy import OutboundPolicy
from tenon_outbound.requests import Request, Response, Target

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HARMLESS_HEADERS = frozenset({"accept", "accept-language", "user-agent"})


class GuardedClient:
    """An HTTP client that dials only the addresses that the policy allows. It uses no proxy and keeps no cookie."""

    def __init__(self, policy: OutboundPolicy) -> None:
        self.policy = policy

    def send(
        self,
        request: Request,
        *,
        seconds: float = limits.OUTBOUND_SECONDS,
        max_bytes: int | None = limits.OUTBOUND_RESPONSE_BYTES,
        follow_redirects: bool = True,
    ) -> Response:
        """`seconds` is for everything, from DNS to the last redirect's last byte. Raises OutboundError.

        A longer body than `max_bytes`, once unpacked, is an error. With None the body is not read.
        """
        deadline = time.monotonic() + seconds
        for _ in range(limits.OUTBOUND_REDIRECTS + 1):
            response = self._exchange(request, deadline, max_bytes)
            if not follow_redirects or (following := _redirected(request, response)) is None:
                return response
            request = following
        raise OutboundError(f"The request was redirected more than {limits.OUTBOUND_REDIRECTS} times.", permanent=True)

    def check(self, url: str) -> None:
        """Refuses at once a URL that no answer from DNS could make callable."""
        if not self.policy.may_allow(Target.parse(url).host):
            raise self._refusal()

    def _exchange(self, request: Request, deadline: float, max_bytes: int | None) -> Response:
        self.check(request.url)
        target = Target.parse(request.url)
        try:
            with closing(_Connection(self._connect(target, deadline), target)) as connection:
                return _ask(connection, target, request, max_bytes)
        except (OSError, HTTPException, HTTPError) as error:
            raise OutboundError(f"The host {sockets.describe(error)}.", permanent=False) from None

    def _connect(self, target: Target, deadline: float) -> socket.socket:
        allowed = [each for each in sockets.resolve(target.host, deadline) if self.policy.allows(target.host, each)]
        if not allowed:
            raise self._refusal()
        connection = sockets.dial(allowed, target.port, deadline)
        return sockets.secured(connection, target.host, deadline) if target.scheme == "https" else connection

    def _refusal(self) -> AddressRefusedError:
        if self.policy.is_off:
            return AddressRefusedError("Outgoing calls are off. The operator can allow them with OS_OUTBOUND.")
        why = "has no public address" if self.policy.public else "is not among those that may be called"
        return AddressRefusedError(f"The host {why}. The operator can allow it with OS_OUTBOUND.")


class _Connection(HTTPConnection):
    """HTTP on a socket that is open already. It never opens one of its own."""

    def __init__(self, connection: socket.socket, target: Target) -> None:
        super().__init__(target.host, target.port)
        self.sock = connection

    def connect(self) -> None:
        raise ConnectionAbortedError


def _ask(connection: HTTPConnection, target: Target, request: Request, max_bytes: int | None) -> Response:
    own = {"Host": target.authority, "User-Agent": "Tenon", "Accept": "*/*", "Connection": "close"}
    if target.login:
        own["Authorization"] = f"Basic {base64.b64encode(target.login.encode()).decode()}"
    given = {name.lower() for name in request.headers}
    headers = {name: value for name, value in own.items() if name.lower() not in given}
    headers |= {name: value.strip().encode().decode("latin-1") for name, value in request.headers.items()}
    connection.request(request.method, target.path, request.body, headers, preload_content=False)
    with closing(connection.getresponse()) as answer:
        answered = {name.lower(): value for name, value in answer.headers.itermerged()}
        if max_bytes is None or (answer.status in _REDIRECTS and "location" in answered):
            return Response(answer.status, answered, b"")
        body = bytearray()
        for chunk in answer.stream(64 * 1024, decode_content=True):
            body += chunk
            if len(body) > max_bytes:
                message = f"The host answered with more than {max_bytes:,} bytes, which is the limit."
                raise OutboundError(message, permanent=True)
        return Response(answer.status, answered, bytes(body))


def _redirected(request: Request, response: Response) -> Request | None:
    """The request to make next. Another origin gets no header that could be a credential, and never the body."""
    if response.status not in _REDIRECTS or not (location := response.headers.get("location")):
        return None
    try:
        url = urljoin(request.url, location.encode("latin-1").decode(errors="replace"))
    except ValueError:
        return None
    old, new = Target.parse(request.url), Target.parse(url)
    as_get = request.method != "HEAD" if response.status == 303 else response.status < 303 and request.method == "POST"
    method, body = ("GET", None) if as_get else (request.method, request.body)
    if (old.scheme, new.scheme) == ("https", "http") or (body and new.origin != old.origin):
        return None
    headers = {
        name: value
        for name, value in request.headers.items()
        if (new.origin == old.origin or name.lower() in _HARMLESS_HEADERS)
        and not (as_get and name.lower().startswith("content-"))
    }
    return Request(method, url, headers, body)
