"""Where an HTTP delivery goes, and one attempt at it."""

from collections.abc import Mapping

import msgspec

from tenon_automation.deliveries import signing
from tenon_automation.deliveries.dispatcher import Send
from tenon_automation.deliveries.outbox import Delivery, Ending, Status
from tenon_model import clock, limits
from tenon_outbound.errors import OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.requests import Request


class Endpoint(msgspec.Struct, frozen=True):
    """A receiver, with the credentials for it. It is stored only sealed."""

    url: str
    method: str
    headers: dict[str, str]
    secret: str
    timeout_ms: int

    def __repr__(self) -> str:
        return "Endpoint(...)"

    def request(self, delivery_id: str, event: str, attempt: int, body: bytes | None) -> Request:
        """With a delivery's headers, and signed if there is a secret."""
        now = clock.now()
        own = signing.identifying_headers(delivery_id, event, attempt, now)
        if self.secret:
            own |= signing.signature_headers(self.secret, delivery_id, now, body or b"")
        return self.plain_request(body, own)

    def plain_request(self, body: bytes | None, *more_headers: Mapping[str, str]) -> Request:
        """Raises OutboundError if it could never be sent."""
        if body and len(body) > limits.DELIVERY_BYTES:
            raise OutboundError(f"The body is larger than {limits.DELIVERY_BYTES:,} bytes, the limit.", permanent=True)
        kind = {} if body is None else {"Content-Type": "application/json"}
        return Request(self.method, self.url, merged_headers(kind, self.headers, *more_headers), body)


def merged_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """The later wins, in whatever case the names are written."""
    return dict({name.lower(): (name, value) for layer in layers for name, value in layer.items()}.values())


def sending(client: GuardedClient, endpoint: Endpoint, delivery: Delivery, body: bytes) -> Send:
    """A redirect is not followed: it would drop the body, or take it to a receiver that nobody named."""

    def send() -> Ending:
        request = endpoint.request(delivery.id, delivery.event, delivery.attempts, body)
        response = client.send(request, seconds=endpoint.timeout_ms / 1000, max_bytes=None, follow_redirects=False)
        if response.ok:
            return Ending(Status.DELIVERED, response.status)
        is_transient = response.status in (408, 429) or response.status >= 500
        return Ending(Status.PENDING if is_transient else Status.DEAD, response.status, f"HTTP {response.status}")

    return send
