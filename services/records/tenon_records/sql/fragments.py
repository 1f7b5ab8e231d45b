"""Pieces of SQL. Their text holds only Tenon's own words and physical names; every value travels beside it.

Statements are joined from pieces that are built once per definition and caller. That takes microseconds, where
building a SQLAlchemy expression for each request would take longer than running it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tenon_model import jsontext, numbers
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, joined, negated, sql
from tenon_store.tables import sortable

__all__ = ["FALSE", "TRUE", "Dialect", "Sql", "all_of", "any_of", "bound", "joined", "negated", "sql"]

# Where a decimal lies halfway between two doubles, as 1e23 does, Python prints it and PostgreSQL prints a longer one.
# That takes a magnitude of 2^53 to 1e40.
_SHORTEST = (
    "(SELECT greatest(rounded, CASE WHEN printed::float8 = -9223372036854775808 THEN -9223372036854775808 END)"
    " FROM (SELECT v::float8::text::numeric) AS own(printed), generate_series(15, 17) AS digits,"
    " round(printed, digits - length(trunc(abs(printed))::text)) AS rounded"
    " WHERE rounded::float8 = printed::float8 ORDER BY digits LIMIT 1)"
)
_NEAREST = (
    "(SELECT CASE WHEN v = trunc(v) AND v BETWEEN -9223372036854775808 AND 9223372036854775807 THEN v"
    f" WHEN abs(v) BETWEEN 9e15 AND 1e40 THEN {_SHORTEST}"
    " WHEN abs(v) < 2.5e-324 THEN 0 WHEN abs(v) <= 1.7976931348623158e308 THEN v::float8::text::numeric"
    " ELSE v * 'Infinity' END FROM (SELECT {} OFFSET 0) AS exact(v))"  # OFFSET keeps it to one evaluation
)
"""`numbers.nearest` on PostgreSQL, so that a filter or a sort sees the value that is served."""


@dataclass(frozen=True, slots=True)
class Dialect:
    """What the two databases spell differently."""

    is_sqlite: bool

    def number(self, value: numbers.Number | None, *, computed: bool = False) -> Any:
        """As it stands in a column, or as it compares with a count, a sum or an average."""
        if self.is_sqlite or value is None:
            return value
        return numbers.decimal_of(value) if computed else sortable.text_of(value)

    def among(self, term: Sql, values: Sequence[Any]) -> Sql:
        """`values` are all of one kind, and as they stand in the column."""
        if len(values) < 2:
            return sql("{} = {}", term, bound(values[0])) if values else FALSE
        if not self.is_sqlite:
            kind = {str: "text", int: "bigint"}.get(type(values[0]), "numeric")
            return sql(f"{{}} = ANY({{}}::{kind}[])", term, bound(list(values)))
        if any(type(value) is float for value in values):  # SQLite reads some decimals as a neighbouring double
            return sql("{} IN ({})", term, Sql(", ".join("?" * len(values)), tuple(values)))
        return sql("{} IN (SELECT value FROM json_each({}))", term, bound(jsontext.dump(values)))

    def beside_key(self, condition: Sql) -> Sql:
        """Keeps `condition` off the indexes, in a statement that finds its rows by an id or a lookup.

        PostgreSQL takes an organization or an owner that its statistics lack to have one row, and would as soon walk
        all their rows as use the key.
        """
        return condition if self.is_sqlite or condition in (TRUE, FALSE) else sql("({}) IS TRUE", condition)

    def some_element(self, term: Sql, test: Sql) -> Sql:
        """Whether `test` holds for a `value` in a stored list."""
        elements = "json_each({})" if self.is_sqlite else "json_array_elements_text({}::json) AS elements(value)"
        return sql(f"EXISTS (SELECT 1 FROM {elements} WHERE {{}})", term, test)

    def contains(self, term: Sql, text: str) -> Sql:
        return sql("instr({}, {}) > 0" if self.is_sqlite else "strpos({}, {}) > 0", term, bound(text))

    def folded(self, term: Sql) -> Sql:
        """With ASCII letters in lower case."""
        return sql("lower({})" if self.is_sqlite else 'lower({} COLLATE "C")', term)

    def aggregate(self, function: str, term: Sql, *, computed: bool) -> Sql:
        """Sums and averages are computed in decimals. Over no rows, a count or a sum is 0 and the rest null."""
        if function not in ("sum", "avg"):
            return sql("count(DISTINCT {})" if function == "count_distinct" else f"{function}({{}})", term)
        if self.is_sqlite:
            return sql("coalesce(exact_sum({}), 0)" if function == "sum" else "exact_avg({})", term)
        total = sql("sum({})", term if computed else sql(sortable.AS_NUMERIC, term))
        if function == "sum":
            return sql(_NEAREST, sql("coalesce({}, 0)", total))
        # Its own `avg` keeps fewer digits than a double has.
        return sql(_NEAREST, sql(f"{{}} * 1.{'0' * 40} / nullif(count({{}}), 0)", total, term))

    def period(self, term: Sql, granularity: str) -> Sql:
        """The day, week, month, quarter or year of a date or an instant in UTC, as text that sorts rightly."""
        if granularity == "quarter":
            quarter = "CAST((CAST(substr({}, 6, 2) AS INTEGER) + 2) / 3 AS TEXT)"
            return sql(f"substr({{}}, 1, 4) || '-Q' || {quarter}", term, term)
        if granularity == "week":
            week = "iso_week({})" if self.is_sqlite else """to_char(substr({}, 1, 10)::date, 'IYYY-"W"IW')"""
            return sql(week, term)
        return sql(f"substr({{}}, 1, {({'day': 10, 'month': 7, 'year': 4})[granularity]})", term)
