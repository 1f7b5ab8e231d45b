"""The shapes of objects, extensions and picklists. Keys typed `Any` are ObjectStack's, and resemble one of Tenon's."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator

from tenon_model import json_schemas, jsontext, limits, patterns
from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, compiled, source_of, syntax_error
from tenon_model.names import PLAIN_NAME
from tenon_model.objects.field_types import FIELD_TYPES
from tenon_model.objects.variables import USER_VARIABLES
from tenon_model.shapes import Shape


def name_error(name: str) -> str | None:
    if len(name) > limits.NAME_LENGTH:
        return f"{quoted(name)} is longer than {limits.NAME_LENGTH} characters, which is the limit"
    if not PLAIN_NAME.fullmatch(name):
        return f"{quoted(name)} must start with a lower-case letter, and hold only those, digits and underscores"
    return None


def expression_error(value: Any, variables: set[str]) -> str | None:
    """Why Tenon could not evaluate this with `variables` and the caller's."""
    if (source := source_of(value)) is None:
        return 'must be a CEL expression: text, or {"dialect": "cel", "source": ...}'
    try:
        unknown = sorted(compiled(source).variables - variables - USER_VARIABLES)
    except ExpressionError as error:
        return f"does not compile: {error}"
    if unknown:
        hint = f". A field is written record.{unknown[0][:80]}" if "record" in variables else ""
        return f"there is no variable {quoted(unknown[0])} here{hint}"
    return None


def _require(error: str | None, value: Any) -> Any:
    if error:
        raise ValueError(error)
    return value


def _name(value: str) -> Any:
    return _require(name_error(value), value)


def _names(value: Any) -> Any:
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("must be a field's name, or a list of them")
    return [_name(name) for name in names]


def _type(value: str) -> Any:
    known = ", ".join(FIELD_TYPES)
    return _require(None if value in FIELD_TYPES else f"{quoted(value)} is not a field type. Use one of {known}", value)


def _unique(value: Any) -> Any:
    known = isinstance(value, bool) or value in ("organization", "global")
    return _require(None if known else "must be true, false, 'organization' or 'global'", value)


def _number(value: Any) -> Any:
    return _require(None if type(value) in (int, float) else "must be a number", value)


def _option_value(value: str) -> Any:
    fits = value.strip() and "\0" not in value and len(value.encode()) <= limits.ID_BYTES
    return _require(None if fits else f"must be text of 1 to {limits.ID_BYTES} bytes", value)


def _parses(value: Any) -> Any:
    error = syntax_error(source) if (source := source_of(value)) else None
    return _require(error and f"does not parse: {error}", value)


def _condition(value: Any) -> Any:
    return _require(expression_error(value, {"record", "previous", "parent"}), value)


def _regex(value: str) -> str:
    patterns.regex(value)
    return value


def _json_schema(value: Any) -> Any:
    json_schemas.json_schema(jsontext.dump(value))
    return value


Name = Annotated[str, AfterValidator(_name)]
Names = Annotated[Any, PlainValidator(_names)]
_Count = Annotated[int, Field(ge=0)]
_Number = Annotated[Any, PlainValidator(_number)]
_Unique = Annotated[Any, PlainValidator(_unique)]
_Condition = Annotated[Any, PlainValidator(_condition)]


def _earlier_values(value: Any) -> Any:
    if not all(isinstance(each, str) and each for each in (value if isinstance(value, list) else [value])):
        raise ValueError("must be an option's earlier value, or a list of them")
    return value


_EarlierValues = Annotated[Any, PlainValidator(_earlier_values)]


class OptionShape(Shape):
    """The schema of a select field's option."""

    value: Annotated[str, AfterValidator(_option_value)]
    label: Any = None
    default: bool | None = None
    renamed_from: _EarlierValues | None = None
    visible_when: _Condition | None = None


class SummaryShape(Shape):
    """The schema of a field's `summaryOperations`."""

    object: Name
    function: Literal["count", "sum", "min", "max", "avg"]
    field: str | None = None
    relationship_field: Name | None = None
    filter: Any = None


