"""What the transcoder asks of a field's descriptor."""

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from tenon.api.v1 import options_pb2

JSON = "tenon.api.v1.Json"
TIMESTAMP = "google.protobuf.Timestamp"


def rest_options(field: FieldDescriptor) -> options_pb2.RestField:
    return field.GetOptions().Extensions[options_pb2.rest_field]


def marked(message: Descriptor, option: str) -> str | None:
    """The name of the field that has this REST option."""
    return next((field.name for field in message.fields if getattr(rest_options(field), option)), None)


def message_name(field: FieldDescriptor) -> str:
    return field.message_type.full_name if field.message_type else ""


def enum_words(enum: EnumDescriptor) -> dict[int, str]:
    """Each value as REST spells it: ACTION_CREATE is `create`."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return {value.number: value.name.removeprefix(prefix).lower() for value in enum.values}


def map_value(field: FieldDescriptor) -> FieldDescriptor | None:
    """The value's descriptor, if the field is a map."""
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None
