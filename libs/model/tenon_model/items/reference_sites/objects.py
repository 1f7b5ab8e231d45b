"""The places in objects and their extensions."""

import re
from typing import Any

from tenon_model.items.reference_sites.common import (
    CAPABILITY,
    DATASOURCE,
    OBJECT,
    SHOWN_IF,
    expression,
    field_keys,
    fields,
    naming_fields,
    where,
)
from tenon_model.items.reference_sites.screens import ACTION, view_settings
from tenon_model.items.reference_sites.walk import (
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
_TITLE_FIELD = re.compile(r"\{\s*+(?:record\.)?([\w.]++)")


def _rules(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _VALIDATION(walk, value, at, owner)


def _evaluated(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    walk.evaluated(owner, value, at, "record", "previous")


def _on_parent(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    walk.on_parent(owner, value, at)


def _rules_on_parent(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _PARENT_IN_RULE(walk, value, at, owner)


def _default(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    if isinstance(value, dict):  # bare text is a literal
        _evaluated(walk, value, at, owner)


def _title(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """`{name}` or `{{record.name}}`, in bare text or in an envelope."""
    text, steps = (value.get("source"), (*at, "source")) if isinstance(value, dict) else (value, at)
    for token in _TITLE_FIELD.finditer(text) if isinstance(text, str) else ():
        walk.field(owner, token[1], steps, at, start=token.start(1))


def _autonumber_format(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    for token in _FORMAT_FIELD.finditer(value) if isinstance(value, str) else ():
        walk.field(owner, token[1], at, at, start=token.start(1))


def _summary(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    (_COUNT if dig(value, "function") == "count" else _SUMMARY)(walk, value, at, None)


_VALIDATION = keys(
    naming_fields("field", "fields"), condition=_evaluated, when=_evaluated, then=_rules, otherwise=_rules
)
_PARENT_IN_RULE = keys(condition=_on_parent, when=_on_parent, then=_rules_on_parent, otherwise=_rules_on_parent)
_COUNT = about("object", relationshipField=fields, filter=where, field=mention(fields))
_SUMMARY = about("object", naming_fields("field", "relationshipField"), filter=where)
_LOOKUP = about("reference", naming_fields("displayField", "descriptionField", "lookupColumns"), lookupFilters=where)
_FIELD_TARGETS = values(
    both(
        keys(picklist=item("picklist"), requiredPermissions=CAPABILITY),
        by_type(
            **dict.fromkeys(("lookup", "master_detail", "tree"), unowned(_LOOKUP)),
            summary=keys(summaryOperations=_summary),
        ),
    )
)
_FIELD_DISPLAY = keys(
    naming_fields("dependsOn", "inlineColumns", "inlineAmountField", "relatedListColumns"),
    relatedListFilter=where,
    visibleWhen=expression,
)
_FIELD_USES = keys(
    fields=values(
        both(
            keys(
                requiredWhen=_evaluated,
                readonlyWhen=_evaluated,
                options=keys(visibleWhen=_evaluated),
                defaultValue=_default,
            ),
            mention(_FIELD_DISPLAY),
            by_type(
                formula=keys(expression=_evaluated),
                autonumber=keys(autonumberFormat=_autonumber_format, format=_autonumber_format),
            ),
        )
    ),
    indexes=keys(fields=fields),
    validations=_VALIDATION,
)
_PARENT_USES = keys(
    fields=values(keys(requiredWhen=_on_parent, readonlyWhen=_on_parent, options=keys(visibleWhen=_on_parent))),
    validations=_rules_on_parent,
)
_DEFINITION = keys(
    fields=_FIELD_TARGETS,
    datasource=DATASOURCE,
    requiredPermissions=both(CAPABILITY, values(CAPABILITY)),
)
_LIST_VIEWS = keys(listViews=values(view_settings))
_OWN_FIELDS = keys(fields=field_keys)
_OWN_SETTINGS = keys(
    naming_fields("nameField", "displayNameField", "stageField", "highlightFields", "searchableFields"),
    titleFormat=_title,
    actions=each(both(ACTION, keys(name=mention(item("action"))))),
    listViews=values(view_settings),
    activityMilestones=fields,
    fieldGroups=keys(SHOWN_IF),
    userActions=values(keys(visibleWhen=expression, disabledWhen=expression)),
    publicSharing=keys(redactFields=fields, eligibility=expression),
    lifecycle=values(keys(field=fields, onlyWhen=where)),
    tenancy=keys(naming_fields("tenantField", "organizationField")),
    external=keys(columnMap=values(fields)),
)


def definition(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    name = value.get("name")
    both(_DEFINITION, mention(both(_FIELD_USES, _OWN_FIELDS, _OWN_SETTINGS)), _PARENT_USES)(
        walk, value, at, as_owner(name)
    )
    if not walk.mentions:  # its list views depend on other objects' fields, as any view does
        in_views = Walk(mentions=False)
        _LIST_VIEWS(in_views, value, at, as_owner(name))
        walk.path_sites += in_views.path_sites
    walk.sites = [
        site._replace(binding=False) if (site.type, site.name) == ("object", name) else site for site in walk.sites
    ]


def extension(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    name, own = value.get("extend"), value["fields"] if isinstance(value.get("fields"), dict) else {}
    both(keys(extend=OBJECT, fields=_FIELD_TARGETS), _FIELD_USES, mention(_OWN_FIELDS), _PARENT_USES)(
        walk, value, at, as_owner(name)
    )
    walk.sites = [
        site._replace(binding=False) if site.name == name and site.field in own else site for site in walk.sites
    ]
