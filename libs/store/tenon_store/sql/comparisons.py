"""One test of one field, as SQL that gives the same answer on both databases."""

import re
from collections.abc import Callable
from datetime import UTC, tzinfo
from typing import Any, Final, NamedTuple

import msgspec

from tenon_model import limits
from tenon_model.errors import quoted
from tenon_model.filters import refuse
from tenon_model.folding import WHITESPACE, fold
from tenon_model.objects.field_types import MASKED, STRUCTURED, TEXTS, TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.operands import operand_span
from tenon_model.objects.values import BadValueError
from tenon_model.structs import replace
from tenon_store.backends.base.dialect import LIKE_PART, Dialect
from tenon_store.sql.fragments import Sql, all_of, any_of, bound, negated, sql
from tenon_store.sql.text import folded, holds_folded, option_rank, with_sort_key
from tenon_store.tables.text_keys import is_text

ORDERINGS: Final = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
OPPOSITES: Final = {"$ne": "$eq", "$nin": "$in", "$notContains": "$contains", "$exists": "$null"}

_NOT_ASCII = re.compile(r"(?s)\\?([^\x00-\x7f])|\\?.")
_WILDCARD = re.compile(r"[%_\\]")


class Locale(NamedTuple):
    """How a test reads days and orders text."""

    zone: tzinfo
    folds: bool


AS_STORED: Final = Locale(UTC, folds=False)
"""For row policies, which admit the same rows whatever a query or an organization's admin says."""


class Term(msgspec.Struct, frozen=True):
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


def range_keys(dialect: Dialect, left: Term, right: Term) -> list[Sql]:
    """What a filter's `$gt` and its like compare of two fields."""
    if _is_ranked(left) and list(left.field.options) == list(right.field.options):
        return [option_rank(dialect, side.sql, side.field) for side in (left, right)]
    return [folded(dialect, side.sql) if _ranges_folded(side) else side.sql for side in (left, right)]


def _is_ranked(term: Term) -> bool:
    return is_text(term.field) and bool(term.field.options)


def _ranges_folded(term: Term) -> bool:
    return is_text(term.field) and not term.field.options


def comparison(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale = AS_STORED) -> Sql:
    """Unknown where the term is null, so it may stand only under AND, OR and `negated`."""
    if operator in OPPOSITES:
        return negated(comparison(dialect, term, OPPOSITES[operator], operand, locale))
    if operator == "$empty":
        return _emptiness(term, operand)
    if operator == "$null" or (operator == "$eq" and operand is None):
        if operator == "$null" and not isinstance(operand, bool):
            refuse(f"`$null` and `$exists` on {quoted(term.name)} take true or false.")
        return _presence(term, operand is False)
    if term.field.kind in MASKED or term.field.kind in STRUCTURED:
        refuse(f"{quoted(term.name)} is a {term.field.type} field, which can only be tested for having a value.")
    if operator == "$in" and isinstance(operand, list) and None in operand:
        present = [value for value in operand if value is not None]
        return any_of([_presence(term, False), comparison(dialect, term, operator, present, locale)])
    if (operator in ORDERINGS or operator == "$between") and term.field.kind in TEXTUAL and _has_number(operand):
        refuse(f"{quoted(term.name)} holds text, in whose order 10 comes before 9. Compare it with text.")
    if not term.field.multiple:
        return _TESTS[operator](dialect, term, operator, operand, locale)
    if operator in ORDERINGS or operator == "$between":
        refuse(f"{quoted(term.name)} holds a list, which has no order. Use `$contains` or `$in`.")
    operator = "$eq" if operator == "$contains" else operator
    element = Term(term.name, dialect.element, term.field)
    return dialect.some_element(term.sql, _TESTS[operator](dialect, element, operator, operand, locale))


def _has_number(operand: Any) -> bool:
    return any(type(one) in (int, float) for one in (operand if isinstance(operand, list) else [operand]))


def _presence(term: Term, present: bool) -> Sql:
    value = sql("nullif({}, '[]')", term.sql) if term.field.multiple else term.sql
    return sql("{} IS NOT NULL" if present else "{} IS NULL", value)


def _emptiness(term: Term, operand: Any) -> Sql:
    if not isinstance(operand, bool):
        refuse(f"`$empty` on {quoted(term.name)} takes true or false.")
    if term.field.kind in TEXTS:
        term = replace(term, sql=sql("nullif(ltrim({}, {}), '')", term.sql, bound(WHITESPACE)))
    return _presence(term, not operand)


def _span(dialect: Dialect, term: Term, operand: Any, locale: Locale) -> tuple[Any, Any]:
    """The first and the last value that the operand stands for, as they would stand in the column."""
    try:
        first, last = operand_span(term.field, operand, locale.zone)
    except BadValueError as error:
        refuse(f"{quoted(term.name)} cannot be compared with {quoted(operand)}: the value {error.message}.")
    if term.field.kind is Kind.NUMBER:
        first = last = dialect.number(first, computed=term.computed)
    elif isinstance(first, bool):
        first = last = int(first)
    return first, last


