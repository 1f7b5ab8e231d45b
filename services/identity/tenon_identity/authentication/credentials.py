"""Passwords, session tokens and API keys: how each is made, and what is stored in its place."""

import hashlib
import secrets
import unicodedata
from typing import Final

from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_store import passwords

KEY_PREFIX: Final = "osk_"
NO_PASSWORD: Final = ""
"""The hash of an account that no password opens."""


def new_token() -> str:
    return secrets.token_hex(32)  # hex, so that none starts like a key


def new_key() -> str:
    return KEY_PREFIX + secrets.token_urlsafe(32)


def new_password() -> str:
    return secrets.token_hex(12)


def digest(secret: str) -> str:
    """Enough for 256 random bits, which no one can guess however fast the hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def hash_new_password(password: str) -> str:
    shortest, longest = limits.PASSWORD_LENGTHS
    if not shortest <= len(password) <= longest:
        raise TenonError(Reason.VALIDATION_ERROR, f"A password must have {shortest} to {longest} characters.")
    return passwords.hash_password(_normalized(password))


def matches(stored_hash: str | None, password: str) -> bool:
    """Takes as long without a hash, so that the time does not tell whether an account exists."""
    if not stored_hash:
        passwords.hash_password(_normalized(password))
        return False
    return passwords.verify_password(stored_hash, _normalized(password))


def same(password: str, other: str) -> bool:
    return _normalized(password) == _normalized(other)


def _normalized(password: str) -> str:
    """Keyboards differ in whether they send an accented letter as one character or two."""
    return unicodedata.normalize("NFKC", password)
