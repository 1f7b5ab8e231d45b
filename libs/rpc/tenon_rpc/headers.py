"""The gRPC metadata that Tenon reads."""

from collections.abc import Mapping
from typing import Final, TypeAlias

Headers: TypeAlias = Mapping[str, str]

CREDENTIALS: Final = ("x-api-key", "authorization")
SERVICE_TOKEN: Final = "tenon-service-token"
STAMP: Final = "tenon-restore-stamp"
PREFLIGHT: Final = "tenon-preflight"
"""Asks only whether the caller is signed in. The answer is an empty response, and the handler does not run."""
UNREADABLE: Final = "tenon-unreadable-request"
"""Why the gateway could not read a REST request, as JSON. It is answered only once the gate has admitted the caller."""


def credential(headers: Headers) -> str:
    """The API key, else the session token, else nothing."""
    if key := headers.get("x-api-key"):
        return key.strip()
    scheme, _, value = headers.get("authorization", "").strip().partition(" ")
    return value.strip() if scheme.lower() in ("bearer", "apikey") else ""
