"""The schemas of the item types that Tenon stores and serves, but whose content it only reads for references.

A key of type Any is one that ObjectStack defines and that would otherwise pass for a misspelling of another.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from tenon_model.shapes import Shape


def _or_text(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, str) else validate(value)


def _or_count(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if type(value) is int else validate(value)


# A union would report a mistake once for each of its arms.
_OR_TEXT = WrapValidator(_or_text)
_OR_COUNT = WrapValidator(_or_count)

Name: TypeAlias = Annotated[str, Field(min_length=1)]


class Protection(Shape):
    """A package's lock on an item that it ships."""

    lock: Literal["none", "no-overlay", "no-delete", "full"] = "none"
    reason: str | None = None


class Item(Shape):
    """The keys that every item has."""

    name: str


class _Datasource(Item):
    driver: Name
    config: dict[str, Any] | None = None


class _ExternalCatalog(Item):
    datasource: Name


class _Hook(Item):
    object: Annotated[list[Name], _OR_TEXT]
    condition: Any = None


class _FieldEntry(Shape):
    field: Name
    fields: Any = None


class _Section(Shape):
    fields: list[Annotated[_FieldEntry, _OR_TEXT]] | None = None


class _ViewData(Shape):
    provider: str | None = None
    object: Name | None = None


class _ViewSettings(Shape):
    data: _ViewData | None = None
    columns: Annotated[list[Annotated[_FieldEntry, _OR_TEXT]] | None, _OR_COUNT] = None
    """In a form, the number of columns."""
    filter: Any = None
    sort: Any = None
    sections: list[_Section] | None = None
    selection: Any = None
    user_actions: Any = None


class _View(Item):
    object: Name | None = None
    view_kind: Literal["list", "form"] | None = None
    config: _ViewSettings | None = None


class _Page(Item):
    object: Name | None = None
    regions: list[dict[str, Any]] | None = None
    interface_config: dict[str, Any] | None = None


class _Action(Item):
    object_name: Name | None = None
    type: str | None = None
    target: str | None = None


class _DatasetColumn(Shape):
    name: Name
    field: Name | None = None


class _Dataset(Item):
    object: Name
    dimensions: list[_DatasetColumn] | None = None
    measures: list[_DatasetColumn] | None = None


class _Widget(Shape):
    dataset: Name | None = None


class _Dashboard(Item):
    widgets: list[_Widget] | None = None


class _Report(Item):
    dataset: Name | None = None
    blocks: list[_Widget] | None = None


class _Navigation(Shape):
    object_name: Name | None = None
    view_name: Name | None = None
    dashboard_name: Name | None = None
    page_name: Name | None = None
    report_name: Name | None = None
    children: "list[_Navigation] | None" = None


class _App(Item):
    navigation: list[_Navigation] | None = None


class _EmailTemplate(Item):
    locale: Name | None = None


class _Tool(Item):
    object_name: Name | None = None


class _Skill(Item):
    tools: list[Name] | None = None


class _Agent(Item):
    skills: list[Name] | None = None


class _Api(Item):
    type: str | None = None
    target: str | None = None
    object_params: dict[str, Any] | None = None


class _Mapping(Item):
    target_object: Name
    field_mapping: list[dict[str, Any]] | None = None


class _Book(Item):
    groups: list[dict[str, Any]] | None = None


SCHEMAS: Mapping[str, type[Shape]] = {
    "datasource": _Datasource,
    "external_catalog": _ExternalCatalog,
    "capability": Item,
    "field": Item,
    "hook": _Hook,
    "view": _View,
    "page": _Page,
    "action": _Action,
    "dataset": _Dataset,
    "dashboard": _Dashboard,
    "report": _Report,
    "app": _App,
    "job": Item,
    "email_template": _EmailTemplate,
    "tool": _Tool,
    "skill": _Skill,
    "agent": _Agent,
    "translation": Item,
    "api": _Api,
    "mapping": _Mapping,
    "doc": Item,
    "book": _Book,
}
