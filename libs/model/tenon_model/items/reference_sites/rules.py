"""The rule for each type of item, and the walk of one document."""

from typing import Any

from tenon_model import policies
from tenon_model.expressions import source_of
from tenon_model.items.permissions import STOCK_POSITIONS
from tenon_model.items.reference_sites.common import (
    CAPABILITY,
    CHART,
    DATASOURCE,
    GUARDS,
    OBJECT,
    PERMISSION,
    field_entry,
    field_keys,
    fields,
    naming_fields,
    where,
)
from tenon_model.items.reference_sites.objects import definition, extension
from tenon_model.items.reference_sites.screens import ACTION, INTERFACE, component, navigation, view
from tenon_model.items.reference_sites.walk import (
    ReferenceSite,
    Rule,
    Steps,
    Walk,
    about,
    as_owner,
    both,
    by_type,
    dig,
    each,
    item,
    item_keys,
    keys,
    mention,
    values,
)
from tenon_model.jsontext import Document

_OBJECT_KEYS = frozenset(
    {"object", "objectName", "childObject", "itemObject", "sourceObject", "targetObject", "requiresObject", "reference"}
)


def walk_item(type_name: str, body: Document, *, mentions: bool = False) -> Walk:
    walk = Walk(mentions=mentions)
    if rule := _RULES.get(type_name):
        rule(walk, body, (), None)
    if mentions:
        walk.binding = False
        walk.item(type_name, body.get("name"), ("name",))
        if type_name != "seed":  # its records are data
            _stray_objects(walk, body, (), None)
    return walk


class SharedWalk:
    """One document's walk for several readers. It is made when the first of them asks."""

    def __init__(self, type_name: str, body: Document) -> None:
        self._type_name, self._body = type_name, body
        self._walk: Walk | None = None

    def get(self) -> Walk:
        self._walk = self._walk or walk_item(self._type_name, self._body)
        return self._walk


