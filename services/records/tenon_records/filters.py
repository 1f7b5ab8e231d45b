"""Filters in both notations, `{"score": {"$gt": 4}}` and `["score", ">", 4]`, as SQL with two-valued logic."""

from collections.abc import Callable
from typing import Any

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens, is_literal
from tenon_records.comparisons import ORDERINGS, Term, comparison, refuse
from tenon_records.sql import Dialect, Sql, all_of, any_of, negated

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
        "$null": "isnull isempty",
        "$exists": "isnotnull isnotempty",
    }.items()
    for spelling in spellings.split()
}
_NOTATIONS = 'A filter is {"field": {"$gt": 4}}, ["field", ">", 4] or ["or", filter, filter].'


class Filters:
    """Compiles the filters of one request, which share its limits. Raises INVALID_FILTER."""

    def __init__(self, dialect: Dialect, tokens: FilterTokens) -> None:
        self._dialect, self._tokens = dialect, tokens
        self._parts = self._tests = self._values = 0
        self.ranged: set[str] = set()
        """The fields that they bound from below or above."""

    def condition(self, where: Any, term_of: Callable[[str], Term], *, inverted: bool = False) -> Sql:
        """NOT is carried down to the tests, so that it never meets SQL's third value and adds no nesting."""
        self._parts += 1
        if self._parts > limits.FILTER_VALUES:
            refuse(f"The filter has more than {limits.FILTER_VALUES} parts, which is the limit.")
        if isinstance(where, list):
            where = _from_list(where)
        if not isinstance(where, dict):
            refuse(f"{quoted(where)} is no filter. {_NOTATIONS}")
        return (any_of if inverted else all_of)(
            self._entry(key, value, term_of, inverted) for key, value in where.items()
        )

    def _entry(self, key: str, value: Any, term_of: Callable[[str], Term], inverted: bool) -> Sql:
        if key == "$not":
            return self.condition(value, term_of, inverted=not inverted)
        if key in ("$and", "$or"):
            if not isinstance(value, list):
                refuse(f"`{key}` takes a list of filters.")
            combined = any_of if (key == "$or") != inverted else all_of
            return combined(self.condition(inner, term_of, inverted=inverted) for inner in value)
        if key.startswith("$"):
            refuse(f"{quoted(key)} cannot stand in the place of a field. Only $and, $or and $not can.")
        term, operands = term_of(key), value if isinstance(value, dict) and not is_literal(value) else {"$eq": value}
        if not operands:
            refuse(f"The test of {quoted(key)} has no operator. {_NOTATIONS}")
        tests = all_of(self._test(term, operator, operand) for operator, operand in operands.items())
        return negated(tests) if inverted else tests

    def _test(self, term: Term, operator: str, operand: Any) -> Sql:
        self._tests += 1
        self._values += len(operand) if isinstance(operand, list) else 0
        if self._tests > limits.FILTER_TESTS:
            refuse(f"The filter makes more than {limits.FILTER_TESTS} comparisons, which is the limit. Use `$in`.")
        if self._values > limits.FILTER_VALUES:
            refuse(f"The filter lists more than {limits.FILTER_VALUES} values, which is the limit.")
        if operator in ORDERINGS:
            self.ranged.add(term.name)
        return comparison(self._dialect, term, operator, self._tokens.resolved(operand))


def _from_list(parts: list[Any]) -> dict[str, Any]:
    """The list's outermost level, in the other notation."""
    if not parts or not isinstance(parts[0], str):
        return {"$and": [_from_rule(part) for part in parts]}
    if len(parts) in (2, 3) and isinstance(parts[1], str):
        operator = _SPELLINGS.get(parts[1].lower().replace("_", ""))
        if operator is None:
            refuse(f"There is no operator {quoted(parts[1])}. There are: {', '.join(_SPELLINGS)}.")
        if operator in ("$null", "$exists"):
            return {parts[0]: {operator: True}}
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
