"""What expressions see of records and of the caller, and what their results become."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, time, tzinfo
from typing import Any, Final

import msgspec

from tenon_model import limits, numbers, time_zones
from tenon_model.admission import memory
from tenon_model.chains import Chain
from tenon_model.clock import instant_text
from tenon_model.expressions import ExpressionError, compiled
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import MASK
from tenon_model.structs import replace

USER_VARIABLES: Final = frozenset({"current_user", "user", "ctx", "os"})


class Actor(msgspec.Struct, frozen=True):
    """Who reads or writes a record, and when."""

    now: int
    user_id: str | None
    organization_id: str | None
    """The one that a new row goes to."""
    email: str | None = None
    positions: tuple[str, ...] = ()
    email_unproved: bool = False
    """Under a wall, only an inviter has vouched for the address."""
    zone: tzinfo = UTC
    """That of the organization."""
    zones: tuple[tuple[str, str], ...] = ()
    """The other organizations that they reach and that are not in UTC, each with the name of its zone."""
    system: bool = False
    """With system rights, an author's read-only fields take what is given."""
    historical: bool = False
    """In a historical import, as in a seed, read-only values and states are taken as given."""
    chain: Chain = ()
    revision: int | None = None
    """The ledger's, whose flows and webhooks these writes start. None if they start none."""

    def zone_of(self, organization_id: str | None) -> tzinfo:
        if organization_id in (None, self.organization_id):
            return self.zone
        return time_zones.zone(next((name for each, name in self.zones if each == organization_id), ""))

    def within(self, organization_id: str | None) -> "Actor":
        """For a row of that organization. None is a row outside the wall."""
        if organization_id in (None, self.organization_id):
            return self
        return replace(self, organization_id=organization_id, zone=self.zone_of(organization_id))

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
    """Absent fields are null, a date is its text, secrets are masked, and formulas are computed.

    The formulas that no answer would have room for are null, as are those that take too much work.
    """
    return _with_formulas(definition, definition.formulas, record, actor)[0]


def formula_values(
    definition: ObjectDefinition, record: Mapping[str, Any], actor: Actor, formulas: Sequence[Field] | None = None
) -> Document:
    """The value of each formula, or of those from `formulas_for`. One that fails is null."""
    if not (formulas := definition.formulas if formulas is None else formulas):
        return {}
    seen = formula_results(definition, record, actor, formulas)
    return {field.name: as_json(seen[field.name], field, actor.zone) for field in formulas}


def formula_results(
    definition: ObjectDefinition, record: Mapping[str, Any], actor: Actor, formulas: Sequence[Field]
) -> Document:
    """The record as expressions see it, with these formulas."""
    seen, is_whole = _with_formulas(definition, formulas, record, actor)
    if not is_whole:
        raise memory.AnswerTooLargeError("One record's formulas alone are that large. Select fewer of them.")
    return seen


def formulas_for(definition: ObjectDefinition, names: Collection[str]) -> list[Field]:
    """The named formulas and those that they read, in the order in which to compute them."""
    needed: list[Field] = []
    for field in reversed(definition.formulas):
        if field.name in names or any(compiled(later.formula).may_read("record", field.name) for later in needed):
            needed.append(field)
    return needed[::-1]


def _with_formulas(
    definition: ObjectDefinition, formulas: Sequence[Field], record: Mapping[str, Any], actor: Actor
) -> tuple[Document, bool]:
    """The record as expressions see it, and whether all the formulas had room."""
    seen = {name: _seen(field, record.get(name)) for name, field in definition.fields.items()}
    if formulas:
        variables, size = actor.variables(definition) | {"record": seen}, 0
        for field in formulas:
            result = _formula(field, variables, actor)
            if (size := size + _least_size(result)) > limits.ANSWER_BYTES:
                return seen, False
            memory.require(size)
            seen[field.name] = result
    return seen, True


def _least_size(value: Any) -> int:
    """Its JSON has at least so many bytes."""
    if isinstance(value, dict):
        return 1 + sum(map(_least_size, value)) + sum(map(_least_size, value.values()))
    return 1 + (len(value) if isinstance(value, str) else sum(map(_least_size, value)) if type(value) is list else 0)


def as_json(result: Any, field: Field | None = None, zone: tzinfo = UTC) -> Any:
    """An expression's result as a value for `field`: an instant becomes its day or its time of day, in the zone.

    A midnight in UTC is a date already, as `today()` is. Raises ExpressionError if JSON cannot hold it.
    """
    if isinstance(result, datetime):
        return _instant_for(result, field, zone)
    if isinstance(result, list):
        return [as_json(inner) for inner in result]
    if isinstance(result, dict):
        return {str(key): as_json(inner) for key, inner in result.items()}
    if isinstance(result, float) and math.isfinite(result):
        return numbers.nearest(numbers.decimal_of(result))
    if result is None or isinstance(result, str | int):
        return result
    raise ExpressionError("its result is no JSON value")


def _instant_for(instant: datetime, field: Field | None, zone: tzinfo) -> str:
    if field is None or not (_is_date(field) or field.kind is Kind.TIME):
        return instant_text(instant)
    is_day = _is_date(field) and instant.astimezone(UTC).time() == time()
    try:
        local = instant.astimezone(UTC if is_day else zone)
    except OverflowError:
        raise ExpressionError("a value is out of range") from None
    return local.date().isoformat() if _is_date(field) else local.time().isoformat("milliseconds")


def _is_date(field: Field) -> bool:
    return field.kind is Kind.DATE or field.body.get("returnType") == "date"


def _seen(field: Field, value: Any) -> Any:
    if value is None:
        return None
    if field.kind is Kind.DATETIME:
        return datetime.fromisoformat(value)
    return MASK if field.kind in MASKED else value


def _formula(field: Field, variables: Document, actor: Actor) -> Any:
    try:
        result = compiled(field.formula).evaluate(variables, actor.now, actor.zone)
        served = as_json(result, field, actor.zone)
    except ExpressionError:
        return None
    if _is_date(field):
        return served
    if isinstance(result, float) and field.scale is not None:
        return numbers.rounded(result, field.scale)
    return result
