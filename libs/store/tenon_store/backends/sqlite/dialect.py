"""SQLite's SQL."""

import re
from collections.abc import Sequence
from typing import Any

from tenon_model import jsontext, numbers
from tenon_store.backends.base.dialect import LIKE_PART, Dialect, RowLock
from tenon_store.backends.sqlite.formulas import SqliteFormulas
from tenon_store.sql.fragments import TRUE, Sql, any_of, bound, sql

_WILDCARDS = {"%": "*", "_": "?"}
_LIKE_LENGTH = 1_000
"""SQLite refuses a pattern of 50,000 bytes."""


class SqliteDialect(Dialect):
    """SQLite's SQL, with the functions that `functions` adds to it."""

    element = Sql("value")
    formulas = SqliteFormulas()

    def number(self, value: numbers.Number | None, *, computed: bool = False) -> Any:
        return value

    def beside_key(self, condition: Sql) -> Sql:
        return condition

    def key_hint(self, wall: Sql, organization: str) -> Sql:
        """SQLite has the wall itself in its search."""
        return TRUE

    def sorted_after_range(self, key: Sql) -> Sql:
        """Or SQLite walks the whole table in the key's order, rather than sort the range."""
        return sql("+{}", key)

    def locking(self, lock: RowLock) -> str:
        """A writer has the whole database."""
        return ""

    def elements(self, term: Sql) -> Sql:
        return sql("json_each({}) AS elements", term)

    def table_of(self, columns: Sequence[str], rows: Sql) -> Sql:
        listed = ", ".join(f"json_extract(cells.value, '$[{place}]') AS {name}" for place, name in enumerate(columns))
        return sql(f"(SELECT {listed} FROM json_each({{}}) AS cells)", rows)

    def position(self, term: Sql, part: Sql) -> Sql:
        return sql("instr({}, {})", term, part)

    def some_contains_lowered(self, terms: Sequence[Sql], text: str) -> Sql:
        """SQLite's LIKE ignores the case of ASCII letters, and copies nothing.

        It is a call of a function even for null, which many of a record's texts are. A test for null costs far less.
        """
        if len(text) > _LIKE_LENGTH or re.search("[%_]", text):
            return any_of(self.contains(self.ascii_lower(term), text) for term in terms)
        pattern = bound(f"%{text}%")
        if len(terms) == 1:
            return sql("{} LIKE {}", terms[0], pattern)
        return any_of(sql("{} NOTNULL AND {} LIKE {}", term, term, pattern) for term in terms)

    def between(self, term: Sql, start: str, end: str) -> Sql:
        rest = sql(f"substr({{}}, nullif(instr({{}}, {{}}), 0) + {len(start)})", term, term, self.constant(start))
        return sql("substr({}, 1, instr({}, {}) - 1)", rest, rest, self.constant(end))

    def like(self, term: Sql, pattern: str) -> Sql:
        """SQLite's LIKE ignores case, and its GLOB does not."""
        parts = LIKE_PART.findall(pattern)
        glob = (_WILDCARDS.get(plain) or re.sub(r"[*?\[]", r"[\g<0>]", plain or kept) for kept, plain in parts)
        return sql("{} GLOB {}", term, bound("".join(glob)))

    def ascii_lower(self, term: Sql) -> Sql:
        return sql("lower({})", term)

    def folded(self, term: Sql) -> Sql:
        return sql("fold({})", term)

    def byte_length(self, term: Sql) -> Sql:
        return sql("length(CAST({} AS BLOB))", term)

    def _among_several(self, term: Sql, values: Sequence[Any]) -> Sql:
        if any(type(value) is float for value in values):  # SQLite reads some decimals as a neighbouring double
            return sql("{} IN ({})", term, Sql(", ".join("?" * len(values)), tuple(values)))
        return sql("{} IN (SELECT value FROM json_each({}))", term, bound(jsontext.dump(values)))

    def _sum(self, term: Sql, *, computed: bool) -> Sql:
        return sql("coalesce(exact_sum({}), 0)", term)

    def _average(self, term: Sql, *, computed: bool) -> Sql:
        return sql("exact_avg({})", term)

    def _local_day(self, term: Sql, zone: str) -> Sql:
        return sql("local_day({}, {})", term, bound(zone))

    def _iso_week(self, term: Sql) -> Sql:
        return sql("iso_week({})", term)
