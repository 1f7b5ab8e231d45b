"""Pieces of SQL. Their text holds only Tenon's own words and physical names; every value travels beside it.

Statements are joined from pieces that are built once per definition and caller. That takes microseconds, where
building a SQLAlchemy expression for each request would take longer than running it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from tenon_model import jsontext, numbers


@dataclass(frozen=True, slots=True)
class Sql:
    text: str
    values: tuple[Any, ...] = ()
    """One for each `?` in the text."""


TRUE: Final = Sql("TRUE")
FALSE: Final = Sql("FALSE")


def sql(template: str, *parts: Sql) -> Sql:
    """Puts each part in the place of a `{}`."""
    return Sql(template.format(*[part.text for part in parts]), tuple([v for part in parts for v in part.values]))


def bound(value: Any) -> Sql:
    return Sql("?", (value,))


def joined(separator: str, parts: Sequence[Sql]) -> Sql:
    return Sql(separator.join([part.text for part in parts]), tuple([v for part in parts for v in part.values]))


def all_of(conditions: Iterable[Sql]) -> Sql:
    return _combined(" AND ", list(conditions), TRUE, FALSE)


def any_of(conditions: Iterable[Sql]) -> Sql:
    return _combined(" OR ", list(conditions), FALSE, TRUE)


def negated(condition: Sql) -> Sql:
    """True also where SQL's own answer is unknown."""
    return FALSE if condition is TRUE else TRUE if condition is FALSE else sql("({}) IS NOT TRUE", condition)


def _combined(word: str, conditions: list[Sql], neutral: Sql, deciding: Sql) -> Sql:
    if any(condition is deciding for condition in conditions):
        return deciding
    kept = [condition for condition in conditions if condition is not neutral]
    if len(kept) < 2:
        return kept[0] if kept else neutral
    # SQLite's parser has a stack of 100 entries. A nested first operand takes one of them, and a later one three.
    kept.sort(key=lambda condition: -len(condition.text))
    return sql("({})", joined(word, kept))


@dataclass(frozen=True, slots=True)
class Dialect:
    """What the two databases spell differently."""

    is_sqlite: bool

    def among(self, term: Sql, values: Sequence[Any]) -> Sql:
        """`values` are all text or all numbers."""
        if len(values) < 2:
            return sql("{} = {}", term, bound(values[0])) if values else FALSE
        if not self.is_sqlite:
            if isinstance(values[0], str):
                return sql("{} = ANY({}::text[])", term, bound(list(values)))
            return sql("{} = ANY({}::numeric[])", term, bound([numbers.decimal_of(value) for value in values]))
        if any(type(value) is float for value in values):  # SQLite reads some decimals as a neighbouring double
            return sql("{} IN ({})", term, Sql(", ".join("?" * len(values)), tuple(values)))
        return sql("{} IN (SELECT value FROM json_each({}))", term, bound(jsontext.dump(values)))

    def some_element(self, term: Sql, test: Sql) -> Sql:
        """Whether `test` holds for a `value` in a stored list."""
        elements = "json_each({})" if self.is_sqlite else "json_array_elements_text({}::json) AS elements(value)"
        return sql(f"EXISTS (SELECT 1 FROM {elements} WHERE {{}})", term, test)

    def contains(self, term: Sql, text: str) -> Sql:
        return sql("instr({}, {}) > 0" if self.is_sqlite else "strpos({}, {}) > 0", term, bound(text))

    def folded(self, term: Sql) -> Sql:
        """With ASCII letters in lower case."""
        return sql("lower({})" if self.is_sqlite else 'lower({} COLLATE "C")', term)

    def aggregate(self, function: str, term: Sql) -> Sql:
        """Sums and averages are computed in decimals. Over no rows, a count or a sum is 0 and the rest null."""
        if function == "avg" and not self.is_sqlite:  # its own `avg` keeps fewer digits than a double has
            return sql(f"sum({{}}) * 1.{'0' * 40} / nullif(count({{}}), 0)", term, term)
        template = {
            "count_distinct": "count(DISTINCT {})",
            "sum": "coalesce(exact_sum({}), 0)" if self.is_sqlite else "coalesce(sum({}), 0)",
            "avg": "exact_avg({})",
        }
        return sql(template.get(function, f"{function}({{}})"), term)

    def period(self, term: Sql, granularity: str) -> Sql:
        """The day, week, month, quarter or year of a date or an instant in UTC, as text that sorts rightly."""
        if granularity == "quarter":
            quarter = "CAST((CAST(substr({}, 6, 2) AS INTEGER) + 2) / 3 AS TEXT)"
            return sql(f"substr({{}}, 1, 4) || '-Q' || {quarter}", term, term)
        if granularity == "week":
            week = "iso_week({})" if self.is_sqlite else """to_char(substr({}, 1, 10)::date, 'IYYY-"W"IW')"""
            return sql(week, term)
        return sql(f"substr({{}}, 1, {({'day': 10, 'month': 7, 'year': 4})[granularity]})", term)
