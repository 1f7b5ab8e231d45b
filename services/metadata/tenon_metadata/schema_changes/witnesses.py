"""The marks beside a converted field, by which a revert tells which values were edited since."""

import hashlib
from typing import Any

from tenon_model import jsontext
from tenon_store.cipher import Cipher


class Witness:
    """Makes marks. They are keyed, so that they let no one test a guess at a value that later became a secret."""

    def __init__(self, cipher: Cipher) -> None:
        self._keyed = hashlib.blake2b(key=cipher.fingerprint("witness").encode(), digest_size=8)

    def mark(self, record_id: str, value: Any) -> int | None:
        if value is None:
            return None
        digest = self._keyed.copy()
        digest.update(b"\0".join((record_id.encode(), jsontext.encode(value))))
        return int.from_bytes(digest.digest(), signed=True)
