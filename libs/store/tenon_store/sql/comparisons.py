"""One test of one field, as SQL that gives the same answer on both databases."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

from tenon_model import limits
from tenon_model.errors import quoted
from tenon_model.filters import refuse
from tenon_model.objects.field_types import MASKED, STRUCTURED, TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.operands import operand_span
from tenon_model.objects.values import BadValueError
from tenon_store.backends.base.dialect import LIKE_PART, Dialect
from tenon_store.sql.fragments import Sql, any_of, bound, negated, sql

ORDERINGS: Final = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
OPPOSITES: Final = {"$ne": "$eq", "$nin": "$in", "$notContains": "$contains", "$exists": "$null"}

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True, slots=True)
class Term:
    """Something that a row has a value for: a column, a summary, or an aggregate."""

    name: str
    sql: Sql
    field: Field
    """Says what kind of value it is."""
    computed: bool = False
    """Whether it is a count, a sum or an average, rather than a value as a column holds it."""

    @property
    def comparable(self) -> bool:
        return not (self.field.structured or self.field.kind in MASKED)


def ascii_lower(text: str) -> str:
    return text.translate(_ASCII_LOWER)


def comparison(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    """Unknown where the term is null, so it may stand only under AND, OR and `negated`."""
    if operator in OPPOSITES:
        return negated(comparison(dialect, term, OPPOSITES[operator], operand))
    if operator == "$null" or (operator == "$eq" and operand is None):
        if operator == "$null" and not isinstance(operand, bool):
            refuse(f"`$null` and `$exists` on {quoted(term.name)} take true or false.")
        return _presence(term, operand is False)
    if term.field.kind in MASKED or term.field.kind in STRUCTURED:
        refuse(f"{quoted(term.name)} is a {term.field.type} field, which can only be tested for having a value.")
    if operator == "$in" and isinstance(operand, list) and None in operand:
        present = [value for value in operand if value is not None]
        return any_of([_presence(term, False), comparison(dialect, term, operator, present)])
    if (operator in ORDERINGS or operator == "$between") and term.field.kind in TEXTUAL and _has_number(operand):
        refuse(f"{quoted(term.name)} holds text, in whose order 10 comes before 9. Compare it with text.")
    if not term.field.multiple:
        return _TESTS[operator](dialect, term, operator, operand)
    if operator in ORDERINGS or operator == "$between":
        refuse(f"{quoted(term.name)} holds a list, which has no order. Use `$contains` or `$in`.")
    operator = "$eq" if operator == "$contains" else operator
    element = Term(term.name, dialect.element, term.field)
    return dialect.some_element(term.sql, _TESTS[operator](dialect, element, operator, operand))


def _has_number(operand: Any) -> bool:
    return any(type(one) in (int, float) for one in (operand if isinstance(operand, list) else [operand]))


def _presence(term: Term, present: bool) -> Sql:
    value = sql("nullif({}, '[]')", term.sql) if term.field.multiple else term.sql
    return sql("{} IS NOT NULL" if present else "{} IS NULL", value)


def _span(dialect: Dialect, term: Term, operand: Any) -> tuple[Any, Any]:
    """The first and the last value that the operand stands for, as they would stand in the column."""
    try:
        first, last = operand_span(term.field, operand)
    except BadValueError as error:
        refuse(f"{quoted(term.name)} cannot be compared with {quoted(operand)}: the value {error.message}.")
    if term.field.kind is Kind.NUMBER:
        first = last = dialect.number(first, computed=term.computed)
    elif isinstance(first, bool):
        first = last = int(first)
    return first, last


def _within(term: Term, first: Any, last: Any) -> Sql:
    if first == last:
        return sql("{} = {}", term.sql, bound(first))
    return sql("{} BETWEEN {} AND {}", term.sql, bound(first), bound(last))


def _equal(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    return _within(term, *_span(dialect, term, operand))


def _ordered(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    first, last = _span(dialect, term, operand)
    return sql(f"{{}} {ORDERINGS[operator]} {{}}", term.sql, bound(first if operator in ("$gte", "$lt") else last))


def _between(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    if not isinstance(operand, list) or len(operand) != 2:
        refuse(f"`$between` on {quoted(term.name)} takes a list of two values.")
    return _within(term, _span(dialect, term, operand[0])[0], _span(dialect, term, operand[1])[1])


def _among(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    if not isinstance(operand, list):
        refuse(f"`$in` and `$nin` on {quoted(term.name)} take a list.")
    spans = dict.fromkeys(_span(dialect, term, one) for one in operand)
    exact = dialect.among(term.sql, [first for first, last in spans if first == last])
    days = [first.partition("T")[0] for first, last in spans if first != last]
    return any_of([exact, dialect.among(dialect.period(term.sql, "day"), days)])


def _textual(dialect: Dialect, term: Term, operator: str, operand: Any) -> Sql:
    if term.field.kind not in TEXTUAL:
        refuse(f"`{operator}` needs text, and {quoted(term.name)} is a {term.field.type} field.")
    column, text = term.sql, _span(dialect, term, operand)[0]
    if operator in ("$icontains", "$ilike"):
        column, text = dialect.folded(column), ascii_lower(text)
    if operator == "$startsWith":
        return dialect.starts_with(column, text)
    if operator == "$endsWith":
        return sql("substr({}, length({}) + 1 - {}) = {}", column, column, bound(len(text)), bound(text))
    return _like(dialect, column, text) if operator in ("$like", "$ilike") else dialect.contains(column, text)


def _like(dialect: Dialect, column: Sql, pattern: str) -> Sql:
    if len(pattern) > limits.PATTERN_LENGTH:
        refuse(f"The pattern is longer than {limits.PATTERN_LENGTH} characters, which is the limit.")
    parts = LIKE_PART.findall(pattern)
    if parts and parts[-1] == ("", "\\"):
        refuse(f"The pattern {quoted(pattern)} ends in a backslash. Write two for a literal one.")
    return dialect.like(column, pattern)


_TESTS: Final[dict[str, Callable[[Dialect, Term, str, Any], Sql]]] = {
    "$eq": _equal,
    **dict.fromkeys(ORDERINGS, _ordered),
    "$between": _between,
    "$in": _among,
    **dict.fromkeys(("$contains", "$icontains", "$startsWith", "$endsWith", "$like", "$ilike"), _textual),
}
