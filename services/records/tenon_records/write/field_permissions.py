"""Field permissions on a write. A right guess of an unreadable value gets the same answer as a wrong one."""

from collections.abc import Collection
from typing import Any

from tenon_model.errors import quoted
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import Field
from tenon_model.objects.values import BadValueError, normalised
from tenon_records.access.accessors import ObjectAccessor


def unreadable(accessor: ObjectAccessor, organization: str | None) -> Collection[str]:
    """The fields of a stored record of that organization whose values the caller may not learn."""
    access = accessor.access
    return access.hidden | access.withheld if access.may_read(organization) else accessor.object.fields.keys()


def editable_values(accessor: ObjectAccessor, data: Document, known: Document) -> Document:
    """`data` without the uneditable values that only repeat `known`, the readable part of the stored record.

    Any other value for an uneditable field is refused.
    """
    if not accessor.access.locked and data.keys() <= accessor.object.fields.keys():
        return data
    repeated = set()
    for name, value in data.items():
        field = accessor.field(name)
        if name in accessor.access.locked and field.stored and not field.readonly:
            if name not in known or not _repeats(field, value, known[name]):
                message = f"You may not write {quoted(name)} of {quoted(accessor.name)}. Leave it out."
                raise accessor.access.denial(message, field=name)
            repeated.add(name)
    return {name: value for name, value in data.items() if name not in repeated} if repeated else data


def _repeats(field: Field, value: Any, stored: Any) -> bool:
    """A secret is read as its mask, so only the mask repeats it."""
    try:
        return bool(value == stored or (field.kind not in MASKED and normalised(field, value) == stored))
    except BadValueError:
        return False