def _bounds(dialect: Dialect, term: Term, operand: Any, locale: Locale) -> tuple[Sql, Any, Any]:
    """What a range compares, and the operand's span in that form."""
    first, last = _span(dialect, term, operand, locale)
    if locale.folds and _ranges_folded(term):
        first = last = fold(first) or first
        return folded(dialect, term.sql), first, last
    return term.sql, first, last


def _within(value: Sql, first: Any, last: Any) -> Sql:
    if first == last:
        return sql("{} = {}", value, bound(first))
    return sql("{} BETWEEN {} AND {}", value, bound(first), bound(last))


def _equal(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale) -> Sql:
    first, last = _span(dialect, term, operand, locale)
    return with_sort_key(term.sql, _within(term.sql, first, last), first)


def _options_before(dialect: Dialect, term: Term, operand: Any, locale: Locale, *, inclusive: bool) -> list[str]:
    options, option = list(term.field.options), _span(dialect, term, operand, locale)[0]
    if option not in options:
        refuse(f"A range on {quoted(term.name)} follows its options, and {quoted(operand)} is none. Give one's value.")
    return options[: options.index(option) + inclusive]


def _ordered(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale) -> Sql:
    if locale.folds and _is_ranked(term):
        earlier = _options_before(dialect, term, operand, locale, inclusive=operator in ("$gt", "$lte"))
        if operator in ("$lt", "$lte"):
            return dialect.among(term.sql, earlier)
        return all_of([_presence(term, True), negated(dialect.among(term.sql, earlier))])
    value, first, last = _bounds(dialect, term, operand, locale)
    return sql(f"{{}} {ORDERINGS[operator]} {{}}", value, bound(first if operator in ("$gte", "$lt") else last))


def _between(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale) -> Sql:
    if not isinstance(operand, list) or len(operand) != 2:
        refuse(f"`$between` on {quoted(term.name)} takes a list of two values.")
    if locale.folds and _is_ranked(term):
        start = len(_options_before(dialect, term, operand[0], locale, inclusive=False))
        return dialect.among(term.sql, _options_before(dialect, term, operand[1], locale, inclusive=True)[start:])
    value, first, _ = _bounds(dialect, term, operand[0], locale)
    return _within(value, first, _bounds(dialect, term, operand[1], locale)[2])


def _among(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale) -> Sql:
    if not isinstance(operand, list):
        refuse(f"`$in` and `$nin` on {quoted(term.name)} take a list.")
    spans = {_span(dialect, term, one, locale): one for one in operand}
    exact = dialect.among(term.sql, [first for first, last in spans if first == last])
    days = [day for (first, last), day in spans.items() if first != last]
    return any_of([exact, dialect.among(dialect.local_day(term.sql, locale.zone), days)]) if days else exact


def _textual(dialect: Dialect, term: Term, operator: str, operand: Any, locale: Locale) -> Sql:
    if term.field.kind not in TEXTUAL:
        refuse(f"`{operator}` needs text, and {quoted(term.name)} is a {term.field.type} field.")
    column, text = term.sql, _span(dialect, term, operand, locale)[0]
    if operator == "$icontains":
        return holds_folded(dialect, [column], text)
    if operator == "$ilike":
        return _like(dialect, folded(dialect, column), _folded_pattern(text))
    if operator == "$startsWith":
        return dialect.starts_with(column, text)
    if operator == "$endsWith":
        return sql("substr({}, length({}) + 1 - {}) = {}", column, column, bound(len(text)), bound(text))
    return _like(dialect, column, text) if operator in ("$like", "$ilike") else dialect.contains(column, text)


def _folded_pattern(pattern: str) -> str:
    """A character that folds to a wildcard, as a full-width percent sign does, is none."""
    return _NOT_ASCII.sub(
        lambda match: _WILDCARD.sub(r"\\\g<0>", fold(match[1])) if match[1] else fold(match[0]), pattern
    )


def _like(dialect: Dialect, column: Sql, pattern: str) -> Sql:
    if len(pattern) > limits.PATTERN_LENGTH:
        refuse(f"The pattern is longer than {limits.PATTERN_LENGTH} characters, which is the limit.")
    parts = LIKE_PART.findall(pattern)
    if parts and parts[-1] == ("", "\\"):
        refuse(f"The pattern {quoted(pattern)} ends in a backslash. Write two for a literal one.")
    return dialect.like(column, pattern)


_TESTS: Final[dict[str, Callable[[Dialect, Term, str, Any, Locale], Sql]]] = {
    "$eq": _equal,
    **dict.fromkeys(ORDERINGS, _ordered),
    "$between": _between,
    "$in": _among,
    **dict.fromkeys(("$contains", "$icontains", "$startsWith", "$endsWith", "$like", "$ilike"), _textual),
}
