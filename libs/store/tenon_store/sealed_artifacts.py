"""Artifacts whose seeds are encrypted. The catalog keeps them so, as it has neither the key nor the seeds' objects."""

import base64
import zlib

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_store.cipher import Cipher, WrongKeyError

_SEEDS, _SEALED = "data", "_sealedData"


def seal(artifact: Document, cipher: Cipher) -> Document:
    """For the nested form. Compressed, so that what fitted a request still does."""
    if not artifact.get(_SEEDS):
        return artifact
    packed = base64.b64encode(zlib.compress(jsontext.dump(artifact[_SEEDS]).encode())).decode()
    return {key: value for key, value in artifact.items() if key != _SEEDS} | {_SEALED: cipher.seal(packed)}


def unseal(artifact: Document, cipher: Cipher) -> Document:
    if _SEALED not in artifact:
        return artifact
    try:
        seeds = jsontext.load(zlib.decompress(base64.b64decode(cipher.unseal(str(artifact[_SEALED])))).decode())
    except (WrongKeyError, ValueError, zlib.error):
        message = "The artifact's seeds were not encrypted with this environment's secret key. Send them as `data`."
        raise TenonError(Reason.INVALID_METADATA, message, issues=[]) from None
    return {key: value for key, value in artifact.items() if key != _SEALED} | {_SEEDS: seeds}


def resealed(text: str, cipher: Cipher) -> str | None:
    """An artifact's JSON with its seeds under the newest key, if they are under another."""
    artifact = jsontext.load(text) if _SEALED in text else {}
    seeds = cipher.resealed(str(artifact.get(_SEALED, "")))
    return seeds and jsontext.dump(artifact | {_SEALED: seeds})
