"""An item's version token: equal for two documents that mean the same."""

import hashlib
import re
from typing import Any

import msgspec

from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS

_SORTED = msgspec.json.Encoder(order="sorted")
_POINT_ZERO = re.compile(rb"\.0(?:[,\]}]|\Z)")
_EXPONENT = re.compile(rb"e\+?\d+(?:[,\]}]|\Z)")


def checksum(type_name: str, body: Document) -> str:
    """The order of keys counts only in the `fields` of an object or extension, where it is the display order."""
    if type_name in OBJECT_PARTS and isinstance(fields := body.get("fields"), dict):
        in_order = _each_sorted(fields)
        if _may_have_whole_decimal(in_order):
            in_order = _each_sorted(_whole(fields))
        body = {**body, "fields": msgspec.Raw(in_order)}
    return f"sha256:{hashlib.sha256(canonical(body)).hexdigest()}"


def canonical(value: Any) -> bytes:
    """Compact JSON with sorted keys. `1.0` is written `1`, as a JavaScript client would send it back."""
    text = _SORTED.encode(value)
    return _SORTED.encode(_whole(value)) if _may_have_whole_decimal(text) else text


def same(one: Any, other: Any) -> bool:
    """Equality as JSON has it: unlike in Python, `true` is not `1`."""
    return bool(one == other) and canonical(one) == canonical(other)


def _each_sorted(fields: Document) -> bytes:
    return msgspec.json.encode({name: msgspec.Raw(_SORTED.encode(field)) for name, field in fields.items()})


def _may_have_whole_decimal(text: bytes) -> bool:
    """Two patterns, since one that begins with a fixed character is found several times as fast."""
    return bool(_POINT_ZERO.search(text) or _EXPONENT.search(text))


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_whole(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
