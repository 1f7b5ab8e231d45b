"""The places in objects and their extensions."""

import re
from typing import Any

from tenon_model.items.places.common import CAPABILITY, DATASOURCE, OBJECT, expression, fields, naming_fields, where
from tenon_model.items.places.screens import ACTION, view_settings
from tenon_model.items.places.walk import (
    Steps,
    Walk,
    about,
    as_owner,
    both,
    by_type,
    dig,
    each,
    item,
    keys,
    mention,
    unowned,
    values,
)
from tenon_model.names import PLAIN_NAME

_FORMAT_FIELD = re.compile(rf"\{{({PLAIN_NAME.pattern})\}}")


def _rules(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _VALIDATION(walk, value, at, owner)


def _evaluated(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    walk.evaluated(owner, value, at, "record", "previous")


def _autonumber_format(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    for token in _FORMAT_FIELD.finditer(value) if isinstance(value, str) else ():
        walk.field(owner, token[1], at, at, start=token.start(1))


def _summary(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    (_COUNT if dig(value, "function") == "count" else _SUMMARY)(walk, value, at, None)


def _parent_fields(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """In `requiredWhen` and `readonlyWhen`, `parent` is the master record."""
    definitions = value.items() if isinstance(value, dict) else ()
    masters = [dig(field, "reference") for _, field in definitions if dig(field, "type") == "master_detail"]
    for name, field in definitions if len(masters) == 1 else ():
        for key in ("requiredWhen", "readonlyWhen"):
            if condition := dig(field, key):
                walk.evaluated(as_owner(masters[0]), condition, (*at, name, key), "parent")


_VALIDATION = keys(
    naming_fields("field", "fields"), condition=_evaluated, when=_evaluated, then=_rules, otherwise=_rules
)
_COUNT = about("object", relationshipField=fields, filter=where, field=mention(fields))
_SUMMARY = about("object", naming_fields("field", "relationshipField"), filter=where)
_LOOKUP = about("reference", naming_fields("displayField", "descriptionField", "lookupColumns"), lookupFilters=where)
_FIELD_TARGETS = both(
    values(
        both(
            keys(picklist=item("picklist"), requiredPermissions=CAPABILITY),
            by_type(
                **dict.fromkeys(("lookup", "master_detail", "tree"), unowned(_LOOKUP)),
                summary=keys(summaryOperations=_summary),
            ),
        )
    ),
    _parent_fields,
)
_FIELD_USES = keys(
    fields=values(
        both(
            keys(
                requiredWhen=_evaluated,
                readonlyWhen=_evaluated,
                visibleWhen=mention(expression),
                options=keys(visibleWhen=_evaluated),
            ),
            by_type(
                formula=keys(expression=_evaluated),
                autonumber=keys(autonumberFormat=_autonumber_format, format=_autonumber_format),
            ),
        )
    ),
    indexes=keys(fields=fields),
    validations=_VALIDATION,
)
_DEFINITION = keys(
    fields=_FIELD_TARGETS,
    datasource=DATASOURCE,
    requiredPermissions=both(CAPABILITY, values(CAPABILITY)),
    actions=mention(each(ACTION)),
    listViews=mention(values(view_settings)),
    **dict.fromkeys(("nameField", "highlightFields", "searchableFields"), mention(fields)),
)


def definition(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    name = value.get("name")
    both(_DEFINITION, mention(_FIELD_USES))(walk, value, at, as_owner(name))
    walk.places = [
        place._replace(binding=False) if (place.type, place.name) == ("object", name) else place
        for place in walk.places
    ]


def extension(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    name, own = value.get("extend"), value["fields"] if isinstance(value.get("fields"), dict) else {}
    both(keys(extend=OBJECT, fields=_FIELD_TARGETS), _FIELD_USES)(walk, value, at, as_owner(name))
    walk.places = [
        place._replace(binding=False) if place.name == name and place.field in own else place for place in walk.places
    ]
