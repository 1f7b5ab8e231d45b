"""Which fields' values are made from other fields of the same record, and so can give those away."""

from collections.abc import Collection, Container

from tenon_model.expressions import compiled, source_of
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.fields import Field, is_envelope


def derived_from(definition: ObjectDefinition, sources: Collection[str], but: Container[str] = ()) -> set[str]:
    """The formulas, autonumbers and expression defaults that read `sources`, directly or through one another.

    Those in `but` are neither returned nor followed.
    """
    waiting = [field for field in definition.fields.values() if field.name not in sources and field.name not in but]
    found: set[str] = set()
    latest = set(sources)
    while latest:
        latest = {field.name for field in waiting if field.name not in found and _reads(field, latest)}
        found |= latest
    return found


def _reads(field: Field, names: set[str]) -> bool:
    if field.autonumber and not names.isdisjoint(field.autonumber.fields):
        return True
    source = field.formula or (source_of(field.default) if is_envelope(field.default) else None)
    return source is not None and any(compiled(source).may_read("record", name) for name in names)
