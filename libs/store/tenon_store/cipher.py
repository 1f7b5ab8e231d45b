"""Encrypts stored secrets with the deployment's secret key."""

import base64
import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


class WrongKeyError(Exception):
    """The text was sealed with another key, or has been changed."""


class Cipher:
    """Encryption and signatures under the deployment's secret key."""

    def __init__(self, secret_key: str) -> None:
        self._aead = AESGCM(hmac.digest(secret_key.encode(), b"tenon seal", "sha256"))
        self._fingerprint_key = hmac.digest(secret_key.encode(), b"tenon fingerprint", "sha256")
        self._signing_key = hmac.digest(secret_key.encode(), b"tenon backup", "sha256")
        self.key_fingerprint = self.fingerprint("")
        """Tells one key from another."""

    def seal(self, text: str) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        return base64.b64encode(nonce + self._aead.encrypt(nonce, text.encode(), None)).decode()

    def unseal(self, sealed: str) -> str:
        data = base64.b64decode(sealed)
        try:
            return self._aead.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
        except InvalidTag:
            raise WrongKeyError from None

    def fingerprint(self, text: str) -> str:
        """Equal for equal texts, and of no use for testing a guess without the key."""
        return hmac.new(self._fingerprint_key, text.encode(), "sha256").hexdigest()

    def signature(self, data: bytes) -> str:
        """Of a part of a backup. It has a key of its own, so no fingerprint that a caller can get is one."""
        return hmac.digest(self._signing_key, data, "sha256").hex()
