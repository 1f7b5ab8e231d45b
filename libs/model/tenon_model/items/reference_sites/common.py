"""The rules that several types of item share."""

import re
from typing import Any

from tenon_model.expressions import source_of
from tenon_model.filters import FIELD, LOGICAL, is_field_reference, is_nested
from tenon_model.items.permissions import STOCK_SETS
from tenon_model.items.reference_sites.walk import Rule, Steps, Walk, item, keys

_SORT_TERM = re.compile(r"(?:^|,)\s*+[-+]?+([^\s,]+)")


def view_name(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A view's name, in full or as the part after its object's."""
    if isinstance(value, str) and value and ("." in value or owner):
        walk.item("view", value if "." in value else f"{owner}.{value}", at, written=value)


def fields(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A field's name, a map with a `field`, or a list of either."""
    if isinstance(value, list):
        for index, inner in enumerate(value):
            fields(walk, inner, (*at, index), owner)
    elif isinstance(value, dict):
        walk.field(owner, value.get("field"), (*at, "field"), at)
    else:
        walk.field(owner, value, at, at)


def field_entry(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A map with a `field`, in a place where bare text means something else."""
    if isinstance(value, dict):
        fields(walk, value, at, owner)


def naming_fields(*names: str) -> dict[str, Rule]:
    return dict.fromkeys(names, fields)


def field_keys(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    for key in value if isinstance(value, dict) else ():
        walk.field(owner, key, (*at, key), (*at, key), in_key=True)


def sort(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """`[{field, order}]`, or text such as `-due, name desc`."""
    if isinstance(value, list):
        for index, inner in enumerate(value):
            sort(walk, inner, (*at, index), owner)
    elif isinstance(value, str):
        for term in _SORT_TERM.finditer(value):
            walk.field(owner, term[1], at, at, start=term.start(1))
    else:
        fields(walk, value, at, owner)


def where(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A filter: `{field: test, $or: [...]}`, `[{field, operator, value}]` or `["or", [field, operator, value]]`."""
    if isinstance(value, list):
        if len(value) > 1 and isinstance(value[0], str) and isinstance(value[1], str):
            walk.field(owner, value[0], (*at, 0), at)
            _other_field(walk, value[-1], (*at, len(value) - 1), owner, at)
        else:
            for index, inner in enumerate(value):
                where(walk, inner, (*at, index), owner)
    elif isinstance(value, dict):
        # An object may have a field named `field`, so a lone map is a rule only if it has an operator.
        in_rules = isinstance(at[-1], int) and at[-2] not in ("$and", "$or")
        if "field" in value and (in_rules or "operator" in value):
            fields(walk, value, at, owner)
            _other_field(walk, value.get("value"), (*at, "value"), owner, at)
        else:
            field_keys(walk, value, at, owner)
            for key, test in value.items():
                if key in LOGICAL:
                    where(walk, test, (*at, key), owner)
                elif is_nested(test):
                    where(walk, test, (*at, key), owner and f"{owner}.{key}")
                elif isinstance(test, dict):
                    _other_field(walk, test, (*at, key), owner, (*at, key))
                    for operator, operand in test.items():
                        _other_field(walk, operand, (*at, key, operator), owner, (*at, key))


def _other_field(walk: Walk, operand: Any, at: Steps, owner: str | None, holder: Steps) -> None:
    """`{"$field": NAME}`, whose `addDays` may be another."""
    if is_field_reference(operand):
        walk.field(owner, operand[FIELD], (*at, FIELD), holder)
        _other_field(walk, operand.get("addDays"), (*at, "addDays"), owner, holder)


def expression(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """CEL that Tenon does not evaluate. It need only parse, but its `record.x` follows a rename."""
    if source := source_of(value):
        walk.expressions.append((at, source))
        walk.uses(owner, value, at, "record", "previous")


CHART = keys(dataset=item("dataset"))
"""A widget, a report or a block of one."""

_STOCK_CAPABILITIES = frozenset(name for stock in STOCK_SETS.values() for name in stock.get("systemPermissions", ()))
OBJECT = item("object")
CAPABILITY = item("capability", _STOCK_CAPABILITIES)
PERMISSION = item("permission", frozenset(STOCK_SETS))
DATASOURCE = item("datasource", frozenset({"default"}))
SHOWN_IF = dict.fromkeys(("visible", "visibleWhen", "visibleOn", "visibility", "disabled"), expression)
GUARDS = {**SHOWN_IF, "requiredPermissions": CAPABILITY}
