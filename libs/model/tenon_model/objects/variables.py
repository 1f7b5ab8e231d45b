"""What expressions see of records and of the caller, and what their results become."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP
from typing import Any, Final

from tenon_model import numbers
from tenon_model.clock import instant_text
from tenon_model.expressions import ExpressionError, compiled
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import MASK

USER_VARIABLES: Final = frozenset({"current_user", "user", "ctx", "os"})


@dataclass(frozen=True, slots=True)
class Actor:
    """Who reads or writes a record, and when."""

    now: int
    user_id: str | None
    organization_id: str | None
    """The one that a new row goes to."""
    email: str | None = None
    positions: tuple[str, ...] = ()
    email_unproved: bool = False
    """Under a wall, only an inviter has vouched for the address."""

    def variables(self, definition: ObjectDefinition | None = None) -> Document:
        """For the expressions of that object. An unproved address counts only inside the wall."""
        trusted = not self.email_unproved or (definition is not None and definition.walled)
        user = {
            "id": self.user_id,
            "email": self.email if trusted else None,
            "positions": list(self.positions),
            "organizationId": self.organization_id,
        }
        os = {"user": user, "org": {"id": self.organization_id}}
        return {"current_user": user, "user": user, "ctx": {"user": user}, "os": os}


def record_variable(definition: ObjectDefinition, record: Mapping[str, Any], actor: Actor) -> Document:
    """Absent fields are null, a date is its text, secrets are masked, and formulas are computed."""
    seen = {name: _seen(field, record.get(name)) for name, field in definition.fields.items()}
    if definition.formulas:
        variables = actor.variables(definition) | {"record": seen}
        for field in definition.formulas:
            seen[field.name] = _formula(field, variables, actor.now)
    return seen


def formula_values(definition: ObjectDefinition, record: Mapping[str, Any], actor: Actor) -> Document:
    """The value of each formula. One that fails is null."""
    if not definition.formulas:
        return {}
    seen = record_variable(definition, record, actor)
    return {field.name: as_json(seen[field.name], field) for field in definition.formulas}


def as_json(result: Any, field: Field | None = None) -> Any:
    """An expression's result as a value for `field`: an instant becomes its day or its time of day, in UTC.

    Raises ExpressionError if JSON cannot hold it.
    """
    if isinstance(result, datetime):
        return instant_text(result)[_part_of_instant(field) if field else slice(None)]
    if isinstance(result, list):
        return [as_json(inner) for inner in result]
    if isinstance(result, dict):
        return {str(key): as_json(inner) for key, inner in result.items()}
    if isinstance(result, float) and math.isfinite(result):
        return numbers.nearest(numbers.decimal_of(result))
    if result is None or isinstance(result, str | int):
        return result
    raise ExpressionError("its result is no JSON value")


def _part_of_instant(field: Field) -> slice:
    return slice(0, 10) if _is_date(field) else slice(11, 23) if field.kind is Kind.TIME else slice(None)


def _is_date(field: Field) -> bool:
    return field.kind is Kind.DATE or field.body.get("returnType") == "date"


def _seen(field: Field, value: Any) -> Any:
    if value is None:
        return None
    if field.kind is Kind.DATETIME:
        return datetime.fromisoformat(value)
    return MASK if field.kind in MASKED else value


def _formula(field: Field, variables: Document, now: int) -> Any:
    try:
        result = compiled(field.formula).evaluate(variables, now)
        served = as_json(result, field)
    except ExpressionError:
        return None
    if _is_date(field):
        return served
    if isinstance(result, float) and field.scale is not None:
        rounded = numbers.decimal_of(result).scaleb(field.scale).to_integral_value(ROUND_HALF_UP)
        return numbers.nearest(rounded.scaleb(-field.scale))
    return result
