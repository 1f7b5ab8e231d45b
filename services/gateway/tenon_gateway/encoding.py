"""From a response message to values that msgspec writes as JSON. JSON text is spliced in, never parsed."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from tenon_gateway.fields import JSON, TIMESTAMP, enum_words, map_value, message_name, rest_options
from tenon_model import clock

Encoder = Callable[[Any], Any]

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def is_nullable(field: FieldDescriptor) -> bool:
    """It is declared `optional`, which protoc turns into a oneof of its own."""
    return field.containing_oneof is not None and field.containing_oneof.name.startswith("_")


def may_be_absent(field: FieldDescriptor) -> bool:
    options = rest_options(field)
    return options.omit_empty or options.inline or (field.has_presence and not is_nullable(field))


@cache
def message_encoder(descriptor: Descriptor) -> Callable[[Message], dict[str, Any]]:
    steps = []
    for field in descriptor.fields:
        options = rest_options(field)
        if not options.header:
            omitted = _EMPTY
            if options.omit_empty and field.type in (field.TYPE_BOOL, field.TYPE_ENUM):
                omitted = (*_EMPTY, _value_encoder(field)(0))
            steps.append(
                (field.json_name, field_encoder(field), omitted if may_be_absent(field) else (), options.inline)
            )

    def encode(message: Message) -> dict[str, Any]:
        document: dict[str, Any] = {}
        for key, value_of, omitted, inline in steps:
            value = value_of(message)
            if value in omitted:
                continue
            if inline:
                document |= _KEYS.decode(value) if isinstance(value, msgspec.Raw) else value
            else:
                document[key] = value
        return document

    return encode


def field_encoder(field: FieldDescriptor) -> Encoder:
    """Takes the message that holds the field. An unset field is None."""
    name, entry = field.name, map_value(field)
    encode = _value_encoder(entry or field)
    if entry:
        return lambda message: {key: encode(value) for key, value in sorted(getattr(message, name).items())}
    if field.is_repeated:
        return lambda message: [encode(value) for value in getattr(message, name)]
    if not (field.has_presence or field.enum_type):
        return attrgetter(name)
    if field.has_presence:
        return lambda message: encode(getattr(message, name)) if message.HasField(name) else None
    return lambda message: encode(getattr(message, name))


def _value_encoder(field: FieldDescriptor) -> Encoder:
    if message_name(field) == JSON:
        return lambda value: msgspec.Raw(value.text or "null")
    if message_name(field) == TIMESTAMP:
        return lambda value: clock.iso(value.ToMilliseconds())
    if descriptor := field.message_type:
        return lambda value: message_encoder(descriptor)(value)  # late, since a message may hold its own kind
    if enum := field.enum_type:
        return enum_words(enum).get
    return lambda value: value
