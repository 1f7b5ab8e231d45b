"""Filters in both notations, `{"score": {"$gt": 4}}` and `["score", ">", 4]`, read into one tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import is_literal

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
_NOTATIONS = 'A filter is {"field": {"$gt": 4}}, ["field", ">", 4] or ["or", filter, filter].'


@dataclass(frozen=True, slots=True)
class FieldTest:
    """The comparisons that one field must pass, as an operand for each operator."""

    name: str
    operands: dict[str, Any]
    inverted: bool


@dataclass(frozen=True, slots=True)
class FilterGroup:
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

    def parse(self, where: Any, *, inverted: bool = False) -> FilterGroup:
        """NOT is carried down to the tests, so that it never meets SQL's third value and adds no nesting."""
        self._parts += 1
        if self._parts > limits.FILTER_VALUES:
            refuse(f"The filter has more than {limits.FILTER_VALUES} parts, which is the limit.")
        if isinstance(where, list):
            where = _from_list(where)
        if not isinstance(where, dict):
            refuse(f"{quoted(where)} is no filter. {_NOTATIONS}")
        return FilterGroup(not inverted, [self._entry(key, value, inverted) for key, value in where.items()])

    def _entry(self, key: str, value: Any, inverted: bool) -> FilterGroup | FieldTest:
        if key == "$not":
            return self.parse(value, inverted=not inverted)
        if key in ("$and", "$or"):
            if not isinstance(value, list):
                refuse(f"`{key}` takes a list of filters.")
            return FilterGroup((key == "$and") != inverted, [self.parse(inner, inverted=inverted) for inner in value])
        if key.startswith("$"):
            refuse(f"{quoted(key)} cannot stand in the place of a field. Only $and, $or and $not can.")
        operands = value if isinstance(value, dict) and not is_literal(value) else {"$eq": value}
        if not operands:
            refuse(f"The test of {quoted(key)} has no operator. {_NOTATIONS}")
        for operator, operand in operands.items():
            self._admit(operator, operand)
        return FieldTest(key, operands, inverted)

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
