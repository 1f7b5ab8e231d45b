"""The codes of authenticator apps (RFC 6238), and backup codes."""

import base64
import hmac
import re
import secrets
from typing import TYPE_CHECKING

from tenon_identity.authentication import credentials
from tenon_model import clock

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.twofactor.totp import TOTP

_STEP_SECONDS = 30
_DRIFT_STEPS = 1
_BACKUP_CODES = 10


def new_secret() -> str:
    return secrets.token_hex(20)


def uri(secret: str, email: str, issuer: str) -> str:
    return _generator(secret).get_provisioning_uri(email, issuer)


def step_of(secret: str, code: str, *, after: int) -> int | None:
    """The time step whose code this is, if that is near the present and later than `after`."""
    now, typed = clock.now() // 1000 // _STEP_SECONDS, _plain(code).encode()
    for step in range(now + _DRIFT_STEPS, max(now - _DRIFT_STEPS - 1, after), -1):
        if hmac.compare_digest(_generator(secret).generate(step * _STEP_SECONDS), typed):
            return step
    return None


def new_backup_codes() -> list[str]:
    """Of 80 bits each, so that their digests need no key and no slow hash."""
    codes = (base64.b32encode(secrets.token_bytes(10)).decode().lower() for _ in range(_BACKUP_CODES))
    return ["-".join(re.findall("....", code)) for code in codes]


def backup_digest(user_id: str, code: str) -> str:
    return credentials.digest(f"{user_id} {_plain(code)}")


def _plain(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _generator(secret: str) -> "TOTP":
    from cryptography.hazmat.primitives.hashes import SHA1
    from cryptography.hazmat.primitives.twofactor.totp import TOTP

    return TOTP(bytes.fromhex(secret), 6, SHA1(), _STEP_SECONDS)  # the one that every app supports