def _stray_objects(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """Plugins add node types and components, whose settings name objects under the usual keys."""
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            (OBJECT if key in _OBJECT_KEYS and isinstance(inner, str) else _stray_objects)(
                walk, inner, (*at, key), None
            )


def _nodes(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _NODES(walk, value, at, None)


def _record_fields(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A node that reads lists fields, and one that writes maps them to values."""
    (fields if isinstance(value, list) else field_keys)(walk, value, at, owner)


def _start_condition(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """A record trigger's would fail every run if it named a field that is not there."""
    if str(dig(value, "triggerType")).startswith("record-"):
        name = as_owner(dig(value, "objectName"))
        walk.evaluated(name, dig(value, "condition"), (*at, "condition"), "record", "previous")


_REGION = keys(nodes=_nodes)
_START = both(about("objectName", timeRelative=about("object", dateField=fields, filter=where)), _start_condition)
_RECORD_NODE = keys(config=about("objectName", filter=where, fields=_record_fields))
_NODES = each(
    by_type(
        **dict.fromkeys(("get_record", "create_record", "update_record", "delete_record"), _RECORD_NODE),
        **dict.fromkeys(("subflow", "map"), keys(config=keys(flowName=item("flow")))),
        start=keys(config=_START),
        screen=keys(config=about("objectName", defaults=field_keys)),
        notify=keys(config=keys(template=mention(item("email_template")))),
        loop=keys(config=keys(body=_REGION)),
        parallel=keys(config=keys(branches=_REGION)),
        try_catch=keys(config=keys({"try": _REGION, "catch": _REGION})),
    )
)


def _field_permissions(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    for key in value if isinstance(value, dict) else ():
        name, _, field = key.partition(".")
        walk.item("object", name, (*at, key), in_key=True)
        walk.field(as_owner(name), field, (*at, key), (*at, key), in_key=True, start=len(name) + 1)


def _row_policy(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _POLICY_ITEMS(walk, value, at, None)
    clauses = mention(_POLICY_FIELDS) if dig(value, "enabled") is False else _POLICY_FIELDS
    clauses(walk, value, at, as_owner(dig(value, "object")))


def _predicate(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """It has no holder: dropping it with a field would lift the restriction."""
    if owner and isinstance(value, str):
        spans = list(policies.field_spans(value))
        occurrences = spans if walk.mentions else dict(spans).items()
        for (*via, name), span in occurrences:
            walk.add(ReferenceSite("object", owner, name, at, span, False, (), walk.binding, tuple(via)))


_POLICY_FIELDS = keys(using=_predicate, check=_predicate)
_POLICY_ITEMS = keys(object=OBJECT, positions=item("position", STOCK_POSITIONS))


def _rule_condition(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    (keys(source=_predicate) if isinstance(value, dict) else _predicate)(walk, value, at, owner)


def _hook_condition(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """Its fields must exist: one that cannot be evaluated refuses every write."""
    if source := source_of(value):
        walk.expressions.append((at, source))
        walk.evaluated(owner, value, at, "record", "previous")


def _recipient_field(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    walk.field(owner, value, at, ())


def _seed_records(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """Only its first use of a field binds, so that a large seed has few references."""
    seen: set[str] = set()
    for index, record in enumerate(value) if isinstance(value, list) else ():
        if isinstance(record, dict):
            if not seen.issuperset(record):
                field_keys(walk, {key: None for key in record if key not in seen}, (*at, index), owner)
                seen.update(record)
            _ALL_KEYS(walk, record, (*at, index), owner)


def _book_page(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    if isinstance(value, dict):
        walk.item("doc", value.get("doc"), (*at, "doc"))
    elif value not in ("---", "..."):  # a separator, and "all the others"
        walk.item("doc", value, at)


_ALL_KEYS = mention(field_keys)
_TRANSLATED = keys(
    objects=item_keys(
        "object",
        keys(
            fields=field_keys,
            _actions=item_keys("action"),
            _views=item_keys("view"),
        ),
    ),
    apps=item_keys("app"),
    dashboards=item_keys("dashboard"),
    datasets=item_keys("dataset"),
    reports=item_keys("report"),
    pages=item_keys("page"),
    flows=item_keys("flow"),
    picklists=item_keys("picklist"),
    globalActions=item_keys("action"),
)

_RULES: dict[str, Rule] = {
    "external_catalog": keys(datasource=DATASOURCE),
    "picklist_extension": keys(extend=item("picklist")),
    "object": definition,
    "object_extension": extension,
    "permission": keys(
        objects=item_keys("object"),
        fields=_field_permissions,
        systemPermissions=CAPABILITY,
        tabPermissions=item_keys("app"),
        rowLevelSecurity=each(_row_policy),
        adminScope=mention(keys(assignablePermissionSets=PERMISSION)),
    ),
    "position": keys(permissionSets=PERMISSION),
    "sharing_rule": about(
        "object",
        condition=_rule_condition,
        sharedWith=by_type(field=keys(value=_recipient_field), position=mention(keys(value=item("position")))),
    ),
    "hook": about("object", condition=_hook_condition),
    "view": view,
    "page": about("object", regions=component, slots=component, interfaceConfig=INTERFACE),
    "action": ACTION,
    "dataset": about(
        "object",
        include=fields,
        filter=where,
        dimensions=each(field_entry),
        measures=both(each(field_entry), keys(filter=where)),
    ),
    "dashboard": keys(
        widgets=CHART,
        globalFilters=keys(optionsFrom=about("object", naming_fields("valueField", "labelField"), filter=where)),
    ),
    "report": both(CHART, keys(blocks=CHART)),
    "app": keys(
        navigation=navigation,
        areas=keys(GUARDS, navigation=navigation),
        requiredPermissions=CAPABILITY,
        defaultAgent=mention(item("agent")),
    ),
    "flow": _REGION,
    "tool": keys(objectName=OBJECT),
    "skill": keys(tools=item("tool")),
    "agent": keys(skills=item("skill")),
    # One locale's texts, or a map of locales.
    "translation": mention(both(_TRANSLATED, values(_TRANSLATED))),
    "api": both(
        keys(objectParams=keys(object=OBJECT)),
        by_type(flow=keys(target=item("flow")), object_operation=keys(target=mention(OBJECT))),
    ),
    # The compiler writes `externalId: "name"` even for an object without that field.
    "seed": about("object", records=_seed_records, externalId=mention(fields)),
    "mapping": about("targetObject", fieldMapping=keys(target=fields), upsertKey=fields),
    "book": keys(
        audience=keys(permissionSet=PERMISSION),
        groups=keys(pages=each(_book_page)),
    ),
}
