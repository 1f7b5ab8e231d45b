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


class ItemShape(Shape):
    """The keys that every item has."""

    name: str


class _Datasource(ItemShape):
    driver: Name
    config: dict[str, Any] | None = None


class _ExternalCatalog(ItemShape):
    datasource: Name


class _Hook(ItemShape):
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


class _View(ItemShape):
    object: Name | None = None
    view_kind: Literal["list", "form"] | None = None
    config: _ViewSettings | None = None


class _Page(ItemShape):
    object: Name | None = None
    regions: list[dict[str, Any]] | None = None
    interface_config: dict[str, Any] | None = None


class _Action(ItemShape):
    object_name: Name | None = None
    type: str | None = None
    target: str | None = None


class _DatasetColumn(Shape):
    name: Name
    field: Name | None = None


class _Dataset(ItemShape):
    object: Name
    dimensions: list[_DatasetColumn] | None = None
    measures: list[_DatasetColumn] | None = None


class _Widget(Shape):
    dataset: Name | None = None


class _Dashboard(ItemShape):
    widgets: list[_Widget] | None = None


class _Report(ItemShape):
    dataset: Name | None = None
    blocks: list[_Widget] | None = None


class _Navigation(Shape):
    object_name: Name | None = None
    view_name: Name | None = None
    dashboard_name: Name | None = None
    page_name: Name | None = None
    report_name: Name | None = None
    children: "list[_Navigation] | None" = None


class _App(ItemShape):
    navigation: list[_Navigation] | None = None


class _EmailTemplate(ItemShape):
    locale: Name | None = None


class _Tool(ItemShape):
    object_name: Name | None = None


class _Skill(ItemShape):
    tools: list[Name] | None = None


class _Agent(ItemShape):
    skills: list[Name] | None = None


class _Api(ItemShape):
    type: str | None = None
    target: str | None = None
    object_params: dict[str, Any] | None = None


class _Mapping(ItemShape):
    target_object: Name
    field_mapping: list[dict[str, Any]] | None = None


class _Book(ItemShape):
    groups: list[dict[str, Any]] | None = None


SCHEMAS: Mapping[str, type[Shape]] = {
    "datasource": _Datasource,
    "external_catalog": _ExternalCatalog,
    "capability": ItemShape,
    "field": ItemShape,
    "hook": _Hook,
    "view": _View,
    "page": _Page,
    "action": _Action,
    "dataset": _Dataset,
    "dashboard": _Dashboard,
    "report": _Report,
    "app": _App,
    "job": ItemShape,
    "email_template": _EmailTemplate,
    "tool": _Tool,
    "skill": _Skill,
    "agent": _Agent,
    "translation": ItemShape,
    "api": _Api,
    "mapping": _Mapping,
    "doc": ItemShape,
    "book": _Book,
}
