"""Turns a document into what the ledger stores of it: its text with the secrets taken out, and its version token."""

import hashlib
from typing import Any

from tenon_metadata.ledger.entries import Content, Layer
from tenon_model import jsontext
from tenon_model.errors import Issue, Reason, refusal
from tenon_model.items.checksums import canonical, checksum
from tenon_model.items.secrets import split_secrets, with_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.objects.values import MASK
from tenon_store.cipher import Cipher


def make_content(key: Key, document: Document, cipher: Cipher, previous: Content | None = None) -> Content:
    """A secret that comes masked keeps the value that it has in `previous`."""
    masked, secrets = split_secrets(key.type, document)
    if kept := [path for path, value in secrets.items() if value == MASK]:
        stored: dict[str, Any] = jsontext.load(cipher.unseal(previous.secrets)) if previous and previous.secrets else {}
        if lost := [
            Issue(path, "is the mask, but no secret is stored here. Send the real value.")
            for path in kept
            if path not in stored
        ]:
            raise refusal(Reason.INVALID_METADATA, f"The {key} is not valid", lost)
        secrets |= {path: stored[path] for path in kept}

    # The package counts, because it is served with the item and the token is also the ETag. Secrets count through a
    # keyed fingerprint, so that a token lets no one test a guess.
    fingerprint = cipher.fingerprint(canonical(secrets).decode()) if secrets else ""
    token = hashlib.sha256(f"{key.package_id} {checksum(key.type, masked)} {fingerprint}".encode()).hexdigest()
    sealed = cipher.seal(jsontext.dump(secrets)) if secrets else None
    return Content(jsontext.dump(masked), f"sha256:{token[:-1]}{Layer.BASE}", sealed)


def unmasked(key: Key, content: Content, cipher: Cipher) -> Document:
    """The document as it was saved, for making another from it."""
    if content.secrets is None:
        return content.document()
    return with_secrets(key.type, content.document(), jsontext.load(cipher.unseal(content.secrets)))
