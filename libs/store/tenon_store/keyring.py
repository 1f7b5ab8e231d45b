"""The value of the secret key: one key, or two while it is being rotated."""

import base64
import hmac
import re
import secrets
from enum import IntEnum

import msgspec

_ROTATED = re.compile(r"tenon-key\.([0-9]+)\.([0-9a-f]{64})\.([\w-]+)(?:\.([\w=-]+))?", re.ASCII)


class Phase(IntEnum):
    """How far a rotation has come."""

    SETTLED = 0
    INTRODUCED = 1
    """The new key can be read with. Every process must have it before any writes with it."""
    SWITCHED = 2
    """The new key encrypts, and the old one is still read with."""


class Keyring(msgspec.Struct, frozen=True):
    """The keys that a process holds. Any text is a key, and a rotation's are `tenon-key.STEP.LASTING.NEW[.OLD]`."""

    newest: str
    lasting: bytes
    """Made from the environment's first key, which it does not reveal. Fingerprints outlast rotations by it."""
    step: int = 0
    """Grows by one with each phase of each rotation."""
    old: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Keyring":
        if not (parts := _ROTATED.fullmatch(text)):
            return cls(text, hmac.digest(text.encode(), b"tenon fingerprint", "sha256"))
        old = parts[4] and base64.urlsafe_b64decode(parts[4]).decode()
        return cls(parts[3], bytes.fromhex(parts[2]), int(parts[1]), old)

    def dump(self) -> str:
        if not self.step:
            return self.newest
        old = f".{base64.urlsafe_b64encode(self.old.encode()).decode()}" if self.old else ""
        return f"tenon-key.{self.step}.{self.lasting.hex()}.{self.newest}{old}"

    @property
    def phase(self) -> Phase:
        return Phase(self.step % len(Phase))

    @property
    def keys(self) -> list[str]:
        """The first is the one that encrypts."""
        both = [self.newest, self.old] if self.old else [self.newest]
        return both[::-1] if self.phase is Phase.INTRODUCED else both

    def advanced(self) -> "Keyring":
        if self.phase is Phase.SETTLED:
            return Keyring(secrets.token_urlsafe(32), self.lasting, self.step + 1, self.newest)
        return Keyring(self.newest, self.lasting, self.step + 1, self.old if self.phase is Phase.INTRODUCED else None)

    def before_rotation(self) -> "Keyring":
        """Of one that is being rotated: what opens the backups that were made before."""
        assert self.old
        return Keyring(self.old, self.lasting, self.step - self.phase)

    def follows(self, earlier: "Keyring") -> bool:
        return self.lasting == earlier.lasting and self.step > earlier.step
