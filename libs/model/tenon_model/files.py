"""The rules on files: their ids, names and types, and what a field accepts."""

import mimetypes
import re
import secrets
import unicodedata
from functools import cache
from typing import Any, Final

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.fields import Field
from tenon_model.objects.rules import FieldError

UNKNOWN_TYPE: Final = "application/octet-stream"

_ID = re.compile(r"file_[0-9a-f]{32}")
_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}")
_DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
_types = cache(mimetypes.MimeTypes)  # Python's own table, so that every machine agrees


def new_file_id() -> str:
    return f"file_{secrets.token_hex(16)}"


def ids_in(value: Any) -> set[str]:
    """The ids of Tenon's files in a file field's value. Any other id names a file that is kept elsewhere."""
    return {one for one in (value if isinstance(value, list) else [value]) if one and _ID.fullmatch(one)}


def checked_name(given: str) -> str:
    """Without its folders, and without characters that could break a line or disguise the extension."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", given))[-1]
    name = "".join(c for c in last if unicodedata.category(c) != "Cc" and c not in _DIRECTION_CONTROLS).strip()
    if not name.strip(".") or len(name) > limits.FILE_NAME_LENGTH:
        message = f"A file needs a name of 1 to {limits.FILE_NAME_LENGTH} characters, and {quoted(given)} is none."
        raise TenonError(Reason.INVALID_REQUEST, message)
    return name


def checked_type(given: str, name: str) -> str:
    """Without parameters. Browsers state none for a file that they do not know, and then the name decides."""
    if not (stated := given.partition(";")[0].strip().lower()):
        return _types().types_map[True].get(f".{name.rpartition('.')[2].lower()}", UNKNOWN_TYPE)
    if not _TYPE.fullmatch(stated):
        raise TenonError(Reason.INVALID_REQUEST, f"{quoted(given)} is no media type. Give one such as image/png.")
    return stated


def check_size(size: int | None) -> int:
    if size is None or size < 0:
        raise TenonError(Reason.INVALID_REQUEST, "An upload must state its size in bytes before it begins.")
    if size > limits.FILE_BYTES:
        message = f"The file has {size:,} bytes, and the limit is {limits.FILE_BYTES >> 20} MB. Split or compress it."
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)
    return size


def is_constrained(field: Field) -> bool:
    return bool(field.body.get("accept") or field.body.get("maxSize"))


def constraint_failure(field: Field, name: str, content_type: str, size: int) -> FieldError | None:
    """Against `maxSize` and `accept`. A stored one that cannot be read lets no file pass."""
    most, accepted = field.body.get("maxSize"), field.body.get("accept")
    if most and not (type(most) in (int, float) and size <= most):
        message = f"{field.label} takes files of at most {quoted(most)} bytes, and this one has {size}"
        return FieldError(field.name, "max_size", message)
    entries = accepted if isinstance(accepted, list) else str(accepted).split(",")
    if accepted and not any(_matches(str(entry).strip().lower(), name.lower(), content_type) for entry in entries):
        message = f"{field.label} takes only {quoted(accepted)}, and {quoted(name)} is {content_type}"
        return FieldError(field.name, "invalid_file_type", message)
    return None


def _matches(entry: str, name: str, content_type: str) -> bool:
    if entry.startswith("."):
        return name.endswith(entry)
    return entry in ("*", "*/*", content_type, f"{content_type.partition('/')[0]}/*")
