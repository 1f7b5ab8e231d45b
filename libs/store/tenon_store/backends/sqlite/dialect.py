"""SQLite's SQL."""

import re
from collections.abc import Sequence
from typing import Any

from tenon_model import jsontext, numbers
from tenon_store.backends.base.dialect import LIKE_PART, Dialect, RowLock
from tenon_store.sql.fragments import TRUE, Sql, bound, sql

_WILDCARDS = {"%": "*", "_": "?"}


class SqliteDialect(Dialect):
    """SQLite's SQL, with the functions that `functions` adds to it."""

    element = Sql("value")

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

    def contains(self, term: Sql, text: str) -> Sql:
        return sql("instr({}, {}) > 0", term, bound(text))

    def like(self, term: Sql, pattern: str) -> Sql:
        """SQLite's LIKE ignores case, and its GLOB does not."""
        parts = LIKE_PART.findall(pattern)
        glob = (_WILDCARDS.get(plain) or re.sub(r"[*?\[]", r"[\g<0>]", plain or kept) for kept, plain in parts)
        return sql("{} GLOB {}", term, bound("".join(glob)))

    def folded(self, term: Sql) -> Sql:
        return sql("lower({})", term)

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

    def _iso_week(self, term: Sql) -> Sql:
        return sql("iso_week({})", term)
