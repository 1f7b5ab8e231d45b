"""How a database spells what a statement on record tables needs."""

import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, tzinfo
from enum import Enum, auto
from typing import Any, Final

from tenon_model import numbers
from tenon_store.backends.base.formulas import FormulaDialect
from tenon_store.sql.fragments import FALSE, Sql, all_of, bound, sql

LIKE_PART: Final = re.compile(r"(?s)\\(.)|(.)")
"""One character of a LIKE pattern: the first group if it is escaped, or else the second."""


class RowLock(Enum):
    """A lock on the selected rows until the transaction ends, named for what the transaction means to do to them."""

    NONE = auto()
    KEEP = auto()
    UPDATE = auto()
    DELETE = auto()


class Dialect(ABC):
    """The SQL that databases spell differently. Each method gives the same answers on all of them."""

    element: Sql
    """An element of a stored list, in a statement on its `elements`."""
    formulas: FormulaDialect

    @abstractmethod
    def number(self, value: numbers.Number | None, *, computed: bool = False) -> Any:
        """As it stands in a column, or as it compares with a count, a sum or an average."""

    def among(self, term: Sql, values: Sequence[Any]) -> Sql:
        """`values` are all of one kind, and as they stand in the column."""
        if len(values) < 2:
            return sql("{} = {}", term, bound(values[0])) if values else FALSE
        return self._among_several(term, values)

    @abstractmethod
    def beside_key(self, condition: Sql) -> Sql:
        """For a further condition of a statement that finds its rows by an id or a lookup, and must go by that key."""

    @abstractmethod
    def key_hint(self, wall: Sql, organization: str) -> Sql:
        """Repeats the wall of a `beside_key` condition, so that an index skips other organizations' equal ids."""

    @abstractmethod
    def sorted_after_range(self, key: Sql) -> Sql:
        """For the sort key of a statement that must find its rows by a range on another index."""

    @abstractmethod
    def locking(self, lock: RowLock) -> str:
        """The end of a SELECT that takes `lock`."""

    @abstractmethod
    def elements(self, term: Sql) -> Sql:
        """For a FROM: a table named `elements`, with a row for each `element` of a stored list."""

    @abstractmethod
    def table_of(self, columns: Sequence[str], rows: Sql) -> Sql:
        """For a FROM: a table of text, from a JSON list of lists."""

    def some_element(self, term: Sql, test: Sql) -> Sql:
        """Whether `test` holds for an `element` of a stored list."""
        return sql("EXISTS (SELECT 1 FROM {} WHERE {})", self.elements(term), test)

    @abstractmethod
    def position(self, term: Sql, part: Sql) -> Sql:
        """Where the part first occurs, from 1. It is 0 if it does not."""

    def contains(self, term: Sql, text: str) -> Sql:
        return sql("{} > 0", self.position(term, bound(text)))

    @abstractmethod
    def some_contains_lowered(self, terms: Sequence[Sql], text: str) -> Sql:
        """Whether some term in `ascii_lower` contains the text. For several terms, the text has no line break."""

    @abstractmethod
    def between(self, term: Sql, start: str, end: str) -> Sql:
        """The text from the first `start` to the next `end`, both `constant`. Null if there is no `start`."""

    def constant(self, text: str) -> Sql:
        """For Tenon's own digits and control characters, which then need no parameter."""
        return Sql(f"'{text}'")

    def starts_with(self, term: Sql, prefix: str) -> Sql:
        """Text sorts by code point, so a prefix is a range, which an index can serve."""
        lower = sql("{} >= {}", term, bound(prefix))
        if not (stem := prefix.rstrip(chr(sys.maxunicode))):
            return lower
        following = 0xE000 if stem[-1] == "\ud7ff" else ord(stem[-1]) + 1
        return all_of([lower, sql("{} < {}", term, bound(stem[:-1] + chr(following)))])

    @abstractmethod
    def like(self, term: Sql, pattern: str) -> Sql:
        """Case counts, and a backslash escapes the character after it."""

    @abstractmethod
    def ascii_lower(self, term: Sql) -> Sql:
        """With ASCII letters in lower case."""

    @abstractmethod
    def folded(self, term: Sql) -> Sql:
        """As `folding.fold`. It is slow for text that is not ASCII, which is why columns have text keys."""

    @abstractmethod
    def byte_length(self, term: Sql) -> Sql:
        """Of text in UTF-8."""

    def aggregate(self, function: str, term: Sql, *, computed: bool) -> Sql:
        """Sums and averages are computed in decimals. Over no rows, a count or a sum is 0 and the rest null."""
        if function in ("sum", "avg"):
            return (self._sum if function == "sum" else self._average)(term, computed=computed)
        return sql("count(DISTINCT {})" if function == "count_distinct" else f"{function}({{}})", term)

    def local_day(self, term: Sql, zone: tzinfo) -> Sql:
        """The date that an instant falls on there."""
        return self.period(term, "day") if zone is UTC else self._local_day(term, str(zone))

    def period(self, term: Sql, granularity: str) -> Sql:
        """The day, week, month, quarter or year of a date or an instant in UTC, as text that sorts rightly."""
        if granularity == "quarter":
            quarter = "CAST((CAST(substr({}, 6, 2) AS INTEGER) + 2) / 3 AS TEXT)"
            return sql(f"substr({{}}, 1, 4) || '-Q' || {quarter}", term, term)
        if granularity == "week":
            return self._iso_week(term)
        return sql(f"substr({{}}, 1, {({'day': 10, 'month': 7, 'year': 4})[granularity]})", term)

    @abstractmethod
    def _among_several(self, term: Sql, values: Sequence[Any]) -> Sql: ...

    @abstractmethod
    def _sum(self, term: Sql, *, computed: bool) -> Sql: ...

    @abstractmethod
    def _average(self, term: Sql, *, computed: bool) -> Sql: ...

    @abstractmethod
    def _local_day(self, term: Sql, zone: str) -> Sql: ...

    @abstractmethod
    def _iso_week(self, term: Sql) -> Sql: ...
