"""An item's version token: equal for two documents that mean the same."""

import hashlib
import re
from typing import Any

import msgspec

from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS

_SORTED = msgspec.json.Encoder(order="sorted")
_MAYBE_WHOLE_DECIMAL = re.compile(rb"\.0[,\]}]|\.0\Z|\de\+?\d+(?:[,\]}]|\Z)")


def checksum(type_name: str, body: Document) -> str:
    """The order of keys counts only in the `fields` of an object or extension, where it is the display order."""
    if type_name in OBJECT_PARTS and isinstance(fields := body.get("fields"), dict):
        in_order = msgspec.json.encode({name: msgspec.Raw(canonical(field)) for name, field in fields.items()})
        body = {**body, "fields": msgspec.Raw(in_order)}
    return f"sha256:{hashlib.sha256(canonical(body)).hexdigest()}"


def canonical(value: Any) -> bytes:
    """Compact JSON with sorted keys. `1.0` is written `1`, as a JavaScript client would send it back."""
    text = _SORTED.encode(value)
    return _SORTED.encode(_whole(value)) if _MAYBE_WHOLE_DECIMAL.search(text) else text


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it: unlike in Python, `true` is not `1`."""
    return bool(one == other) and canonical(one) == canonical(other)


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
