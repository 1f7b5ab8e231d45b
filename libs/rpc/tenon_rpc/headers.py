"""The gRPC metadata that Tenon reads."""

import re
from collections.abc import Mapping
from typing import Final, TypeAlias

Headers: TypeAlias = Mapping[str, str]

CREDENTIALS: Final = ("x-api-key", "authorization")
SERVICE_TOKEN: Final = "tenon-service-token"
FORWARDED_FOR: Final = "x-forwarded-for"
"""The addresses that a call has passed, farthest first. The gateway and the gRPC port each add their own peer's."""
REQUESTER: Final = "tenon-requester"
"""Whose share a peer's call takes, if not the system's. As trailing metadata, whose a call turned out to be."""
STAMP: Final = "tenon-restore-stamp"
REQUEST_ID: Final = "idempotency-key"
REQUEST_DIGEST: Final = "tenon-request-digest"
"""Goes with a request id that a service passes on, and stands for the request that this service was sent."""
FROM_REST: Final = "tenon-from-rest"
"""The gateway made the call, so an outcome that ObjectStack reports as `success: false` is reported so."""
FROM_COOKIE: Final = "tenon-from-cookie"
"""The gateway took the session's token from a cookie."""
MAX_ANSWER_BYTES: Final = "tenon-max-answer-bytes"
"""The largest message that the caller's channel receives, if that is not gRPC's default."""
PREFLIGHT: Final = "tenon-preflight"
"""Asks only whether the caller is signed in. The answer is an empty response, and the handler does not run."""
UNREADABLE: Final = "tenon-unreadable-request"
"""Why the gateway could not read a REST request, as JSON. It is answered only once the gate has admitted the caller."""


def forwarded_for(earlier: str | None, peer: str) -> str:
    """The near end of the list is what a proxy vouches for, so nothing that a client put before it may displace it."""
    return re.sub("[^ -~]", "?", f"{earlier[-256:]},{peer}") if earlier else peer


def credential(headers: Headers) -> str:
    """The API key, else the session token, else nothing."""
    if key := headers.get("x-api-key"):
        return key.strip()
    scheme, _, value = headers.get("authorization", "").strip().partition(" ")
    return value.strip() if scheme.lower() in ("bearer", "apikey") else ""


def hops(headers: Headers) -> list[str]:
    """The network addresses that a call passed, nearest first. Each is only as true as the one before it."""
    return [hop.strip() for hop in reversed(headers.get(FORWARDED_FOR, "").split(","))]
