"""Which of an object's fields one caller may not read or write."""

from typing import NamedTuple

from tenon_model import rights
from tenon_model.objects.derivations import derived_from
from tenon_model.objects.system_fields import ID
from tenon_records.access.context import AccessContext
from tenon_records.schema.objects import RecordObject
from tenon_records.schema.snapshots import EffectiveRights


class ClosedFields(NamedTuple):
    """The fields of one object that are closed to one caller."""

    hidden: frozenset[str]
    """Those that they may not read."""
    locked: frozenset[str]
    """Those that they may not write."""
    withheld: frozenset[str]
    """The formulas that are served as null."""


def closed_fields(subject: RecordObject, caller: AccessContext) -> ClosedFields:
    granted, is_system = caller.rights, caller.principal.system
    hidden, locked = set(subject.restrictions.hidden), set(subject.restrictions.locked)
    if is_system:
        hidden.update(name for name, field in subject.fields.items() if field.body.get("internal"))
    for name, field in () if is_system else subject.fields.items():
        given = granted.fields.get(f"{subject.name}.{name}")
        capable = granted.capabilities.issuperset(rights.field_capabilities(field.body))
        if (given and not given.readable) or not rights.may_read(field.body, granted.capabilities):
            hidden.add(name)
        if (given and not given.editable) or not capable:
            locked.add(name)
    hidden.discard(ID)
    derived = _derived_from(hidden, subject, granted) if hidden else set()
    withheld = frozenset(name for name in derived if subject.fields[name].formula)
    return ClosedFields(frozenset(hidden | (derived - withheld)), frozenset(locked - {ID}), withheld)


def _derived_from(hidden: set[str], subject: RecordObject, granted: EffectiveRights) -> set[str]:
    """A permission set may name one of them as readable, unless it is made from an internal field."""
    definition, fields = subject.definition, subject.fields
    named = {name for name in fields if f"{subject.name}.{name}" in granted.fields}
    internal = {name for name in hidden if fields[name].body.get("internal")}
    return (derived_from(definition, hidden, but=named) | derived_from(definition, internal)) - hidden
