"""The headers by which a receiver knows a delivery: ObjectStack's, and those of Standard Webhooks."""

import base64
import binascii
import hmac
import secrets
from contextlib import suppress

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def identifying_headers(delivery_id: str, event: str, attempt: int, now: int) -> dict[str, str]:
    return {
        "X-Objectstack-Event": event,
        "X-Objectstack-Delivery": delivery_id,
        "X-Objectstack-Attempt": str(attempt),
        "Webhook-Id": delivery_id,
        "Webhook-Timestamp": str(now // 1000),
    }


def signature_headers(secret: str, delivery_id: str, now: int, body: bytes) -> dict[str, str]:
    signed = f"{delivery_id}.{now // 1000}.".encode() + body
    return {
        "X-Objectstack-Signature": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
        "Webhook-Signature": f"v1,{base64.b64encode(hmac.digest(_standard_key(secret), signed, 'sha256')).decode()}",
    }


def _standard_key(secret: str) -> bytes:
    """A secret in Standard Webhooks' form stands for the bytes that it encodes, and any other for its own."""
    if secret.startswith(_PREFIX):
        encoded = secret.removeprefix(_PREFIX).rstrip("=")
        with suppress(binascii.Error, ValueError):
            return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    return secret.encode()
