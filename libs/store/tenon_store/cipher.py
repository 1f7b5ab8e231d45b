"""Encrypts stored secrets with the deployment's secret key."""

import base64
import hmac
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tenon_store.keyring import Keyring

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


class WrongKeyError(Exception):
    """The text was sealed with another key, or has been changed."""


class _Key:
    def __init__(self, text: str) -> None:
        self._sealing, self.signing, naming = (
            hmac.digest(text.encode(), use, "sha256") for use in (b"tenon seal", b"tenon backup", b"tenon fingerprint")
        )
        self.fingerprint = hmac.digest(naming, b"", "sha256").hex()

    @cached_property
    def aead(self) -> "AESGCM":
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # it takes 6 MB

        return AESGCM(self._sealing)

    def open(self, sealed: str) -> str | None:
        from cryptography.exceptions import InvalidTag

        data = base64.b64decode(sealed)
        try:
            return self.aead.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
        except InvalidTag:
            return None


class Cipher:
    """Encryption and signatures under the deployment's secret key."""

    def __init__(self, secret_key: str, file: Path | None = None) -> None:
        """It follows a rotation of the key in `file`. Any other change to that file is ignored."""
        self._file = file
        self._state = self._loaded(Keyring.parse(secret_key), None)
        self._lasting_key = self._state[0].lasting

    @property
    def key_fingerprint(self) -> str:
        """Tells the key that encrypts from any other."""
        return self._keys()[0].fingerprint

    @property
    def key_fingerprints(self) -> list[str]:
        """Of all the keys that it reads with, that one first."""
        return [key.fingerprint for key in self._keys()]

    @cached_property
    def lasting(self) -> "Cipher":
        """For what callers keep across rotations, and what grants nothing."""
        return Cipher(self._lasting_key.hex())

    def pinned(self) -> "Cipher":
        """With the keys of this instant, for reading a snapshot that a rotation may outlast."""
        self._keys()
        return Cipher(self._state[0].dump())

    def seal(self, text: str) -> str:
        nonce = os.urandom(_NONCE_BYTES)
        return base64.b64encode(nonce + self._keys()[0].aead.encrypt(nonce, text.encode(), None)).decode()

    def unseal(self, sealed: str) -> str:
        for key in self._keys():
            if (text := key.open(sealed)) is not None:
                return text
        raise WrongKeyError

    def resealed(self, sealed: str) -> str | None:
        """What an old key sealed, under the one that encrypts. None for anything else."""
        with suppress(ValueError):
            for key in self._keys()[1:]:
                if (text := key.open(sealed)) is not None:
                    return self.seal(text)
        return None

    def fingerprint(self, text: str) -> str:
        """Equal for equal texts, also after a rotation, and of no use for testing a guess without a key."""
        return hmac.new(self._lasting_key, text.encode(), "sha256").hexdigest()

    def signature(self, data: bytes) -> str:
        """Of a part of a backup. It has a key of its own, so no fingerprint that a caller can get is one."""
        return hmac.digest(self._keys()[0].signing, data, "sha256").hex()

    def _keys(self) -> list[_Key]:
        keyring, keys, seen = self._state
        if self._file:
            with suppress(OSError, ValueError):
                status = self._file.stat()
                if (version := (status.st_ino, status.st_mtime_ns)) != seen:
                    found = Keyring.parse(self._file.read_text(encoding="utf-8-sig").strip())
                    _, keys, _ = self._state = self._loaded(found if found.follows(keyring) else keyring, version)
        return keys

    @staticmethod
    def _loaded(keyring: Keyring, version: object) -> tuple[Keyring, list[_Key], object]:
        return keyring, [_Key(key) for key in keyring.keys], version
