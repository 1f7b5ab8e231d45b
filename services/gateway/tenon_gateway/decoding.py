"""From a REST request's parts into a request message. Whatever no field takes is refused, never ignored."""

import re
from functools import cache
from typing import Any, NoReturn

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from tenon_gateway.fields import JSON, TIMESTAMP, map_value, message_name, rest_options
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted

Path = tuple[FieldDescriptor, ...]
"""A field, after the inline messages that lead to it."""

_SCALARS: dict[int, tuple[type, str]] = {
    FieldDescriptor.CPPTYPE_STRING: (str, "text"),
    FieldDescriptor.CPPTYPE_BOOL: (bool, "true or false"),
    FieldDescriptor.CPPTYPE_INT32: (int, "a whole number"),
    FieldDescriptor.CPPTYPE_INT64: (int, "a whole number"),
    FieldDescriptor.CPPTYPE_DOUBLE: (float, "a number"),
}
_INTEGER = re.compile(r"-?[0-9]{1,19}")


@cache
def fields_by_key(descriptor: Descriptor) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for field in descriptor.fields:
        options = rest_options(field)
        if options.inline and field.message_type and message_name(field) != JSON:
            paths |= {key: (field, *path) for key, path in fields_by_key(field.message_type).items()}
        elif not options.other_parameters:
            paths |= dict.fromkeys((field.json_name, *options.alias), (field,))
    return paths


def set_parameter(request: Message, path: Path, key: str, text: str) -> None:
    """Sets a field from the text of a path segment, a query parameter or a header."""
    holder, field = _holder(request, path)
    if message_name(field) == JSON:
        getattr(holder, field.name).text = text  # the service reads it, and knows what to say of a bad one
        return
    for part in text.split(",") if field.is_repeated else [text]:
        if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL and part in ("true", "false"):
            raw = part.encode()
        elif _SCALARS.get(field.cpp_type, (str,))[0] is int and _INTEGER.fullmatch(part):
            raw = str(int(part)).encode()
        else:
            raw = msgspec.json.encode(part)
        _set_one(holder, field, msgspec.Raw(raw), key)


def set_body(request: Message, path: Path, text: str) -> None:
    """Fills the field at `path` from the body or, if `path` is empty, the whole request."""
    if path and message_name(path[-1]) == JSON and not path[-1].is_repeated:
        getattr(request, path[-1].name).text = text
        return
    try:
        raw = msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        jsontext.parse(text, "The body")  # raises, with the line and column
        _refuse("The body is not usable JSON.")
    if path:
        _set(*_holder(request, path), raw, "")
    else:
        _fill(request, raw, "")


def _fill(message: Message, raw: msgspec.Raw, place: str) -> None:
    known = fields_by_key(message.DESCRIPTOR)
    for key, value in _decode(raw, dict[str, msgspec.Raw], place, "a JSON object").items():
        if key not in known:
            _refuse(f"{_shown(place)} has the unknown key {quoted(key)}. It takes: {', '.join(known) or 'no keys'}.")
        _set(*_holder(message, known[key]), value, f"{place}.{key}".removeprefix("."))


def _set(holder: Message, field: FieldDescriptor, raw: msgspec.Raw, place: str) -> None:
    if len(raw) == 4 and bytes(raw) == b"null":
        return
    if entry := map_value(field):
        kind, expected = _SCALARS[entry.cpp_type]
        for key, value in _decode(raw, dict[str, msgspec.Raw], place, "a JSON object").items():
            getattr(holder, field.name)[key] = _decode(value, kind, f"{place}.{key}", expected)
    elif field.is_repeated:
        for index, value in enumerate(_decode(raw, list[msgspec.Raw], place, "a list")):
            _set_one(holder, field, value, f"{place}[{index}]")
    else:
        _set_one(holder, field, raw, place)


def _set_one(holder: Message, field: FieldDescriptor, raw: msgspec.Raw, place: str) -> None:
    if field.message_type:
        inner = getattr(holder, field.name).add() if field.is_repeated else getattr(holder, field.name)
        inner.SetInParent()
        _set_message(inner, raw, place)
        return
    kind, expected = _SCALARS[field.cpp_type]
    value = _decode(raw, kind, place, expected)
    try:
        if field.is_repeated:
            getattr(holder, field.name).append(value)
        else:
            setattr(holder, field.name, value)
    except ValueError:
        _refuse(f"{_shown(place)} is out of range.")


def _set_message(message: Any, raw: msgspec.Raw, place: str) -> None:
    if message.DESCRIPTOR.full_name == JSON:
        message.text = str(raw, "utf-8")
    elif message.DESCRIPTOR.full_name == TIMESTAMP:
        expected = "a time with its offset, such as 2030-01-31T12:00:00Z"
        try:
            message.FromJsonString(_decode(raw, str, place, expected))
        except (ValueError, OverflowError):
            _refuse(f"{_shown(place)} must be {expected}.")
    else:
        _fill(message, raw, place)


def _holder(message: Message, path: Path) -> tuple[Message, FieldDescriptor]:
    for field in path[:-1]:
        message = getattr(message, field.name)
        message.SetInParent()
    return message, path[-1]


def _decode(raw: msgspec.Raw, kind: Any, place: str, expected: str) -> Any:
    try:
        return msgspec.json.decode(raw, type=kind)
    except msgspec.DecodeError:
        _refuse(f"{_shown(place)} must be {expected}.")


def _shown(place: str) -> str:
    return f"`{place[:200]}`" if place else "The body"


def _refuse(message: str) -> NoReturn:
    raise TenonError(Reason.INVALID_REQUEST, message) from None
