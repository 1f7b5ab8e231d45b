"""Filters in both notations, `{"score": {"$gt": 4}}` and `["score", ">", 4]`, read into one tree."""

from collections.abc import Iterable, Iterator
from typing import Any, Final, NoReturn

import msgspec

from tenon_model import limits, numbers
from tenon_model.admission.interpreter import give_way
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import is_literal

LOGICAL: Final = ("$and", "$or", "$not")
FIELD: Final = "$field"

_SPELLINGS = {
    spelling: operator
    for operator, spellings in {
        "$eq": "= == eq equals",
        "$ne": "!= <> ne neq notequals",
        "$gt": "> gt greaterthan after",
        "$gte": ">= gte greaterthanorequal greaterorequal",
        "$lt": "< lt lessthan before",
        "$lte": "<= lte lessthanorequal lessorequal",
        "$in": "in",
        "$nin": "nin notin",
        "$between": "between",
        "$contains": "contains",
        "$notContains": "notcontains",
        "$icontains": "icontains",
        "$startsWith": "startswith",
        "$endsWith": "endswith",
        "$like": "like",
        "$ilike": "ilike",
        "$null": "isnull",
        "$exists": "isnotnull",
        "$empty": "isempty isnotempty",
    }.items()
    for spelling in spellings.split()
}
_OPERATORS = dict.fromkeys(_SPELLINGS.values())
_RELATIONS = ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")
_NOTATIONS = 'A filter is {"field": {"$gt": 4}}, ["field", ">", 4] or ["or", filter, filter].'


class FieldReference(msgspec.Struct, frozen=True):
    """An operand that is another field's value."""

    name: str
    add_days: int | str | None = None
    """A number of days, or the field that holds one."""


class FieldTest(msgspec.Struct, frozen=True):
    """The comparisons that one field must pass, as an operand for each operator."""

    name: str
    """It may be a path through lookups: `customer.tier`."""
    operands: dict[str, Any]
    inverted: bool

    def names(self) -> Iterator[str]:
        """Of all the fields that it reads."""
        yield self.name
        for operand in self.operands.values():
            if isinstance(operand, FieldReference):
                yield from (name for name in (operand.name, operand.add_days) if isinstance(name, str))


class FilterGroup(msgspec.Struct, frozen=True):
    """A filter that holds if all of its parts do, or else if one does."""

    needs_all: bool
    parts: list["FilterGroup | FieldTest"]

    def tests(self) -> Iterator[FieldTest]:
        for part in self.parts:
            yield from part.tests() if isinstance(part, FilterGroup) else [part]


class FilterParser:
    """Reads filters that share one set of limits. Raises INVALID_FILTER."""

    def __init__(self) -> None:
        self._parts = self._tests = self._values = 0

    def parse(self, where: Any, *, inverted: bool = False, prefix: str = "") -> FilterGroup:
        """NOT is carried down to the tests, so that it never meets SQL's third value and adds no nesting.

        So is the `prefix` of a nested filter: `{"customer": {"tier": 1}}` tests `customer.tier`.
        """
        give_way()
        self._parts += 1
        if self._parts > limits.FILTER_VALUES:
            refuse(f"The filter has more than {limits.FILTER_VALUES} parts, which is the limit.")
        if isinstance(where, list):
            where = _from_list(where)
        if not isinstance(where, dict):
            refuse(f"{quoted(where)} is no filter. {_NOTATIONS}")
        return FilterGroup(not inverted, [self._entry(key, value, inverted, prefix) for key, value in where.items()])

    def _entry(self, key: str, value: Any, inverted: bool, prefix: str) -> FilterGroup | FieldTest:
        if key == "$not":
            return self.parse(value, inverted=not inverted, prefix=prefix)
        if key in ("$and", "$or"):
            if not isinstance(value, list):
                refuse(f"`{key}` takes a list of filters.")
            parts = (self.parse(inner, inverted=inverted, prefix=prefix) for inner in value)
            return FilterGroup((key == "$and") != inverted, list(parts))
        if key.startswith("$"):
            refuse(f"{quoted(key)} cannot stand in the place of a field. Only $and, $or and $not can.")
        if is_nested(value):
            return self.parse(value, inverted=inverted, prefix=f"{prefix}{key}.")
        is_operand = not isinstance(value, dict) or is_literal(value) or is_field_reference(value)
        operands = {"$eq": value} if is_operand else value
        if not operands:
            refuse(f"The test of {quoted(key)} has no operator. {_NOTATIONS}")
        for operator, operand in operands.items():
            self._admit(operator, operand)
        read = {
            operator: _field_reference(operator, operand, prefix) if is_field_reference(operand) else operand
            for operator, operand in operands.items()
        }
        return FieldTest(prefix + key, read, inverted)

    def _admit(self, operator: str, operand: Any) -> None:
        if operator not in _OPERATORS:
            refuse(f"There is no operator {quoted(operator)}. There are: {', '.join(_OPERATORS)}.")
        self._tests += 1
        self._values += len(operand) if isinstance(operand, list) else 0
        if self._tests > limits.FILTER_TESTS:
            refuse(f"The filter makes more than {limits.FILTER_TESTS} comparisons, which is the limit. Use `$in`.")
        if self._values > limits.FILTER_VALUES:
            refuse(f"The filter lists more than {limits.FILTER_VALUES} values, which is the limit.")


