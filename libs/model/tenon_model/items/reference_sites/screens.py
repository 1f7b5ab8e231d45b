"""The places in views, pages, apps and actions."""

from typing import Any

from tenon_model.items.reference_sites.common import (
    CHART,
    GUARDS,
    OBJECT,
    SHOWN_IF,
    expression,
    field_entry,
    field_keys,
    fields,
    naming_fields,
    sort,
    view_name,
    where,
)
from tenon_model.items.reference_sites.walk import Steps, Walk, about, as_owner, both, by_type, dig, item, keys, mention


def _form_fields(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    fields(walk, value, at, owner)
    _FORM_FIELD(walk, value, at, owner)


_FORM_FIELD = keys(SHOWN_IF, dependsOn=mention(fields), options=mention(keys(SHOWN_IF)))
_SECTIONS = keys(SHOWN_IF, fields=_form_fields)
_LAYOUT = keys(
    naming_fields(
        *("groupByField", "summarizeField", "startDateField", "endDateField", "titleField", "colorField", "coverField"),
        *("progressField", "dependenciesField", "parentField", "typeField", "baselineStartField", "baselineEndField"),
        *("assigneeField", "effortField", "borderColorField", "lockField", "objectField", "labelField"),
        *("latitudeField", "longitudeField", "locationField", "descriptionField"),
        *("columns", "fields", "visibleFields", "tooltipFields", "quickFilters"),
    )
)
_TABS = keys(filter=where, view=mention(view_name))
_LIST_OR_FORM = {
    **naming_fields("searchableFields", "filterableFields", "hiddenFields", "fieldOrder", "rowColor"),
    **dict.fromkeys(("kanban", "calendar", "gantt", "gallery", "timeline", "map", "tree", "grouping"), _LAYOUT),
    "columns": both(fields, keys(prefix=fields, summary=field_entry, action=mention(item("action")))),
    "filter": where,
    "sort": sort,
    "tabs": _TABS,
    "userFilters": keys(fields=fields, tabs=_TABS),
    "chart": CHART,
    "pageName": item("page"),
    "rowActions": mention(item("action")),
    "bulkActions": mention(item("action")),
    "bulkActionDefs": keys(GUARDS, name=mention(item("action")), patch=field_keys),
    "conditionalFormatting": keys(condition=expression),
    "navigation": keys(view=mention(view_name)),
    "addRecord": keys(formView=mention(view_name)),
    "sections": _SECTIONS,
    "groups": _SECTIONS,
    "defaults": field_keys,
    "subforms": both(
        keys(totalField=fields), about("childObject", naming_fields("relationshipField", "amountField", "columns"))
    ),
}
_VIEW_SETTINGS = keys(_LIST_OR_FORM, data=keys(object=OBJECT))


def view_settings(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    from_object = dig(value, "data", "provider") in (None, "object")
    _VIEW_SETTINGS(walk, value, at, as_owner(dig(value, "data", "object") or owner) if from_object else None)


def view(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """Its settings stand under `config`, or beside its name."""
    _VIEW(walk, value, at, None)
    if "config" not in value:
        view_settings(walk, value, at, value.get("object"))


_VIEW = about("object", config=view_settings)


_ACTION = about(
    "objectName",
    GUARDS,
    params=about("objectOverride", SHOWN_IF, field=fields, reference=OBJECT),
    patch=field_keys,
    recordIdField=fields,
)
ACTION = both(
    _ACTION,
    by_type(
        flow=keys(target=item("flow")),
        # Its target is a page, or else the name of a handler.
        modal=keys(target=mention(item("page"))),
        form=keys(target=mention(item("view"))),
    ),
)


def component(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    """Components nest under keys that each kind of component chooses."""
    if isinstance(value, dict | list):
        if isinstance(dig(value, "type"), str) and ("properties" in value or "dataSource" in value):
            _COMPONENT(walk, value, at, owner)
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            component(walk, inner, (*at, key), owner)


_COMPONENT = keys(
    SHOWN_IF,
    dataSource=about("object", filter=where, sort=sort, view=mention(view_name)),
    properties=both(
        keys(
            objectName=OBJECT,
            dataset=mention(item("dataset")),
            flowName=mention(item("flow")),
            actionNames=mention(item("action")),
            actions=mention(item("action")),
            action=mention(both(ACTION, keys(name=item("action")))),
        ),
        mention(
            about(
                "objectName", _LIST_OR_FORM | naming_fields("fields", "hideFields", "statusField", "relationshipField")
            )
        ),
    ),
)
INTERFACE = about(
    "source", _LIST_OR_FORM, filterBy=where, sourceView=mention(view_name), buttons=mention(item("action"))
)


def navigation(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
    _NAVIGATION(walk, value, at, None)


_NAVIGATION = about(
    "objectName",
    GUARDS,
    viewName=view_name,
    filters=field_keys,
    dashboardName=item("dashboard"),
    pageName=item("page"),
    reportName=item("report"),
    runAction=item("action"),
    actionDef=keys(actionName=item("action")),
    children=navigation,
)
