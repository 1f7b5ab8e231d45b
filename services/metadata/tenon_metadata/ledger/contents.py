"""Turns a document into what the ledger stores of it: its text with the secrets taken out, and its version token."""

import hashlib
from collections.abc import Collection
from typing import Any

from tenon_metadata.ledger.entries import Content, Layer
from tenon_model import jsontext
from tenon_model.errors import Issue, Reason, refusal
from tenon_model.items.checksums import canonical, checksum, same
from tenon_model.items.secrets import split_secrets, with_secrets
from tenon_model.items.seed_secrets import cells, masked_fields, split_cells, with_cells
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.objects.values import MASK
from tenon_store.cipher import Cipher


def make_content(
    key: Key, document: Document, cipher: Cipher, previous: Content | None = None, secret_fields: Collection[str] = ()
) -> Content:
    """A secret that comes masked keeps the value that it has in `previous`. `secret_fields` is for a seed."""
    stored: dict[str, Any] = jsontext.load(cipher.unseal(previous.secrets)) if previous and previous.secrets else {}
    if key.type == "seed":
        return _content(key, *_split_seed(key, document, secret_fields, previous, stored), cipher)
    masked, secrets = split_secrets(key.type, document)
    kept = [path for path, value in secrets.items() if value == MASK]
    _refuse_lost(key, [path for path in kept if path not in stored])
    return _content(key, masked, secrets | {path: stored[path] for path in kept}, cipher)


def resealed(key: Key, seed: Content, cipher: Cipher, fields: Collection[str]) -> Content:
    """The seed with the values of `fields` encrypted too."""
    document = seed.document()
    if split_cells(document, fields)[0] == document:
        return seed
    masked, secrets = split_cells(unmasked(key, seed, cipher), {*fields, *masked_fields(document)})
    return _content(key, masked, secrets, cipher).in_layer(Layer(seed.checksum[-1]))


def _split_seed(
    key: Key, document: Document, fields: Collection[str], previous: Content | None, stored: dict[str, Any]
) -> tuple[Document, dict[str, Any]]:
    """What was encrypted stays so while the seed is unchanged or shows the mask, whatever has become of the field."""
    whole = document
    if previous and stored:
        earlier = masked_fields(previous.document())
        blanked, given = split_cells(document, earlier)
        whole = with_cells(
            blanked, {path: stored.get(path, MASK) if one == MASK else one for path, one in given.items()}
        )
        unchanged = same(whole, with_cells(previous.document(), stored))
        fields = {*fields, *(earlier if unchanged else set(earlier).intersection(masked_fields(document)))}
    masked, secrets = split_cells(whole, fields)
    _refuse_lost(key, [f"records[{at}].{name}" for at, name, path in cells(masked) if secrets.get(path) == MASK])
    return masked, secrets


def _refuse_lost(key: Key, paths: list[str]) -> None:
    if paths:
        lost = [Issue(path, "is the mask, but no secret is stored here. Send the real value.") for path in paths]
        raise refusal(Reason.INVALID_METADATA, f"The {key} is not valid", lost)


def _content(key: Key, masked: Document, secrets: dict[str, Any], cipher: Cipher) -> Content:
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
