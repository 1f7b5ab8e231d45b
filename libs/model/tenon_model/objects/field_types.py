"""The 49 field types."""

from enum import StrEnum, auto
from typing import Final

import msgspec


class Kind(StrEnum):
    """What one value is. Types of one kind differ only in how an app shows them."""

    TEXT = auto()
    EMAIL = auto()
    URL = auto()
    PHONE = auto()
    AUTONUMBER = auto()
    PASSWORD = auto()
    SECRET = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    DATE = auto()
    DATETIME = auto()
    TIME = auto()
    OPTION = auto()
    REFERENCE = auto()
    FILE = auto()
    JSON = auto()
    COMPOSITE = auto()
    RECORD = auto()
    REPEATER = auto()
    VECTOR = auto()
    LOCATION = auto()
    ADDRESS = auto()
    FORMULA = auto()
    SUMMARY = auto()


TEXTS: Final = frozenset({Kind.TEXT, Kind.EMAIL, Kind.URL, Kind.PHONE, Kind.AUTONUMBER})
TEXTUAL: Final = TEXTS | {Kind.OPTION, Kind.REFERENCE, Kind.FILE}
"""Their values compare as text."""
MASKED: Final = frozenset({Kind.PASSWORD, Kind.SECRET})
COMPUTED: Final = frozenset({Kind.FORMULA, Kind.SUMMARY})
STRUCTURED: Final = frozenset(
    {Kind.JSON, Kind.COMPOSITE, Kind.RECORD, Kind.REPEATER, Kind.VECTOR, Kind.LOCATION, Kind.ADDRESS}
)


class FieldType(msgspec.Struct, frozen=True):
    """How the values of one field type are held."""

    kind: Kind
    multiple: bool | None = False
    """Whether a value is a list of that kind. None leaves it to the field's `multiple`."""


FIELD_TYPES: Final[dict[str, FieldType]] = {
    name: field_type
    for names, field_type in {
        "text textarea markdown html richtext code signature qrcode color": FieldType(Kind.TEXT),
        "email": FieldType(Kind.EMAIL),
        "url": FieldType(Kind.URL),
        "phone": FieldType(Kind.PHONE),
        "autonumber": FieldType(Kind.AUTONUMBER),
        "password": FieldType(Kind.PASSWORD),
        "secret": FieldType(Kind.SECRET),
        "number currency percent rating slider progress": FieldType(Kind.NUMBER),
        "boolean toggle": FieldType(Kind.BOOLEAN),
        "date": FieldType(Kind.DATE),
        "datetime": FieldType(Kind.DATETIME),
        "time": FieldType(Kind.TIME),
        "select radio": FieldType(Kind.OPTION, multiple=None),
        "multiselect checkboxes tags": FieldType(Kind.OPTION, multiple=True),
        "lookup user": FieldType(Kind.REFERENCE, multiple=None),
        "master_detail tree": FieldType(Kind.REFERENCE),
        "file image": FieldType(Kind.FILE, multiple=None),
        "avatar video audio": FieldType(Kind.FILE),
        "json": FieldType(Kind.JSON),
        "composite": FieldType(Kind.COMPOSITE),
        "record": FieldType(Kind.RECORD),
        "repeater": FieldType(Kind.REPEATER),
        "vector": FieldType(Kind.VECTOR),
        "location": FieldType(Kind.LOCATION),
        "address": FieldType(Kind.ADDRESS),
        "formula": FieldType(Kind.FORMULA),
        "summary": FieldType(Kind.SUMMARY),
    }.items()
    for name in names.split()
}
