"""The one HTTP client for addresses that apps, tenants or identity providers name."""

import socket
import time
from urllib.parse import urljoin

from tenon_model import limits
from tenon_outbound import sockets
from tenon_outbound.errors import AddressRefusedError, OutboundError
from tenon_outbound.policy import OutboundPolicy
from tenon_outbound.requests import REDIRECTS, Request, Response, Target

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
        from tenon_outbound import exchange  # urllib3 is slow to import

        self.check(request.url)
        target = Target.parse(request.url)
        try:
            return exchange.ask(self._connect(target, deadline), target, request, max_bytes)
        except exchange.FAILURES as error:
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


def _redirected(request: Request, response: Response) -> Request | None:
    """The request to make next. Another origin gets no header that could be a credential, and never the body."""
    if response.status not in REDIRECTS or not (location := response.headers.get("location")):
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
