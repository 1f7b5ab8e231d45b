"""From a REST request's parts into a request message. Whatever no field takes is refused, never ignored."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NoReturn

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from tenon_gateway.encoding import is_nullable
from tenon_gateway.fields import JSON, TIMESTAMP, enum_words, map_value, message_name, rest_options
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted

Path = tuple[FieldDescriptor, ...]
"""A field, after the inline messages that lead to it."""

_SCALARS: dict[int, type] = {
    FieldDescriptor.CPPTYPE_STRING: str,
    FieldDescriptor.CPPTYPE_BOOL: bool,
    FieldDescriptor.CPPTYPE_INT32: int,
    FieldDescriptor.CPPTYPE_INT64: int,
}
_EXPECTED = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "a JSON object"}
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
    kind = _SCALARS.get(field.cpp_type)
    for part in text.split(",") if field.is_repeated else [text]:
        if kind is bool and part in ("true", "false"):
            _set_one(holder, field, part == "true", key)
        else:
            _set_one(holder, field, int(part) if kind is int and _INTEGER.fullmatch(part) else part, key)


def set_body(request: Message, field: FieldDescriptor, text: str) -> None:
    """Makes the body one field. A document is passed on unparsed."""
    if message_name(field) == JSON and not field.is_repeated:
        getattr(request, field.name).text = text
    else:
        _set(request, field, jsontext.parse(text, "The body"), "")


def set_keys(message: Message, known: Mapping[str, Path], document: Any, location: str = "") -> None:
    refuse_rival_names(known, _expect(dict, document, location))
    for key, value in document.items():
        if key not in known:
            _refuse(location, f"has the unknown key {quoted(key)}. It takes: {', '.join(known) or 'no keys'}")
        if value is not None:
            _set(*_holder(message, known[key]), value, f"{location}.{key}".removeprefix("."))
        elif rest_options(known[key][-1]).null_clears:
            _set(*_holder(message, known[key]), "", key)


def refuse_rival_names(known: Mapping[str, Path], given: Mapping[str, Any]) -> None:
    """Of two names for one field, the later would silently replace the earlier."""
    first: dict[Path, str] = {}
    for key, value in given.items():
        if key in known and value is not None and given[other := first.setdefault(known[key], key)] != value:
            message = f"{quoted(other)} and {quoted(key)} mean the same, but their values differ. Give only one."
            raise TenonError(Reason.INVALID_REQUEST, message)


def refuse_null_selectors(known: Mapping[str, Path], document: Mapping[str, Any]) -> None:
    """Where leaving a key out means "any" or "for real", a script's unset variable must not mean that too."""
    for key, value in document.items():
        field = known[key][-1]
        selects = is_nullable(field) or (field.is_repeated and not map_value(field)) or field.name == "dry_run"
        if value is None and selects:
            _refuse(key, "is null. Give it a value, or leave it out")


def refuse_empty(name: str) -> NoReturn:
    """An empty `package`, `state` or `If-Match` would count as none, and the write would reach further than meant."""
    raise TenonError(Reason.INVALID_REQUEST, f"{quoted(name)} is empty. Give it a value, or leave it out.")


def _set(holder: Message, field: FieldDescriptor, value: Any, location: str) -> None:
    if entry := map_value(field):
        for key, inner in _expect(dict, value, location).items():
            getattr(holder, field.name)[key] = _expect(_SCALARS[entry.cpp_type], inner, f"{location}.{key}")
    elif field.is_repeated:
        for index, inner in enumerate(_expect(list, value, location)):
            _set_one(holder, field, inner, f"{location}[{index}]")
    else:
        _set_one(holder, field, value, location)


def _set_one(holder: Message, field: FieldDescriptor, value: Any, location: str) -> None:
    if field.message_type:
        inner = getattr(holder, field.name).add() if field.is_repeated else getattr(holder, field.name)
        inner.SetInParent()
        _set_message(inner, value, location)
        return
    if type(value) is int and rest_options(field).takes_integer:
        value = str(value)
    if field.enum_type:
        numbers = {word: number for number, word in enum_words(field.enum_type).items() if number}
        if _expect(str, value, location) not in numbers:
            _refuse(location, f"must be one of: {', '.join(numbers)}")
        value = numbers[value]
    else:
        _expect(_SCALARS[field.cpp_type], value, location)
    try:
        if field.is_repeated:
            getattr(holder, field.name).append(value)
        else:
            setattr(holder, field.name, value)
    except ValueError:
        _refuse(location, "is out of range")


def _set_message(message: Any, value: Any, location: str) -> None:
    if message.DESCRIPTOR.full_name == JSON:
        message.text = jsontext.dump(value)
    elif message.DESCRIPTOR.full_name == TIMESTAMP:
        try:
            message.FromJsonString(value)
        except (ValueError, OverflowError):
            _refuse(location, "must be a time with its offset, such as 2030-01-31T12:00:00Z")
    else:
        set_keys(message, fields_by_key(message.DESCRIPTOR), value, location)


def _holder(message: Message, path: Path) -> tuple[Message, FieldDescriptor]:
    for field in path[:-1]:
        message = getattr(message, field.name)
        message.SetInParent()
    return message, path[-1]


def _expect(kind: type, value: Any, location: str) -> Any:
    if type(value) is not kind:
        _refuse(location, f"must be {_EXPECTED[kind]}")
    return value


def _refuse(location: str, problem: str) -> NoReturn:
    raise TenonError(
        Reason.INVALID_REQUEST, f"{f'`{location[:200]}`' if location else 'The body'} {problem}."
    ) from None
