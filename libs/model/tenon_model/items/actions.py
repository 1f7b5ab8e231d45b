"""The actions that the server runs: their schema, their names, and the check of their params."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator

from tenon_model.errors import Issue, ToleratedIssue, quoted
from tenon_model.expressions import source_of
from tenon_model.items.schemas import Name
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS
from tenon_model.objects.field_types import FIELD_TYPES, Kind
from tenon_model.objects.values import READERS, BadValueError, is_missing
from tenon_model.shapes import Shape, read

GLOBAL: Final = "global"
"""Stands for the object of an action that has none."""
SELECTED_IDS: Final = "_selectedIds"
BUILT_IN_PARAMS: Final = frozenset({"recordId", "objectName", SELECTED_IDS})

_STRICT_TYPES: Final[Mapping[Kind, tuple[tuple[type, ...], str]]] = {
    Kind.NUMBER: ((int, float), "must be a number"),
    Kind.BOOLEAN: ((bool,), "must be true or false"),
}
"""A field takes these as text too. A script would not."""


def _condition(value: Any) -> Any:
    if not (value is None or value == "" or isinstance(value, bool) or source_of(value) is not None):
        raise ValueError('must be true, false or a CEL expression: text, or {"dialect": "cel", "source": ...}')
    return None if value == "" else value


class Param(Shape):
    """A value that an action asks for. What it does not state, it takes from its `field`."""

    name: Name | None = None
    field: Name | None = None
    object_override: Name | None = None
    type: str | None = None
    required: bool | None = None
    multiple: bool | None = None
    options: list[Any] | None = None


class Action(Shape):
    """An action of a kind that the server runs."""

    name: str
    target: str | None = None
    body: Any = None
    patch: dict[str, Any] | None = None
    undoable: bool = False
    params: list[Param] | None = None
    required_permissions: list[str] | None = None
    record_id_param: str | None = None
    record_id_field: str | None = None
    visible: Annotated[Any, AfterValidator(_condition)] = None
    disabled: Annotated[Any, AfterValidator(_condition)] = None


def kind_of(action: Document) -> Literal["script", "update", "flow"] | None:
    """None for an action that the client performs."""
    if action.get("operation") == "update":
        return "update"
    return "script" if action.get("type") in (None, "script") else "flow" if action["type"] == "flow" else None


def item_names(object_name: str, name: str) -> tuple[str, ...]:
    """The names under which an object's action may be an item, the more exact one first."""
    return (name,) if object_name == GLOBAL else (f"{object_name}.{name}", name)


def object_of(action: Document) -> str:
    return str(action.get("objectName") or GLOBAL)


def action_issues(type_name: str, item: Document) -> Iterator[Issue]:
    """Of an action, or of those inside an object."""
    inner = item.get("actions") if type_name in OBJECT_PARTS else None
    listed = ((f"actions[{index}]", each) for index, each in enumerate(inner if isinstance(inner, list) else ()))
    for at, action in [("", item)] if type_name == "action" else listed:
        if isinstance(action, dict) and kind_of(action):
            for issue in read(Action, action)[1].errors:
                yield ToleratedIssue(issue.path, issue.message, issue.code).under(at)


def param_issues(declared: Mapping[str, Document], given: Document) -> Iterator[Issue]:
    """`declared` has each param's `type`, `required`, `multiple` and `options`. With none, any params pass."""
    for name, param in declared.items():
        try:
            if not is_missing(given.get(name)):
                _check(param, given[name])
            elif param.get("required"):
                raise BadValueError("required", "is required")
        except BadValueError as error:
            yield Issue(name, error.message, error.code)
    for name in given if declared else ():
        if name not in declared and name not in BUILT_IN_PARAMS:
            yield Issue(name[:80], "is no param of this action", "unknown_field")


def _check(param: Document, value: Any) -> None:
    field_type = FIELD_TYPES.get(str(param.get("type")))
    if field_type is None or field_type.kind not in READERS:
        return
    multiple = param.get("multiple") is True if field_type.multiple is None else field_type.multiple
    if multiple and not isinstance(value, list):
        raise BadValueError("invalid_type", "must be a list")
    read_one = READERS[field_type.kind]
    options = [str(each.get("value") if isinstance(each, dict) else each) for each in param.get("options") or ()]
    for one in value if multiple else [value]:
        types, wanted = _STRICT_TYPES.get(field_type.kind, ((type(one),), ""))
        if type(one) not in types:
            raise BadValueError("invalid_type", wanted)
        stored = read_one(one)
        if field_type.kind is Kind.OPTION and options and stored not in options:
            raise BadValueError("invalid_option", f"has no option {quoted(stored)}")