class StorageShape(Shape):
    """The schema of a field's `storage`."""

    not_null: bool | None = None


class FieldShape(Shape):
    """The schema of a field."""

    type: Annotated[str, AfterValidator(_type)]
    label: str | None = None
    required: bool | None = None
    readonly: bool | None = None
    searchable: bool | None = None
    multiple: bool | None = None
    unique: _Unique | None = None
    storage: StorageShape | None = None
    default_value: Any = None
    min_length: _Count | None = None
    max_length: _Count | None = None
    min: _Number | None = None
    max: _Number | None = None
    scale: Annotated[int, Field(ge=0, le=100)] | None = None
    options: list[OptionShape] | None = None
    picklist: str | None = None
    reference: Name | None = None
    delete_behavior: Literal["set_null", "cascade", "restrict"] | None = None
    expression: Any = None
    summary_operations: SummaryShape | None = None
    autonumber_format: str | None = None
    format: str | None = None
    required_when: _Condition | None = None
    readonly_when: _Condition | None = None
    visible_when: Annotated[Any, PlainValidator(_parses)] = None
    renamed_from: Names | None = None
    reference_via: Any = None


class IndexShape(Shape):
    """The schema of an index."""

    fields: Annotated[list[Name], Field(min_length=1, max_length=limits.FIELDS_PER_INDEX)]
    unique: _Unique | None = None


class RuleShape(Shape):
    """The schema of a validation rule."""

    type: Literal["script", "cross_field", "conditional", "format", "json_schema", "state_machine"]
    name: str | None = None
    message: str | None = None
    active: bool | None = None
    events: list[Literal["insert", "update", "delete"]] | None = None
    priority: int | None = None
    severity: Literal["error", "warning", "info"] | None = None
    condition: _Condition | None = None
    when: _Condition | None = None
    then: "RuleShape | None" = None
    otherwise: "RuleShape | None" = None
    field: Name | None = None
    fields: list[Name] | None = None
    regex: Annotated[str, AfterValidator(_regex)] | None = None
    format: Literal["email", "url", "phone", "json"] | None = None
    value_schema: Annotated[dict[str, Any], AfterValidator(_json_schema)] | None = Field(None, alias="schema")
    transitions: dict[str, list[str]] | None = None
    initial_states: list[str] | None = None


class ContributionShape(Shape):
    """What an object and an extension have in common."""

    label: str | None = None
    plural_label: str | None = None
    fields: dict[str, FieldShape] | None = None
    indexes: list[IndexShape] | None = None
    validations: list[RuleShape] | None = None


class ExtensionShape(ContributionShape):
    """The schema of an object extension."""

    extend: Name
    priority: int | None = None


class SystemFieldsShape(Shape):
    """The schema of an object's `systemFields`."""

    tenant: bool | None = None
    audit: bool | None = None


class TenancyShape(Shape):
    """The schema of an object's `tenancy`."""

    enabled: bool | None = None


class AccessShape(Shape):
    """The schema of an object's `access`."""

    default: Literal["public", "private"] | None = None


class ObjectShape(ContributionShape):
    """The schema of an object."""

    name: Name
    renamed_from: Names | None = None
    name_field: str | None = None
    display_name_field: str | None = None
    datasource: str | None = None
    sharing_model: Literal["private", "public_read", "public_read_write", "controlled_by_parent"] | None = None
    system_fields: SystemFieldsShape | bool | None = None
    tenancy: TenancyShape | None = None
    access: AccessShape | None = None
    ownership: Literal["user", "business_unit", "org", "none"] | None = None
    managed_by: str | None = None
    stage_field: Any = None


class PicklistShape(Shape):
    """The schema of a picklist."""

    name: str
    options: list[OptionShape]


class PicklistExtensionShape(Shape):
    """The schema of a picklist extension."""

    extend: str
    options: list[OptionShape]
