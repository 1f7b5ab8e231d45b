"""Pieces of SQL. Their text holds only Tenon's own words and physical names; every value travels beside it.

Statements are joined from pieces that are built once per definition and caller. That takes microseconds, where
building a SQLAlchemy expression for each request would take longer than running it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Final

import msgspec


class Sql(msgspec.Struct, frozen=True):
    """A piece of SQL, with the values of its parameters."""

    text: str
    values: tuple[Any, ...] = ()
    """One for each `?` in the text."""


TRUE: Final = Sql("TRUE")
FALSE: Final = Sql("FALSE")

_CHAIN = 100
"""Operands in a row. To SQLite each is a level of the expression, which may have 1,000."""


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
    kept = []
    for condition in conditions:
        if condition is deciding:
            return deciding
        if condition is not neutral:
            kept.append(condition)
    if len(kept) < 2:
        return kept[0] if kept else neutral
    # SQLite's parser has a stack of 100 entries. A nested first operand takes one of them, and a later one three.
    kept.sort(key=lambda condition: -len(condition.text))
    while len(kept) > _CHAIN:
        kept = [sql("({})", joined(word, kept[start : start + _CHAIN])) for start in range(0, len(kept), _CHAIN)]
    return sql("({})", joined(word, kept))
