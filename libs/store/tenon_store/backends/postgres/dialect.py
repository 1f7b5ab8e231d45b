"""PostgreSQL's SQL."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from typing import Any

from tenon_model import folding, jsontext, numbers
from tenon_store import sortable
from tenon_store.backends.base.dialect import LIKE_PART, Dialect, RowLock
from tenon_store.backends.postgres.formulas import AS_NUMERIC, NEAREST, PostgresFormulas
from tenon_store.sql import days
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, bound, joined, sql

_LOCKS = {
    RowLock.NONE: "",
    RowLock.KEEP: " FOR KEY SHARE",
    RowLock.UPDATE: " FOR NO KEY UPDATE",
    RowLock.DELETE: " FOR UPDATE",
}

_FOLDED = (
    '(SELECT CASE WHEN octet_length(v) = length(v) THEN lower(v COLLATE "C") ELSE coalesce(nullif(('
    "SELECT string_agg(coalesce({}::jsonb ->> letter, letter), '' ORDER BY place)"
    " FROM unnest(string_to_array(normalize(v, NFKD), NULL)) WITH ORDINALITY AS letters(letter, place)"
    "), ''), v) END FROM (SELECT ({})::text OFFSET 0) AS given(v)) COLLATE \"C\""
)
"""By Tenon's own table, since PostgreSQL's idea of case depends on its locale."""
_ARGUMENTS = 90
"""A function takes at most 100."""


class PostgresDialect(Dialect):
    """PostgreSQL's SQL. Numbers are stored as `sortable` text, and text compares by code point in any locale."""

    element = Sql('value COLLATE "C"')
    formulas = PostgresFormulas()

    def number(self, value: numbers.Number | None, *, computed: bool = False) -> Any:
        return numbers.decimal_of(value) if computed and value is not None else sortable.text_of(value)

    def beside_key(self, condition: Sql) -> Sql:
        """Keeps it off the indexes.

        PostgreSQL takes an organization or an owner that its statistics lack to have one row, and would as soon walk
        all their rows as use the key.
        """
        return condition if condition in (TRUE, FALSE) else sql("({}) IS TRUE", condition)

    def key_hint(self, wall: Sql, organization: str) -> Sql:
        """The subquery hides which organization it is, so that the planner takes it for one of the usual size."""
        return sql("{} = (SELECT {}::text)", wall, bound(organization))

    def sorted_after_range(self, key: Sql) -> Sql:
        return key

    def locking(self, lock: RowLock) -> str:
        return _LOCKS[lock]

    def elements(self, term: Sql) -> Sql:
        return sql("json_array_elements_text({}::json) AS elements(value)", term)

    def table_of(self, columns: Sequence[str], rows: Sql) -> Sql:
        listed = ", ".join(f'(cells ->> {place}) COLLATE "C" AS "{name}"' for place, name in enumerate(columns))
        return sql(f"(SELECT {listed} FROM jsonb_array_elements({{}}::jsonb) AS listed(cells))", rows)

    def position(self, term: Sql, part: Sql) -> Sql:
        return sql("strpos({}, {})", term, part)

    def some_contains_lowered(self, terms: Sequence[Sql], text: str) -> Sql:
        """One long text is searched faster than many short ones."""
        chunks = (terms[start : start + _ARGUMENTS] for start in range(0, len(terms), _ARGUMENTS))
        lines = (sql("concat_ws('\n', {})", joined(", ", some)) if len(some) > 1 else some[0] for some in chunks)
        return any_of(self.contains(self.ascii_lower(each), text) for each in lines)

    def between(self, term: Sql, start: str, end: str) -> Sql:
        return sql("nullif(split_part(split_part({}, {}, 2), {}, 1), '')", term, *map(self.constant, (start, end)))

    def like(self, term: Sql, pattern: str) -> Sql:
        """Row-level security keeps PostgreSQL from finding the range in the pattern itself."""
        fixed = takewhile(lambda part: part[1] not in ("%", "_"), LIKE_PART.findall(pattern))
        prefix = "".join(plain or kept for kept, plain in fixed)
        return all_of([self.starts_with(term, prefix) if prefix else TRUE, sql("{} LIKE {}", term, bound(pattern))])

    def ascii_lower(self, term: Sql) -> Sql:
        return sql('lower({} COLLATE "C")', term)

    def folded(self, term: Sql) -> Sql:
        return sql(_FOLDED, _replacements(), term)

    def byte_length(self, term: Sql) -> Sql:
        return sql("octet_length({})", term)

    def _among_several(self, term: Sql, values: Sequence[Any]) -> Sql:
        kind = {str: "text", int: "bigint"}.get(type(values[0]), "numeric")
        return sql(f"{{}} = ANY({{}}::{kind}[])", term, bound(list(values)))

    def _sum(self, term: Sql, *, computed: bool) -> Sql:
        return sql(NEAREST, sql("coalesce({}, 0)", _total(term, computed)))

    def _average(self, term: Sql, *, computed: bool) -> Sql:
        """PostgreSQL's own `avg` keeps fewer digits than a double has."""
        return sql(NEAREST, sql(f"{{}} * 1.{'0' * 40} / nullif(count({{}}), 0)", _total(term, computed), term))

    def _local_day(self, term: Sql, zone: str) -> Sql:
        """Not by AT TIME ZONE: the server's list of zones may be older, and it reads `CET` as a fixed offset."""
        changes, seconds = (bound(f"{{{','.join(map(str, listed))}}}") for listed in days.offsets(zone))
        instant = sql("substr({}, 1, 19)::timestamp", term)
        offset = sql("({}::integer[])[1 + width_bucket({}, {}::timestamp[])]", seconds, instant, changes)
        day = "least(greatest({} + {} * interval '1 second', '0001-01-01'), '9999-12-31')"
        return sql(f"CASE WHEN {{}} IS NOT NULL THEN to_char({day}, 'YYYY-MM-DD') END", term, instant, offset)

    def _iso_week(self, term: Sql) -> Sql:
        return sql("""to_char(substr({}, 1, 10)::date, 'IYYY-"W"IW')""", term)


@cache
def _replacements() -> Sql:
    return bound(jsontext.dump(folding.replacements()))


def _total(term: Sql, computed: bool) -> Sql:
    return sql("sum({})", term if computed else sql(AS_NUMERIC, term))