def refuse(message: str) -> NoReturn:
    raise TenonError(Reason.INVALID_FILTER, message) from None


def is_nested(test: Any) -> bool:
    """Whether what stands under a field's name is a filter on the record that the field points to."""
    if not isinstance(test, dict) or not test:
        return False
    return all(key in LOGICAL or not key.startswith("$") for key in test)


def is_field_reference(operand: Any) -> bool:
    return isinstance(operand, dict) and FIELD in operand


def _field_reference(operator: str, given: dict[str, Any], prefix: str) -> FieldReference:
    if operator not in _RELATIONS:
        refuse(f"`{operator}` cannot compare two fields. These can: {', '.join(_RELATIONS)}.")
    if not isinstance(given[FIELD], str) or not given.keys() <= {FIELD, "addDays"}:
        refuse(f'{quoted(given)} names no field. Write {{"{FIELD}": "due"}} or {{"{FIELD}": "due", "addDays": 3}}.')
    days: Any = given.get("addDays")
    if is_field_reference(days) and len(days) == 1 and isinstance(days[FIELD], str):
        days = prefix + days[FIELD]
    elif days is not None and not numbers.is_integer(days):
        refuse(f'`addDays` is a whole number, or {{"{FIELD}": NAME}} of a number field.')
    return FieldReference(prefix + given[FIELD], days)


def _from_list(parts: list[Any]) -> dict[str, Any]:
    """The list's outermost level, in the other notation."""
    if not parts or not isinstance(parts[0], str):
        return {"$and": [_from_rule(part) for part in parts]}
    if len(parts) in (2, 3) and isinstance(parts[1], str):
        operator = _SPELLINGS.get(parts[1].lower().replace("_", ""))
        if operator is None:
            refuse(f"There is no operator {quoted(parts[1])}. There are: {', '.join(_SPELLINGS)}.")
        if operator in ("$null", "$exists", "$empty"):
            return {parts[0]: {operator: parts[1].lower().replace("_", "") != "isnotempty"}}
        if len(parts) == 3:
            return {parts[0]: {operator: parts[2]}}
    elif len(parts) > 1 and parts[0].lower() in ("and", "or"):
        return {f"${parts[0].lower()}": parts[1:]}
    raise TenonError(Reason.INVALID_FILTER, f"{quoted(parts)} is no filter. {_NOTATIONS}")


def _from_rule(part: Any) -> Any:
    """Views write a test as `{field, operator, value}`."""
    if isinstance(part, dict) and {"field", "operator"} <= part.keys() <= {"field", "operator", "value"}:
        return [part[key] for key in ("field", "operator", "value") if key in part]
    return part


def required_values(filters: Iterable[Any]) -> dict[str, list[str]]:
    """For some fields, the texts of which a record must have one to pass all these filters. Tokens are passed over."""
    parser, found = FilterParser(), {}
    waiting: list[FilterGroup | FieldTest] = [parser.parse(where) for where in filters if where]
    while waiting:
        if isinstance(part := waiting.pop(), FilterGroup):
            waiting += part.parts if part.needs_all or len(part.parts) == 1 else ()
        elif not part.inverted:
            values = part.operands.get("$in", [part.operands.get("$eq")])
            if isinstance(values, list) and all(map(_is_plain_text, values)):
                found[part.name] = values
    return found


def _is_plain_text(value: Any) -> bool:
    return isinstance(value, str) and not value.endswith("}") and "\0" not in value
