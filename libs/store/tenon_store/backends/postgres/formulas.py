"""Formulas on PostgreSQL, whose `numeric` is exact. Each result is rounded to a number that Tenon can serve."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from tenon_model import jsontext, numbers
from tenon_store.backends.base.formulas import FormulaDialect
from tenon_store.sql.fragments import Sql, bound, joined, sql

AS_NUMERIC: Final = "split_part({}, ' ', 2)::numeric"
"""Of a number that is stored as `sortable` text."""

_IS_INTEGER = "{0} = trunc({0}) AND {0} BETWEEN -9223372036854775808 AND 9223372036854775807"
# Where a decimal lies halfway between two doubles, as 1e23 does, Python prints it and PostgreSQL prints a longer one.
# That takes a magnitude of 2^53 to 1e40.
_SHORTEST = (
    "(SELECT greatest(rounded, CASE WHEN printed::float8 = -9223372036854775808 THEN -9223372036854775808 END)"
    " FROM (SELECT v::float8::text::numeric) AS own(printed), generate_series(15, 17) AS digits,"
    " round(printed, digits - length(trunc(abs(printed))::text)) AS rounded"
    " WHERE rounded::float8 = printed::float8 ORDER BY digits LIMIT 1)"
)
_NEAREST_TO_V = (
    f"CASE WHEN {_IS_INTEGER.format('v')} THEN v WHEN abs(v) BETWEEN 9e15 AND 1e40 THEN {_SHORTEST}"
    " WHEN abs(v) < 2.5e-324 THEN 0 WHEN abs(v) <= 1.7976931348623158e308 THEN v::float8::text::numeric"
    " ELSE v * 'Infinity' END"
)
NEAREST: Final = f"(SELECT {_NEAREST_TO_V} FROM (SELECT {{}} OFFSET 0) AS exact(v))"
"""`numbers.nearest`, so that a filter or a sort sees the value that is served. OFFSET keeps it to one evaluation."""

_OPERATIONS = {
    "+": "x + y",
    "-": "x - y",
    "*": "x * y",
    "/": "trim_scale(round(x, scale(x) + length(y::text) + 45) / nullif(y, 0))",  # or it keeps only 16 digits
    "%": "mod(x, nullif(y, 0))",
}
_SHORT = "length(({})::text) < 16"
"""Such a decimal is the one that its double prints as."""
_PLAIN_LENGTH = 60
"""Of the SQL for a column or a constant, which costs less to compute twice than to name in a subquery."""


class PostgresFormulas(FormulaDialect):
    """The operations of formulas in PostgreSQL's SQL."""

    def stored_number(self, column: Sql) -> Sql:
        return sql(AS_NUMERIC, column)

    def number(self, value: numbers.Number) -> Sql:
        return sql("{}::numeric", bound(numbers.decimal_of(value)))

    def text(self, value: str) -> Sql:
        return sql('({}::text COLLATE "C")', bound(value))

    def arithmetic(self, operator: str, left: Sql, right: Sql) -> Sql:
        whole = "FALSE" if operator == "/" else f"{_IS_INTEGER.format('x')} AND {_IS_INTEGER.format('y')}"
        checked = (
            f"(SELECT CASE WHEN abs(n) < 'Infinity' AND (n = v OR NOT ({whole})) THEN n END"
            f" FROM (SELECT {_NEAREST_TO_V} OFFSET 0) AS nearest(n))"
        )
        result = sql(
            f"(SELECT CASE WHEN {_SHORT.format('v')} THEN v WHEN v IS NOT NULL THEN {checked} END FROM (SELECT x, y,"
            f" {_OPERATIONS[operator]} FROM (SELECT {{}}, {{}} OFFSET 0) AS operands(x, y) OFFSET 0)"
            " AS exact(x, y, v))",
            left,
            right,
        )
        if operator in "+-*" and max(len(left.text), len(right.text)) < _PLAIN_LENGTH:
            plain = sql(f"{{}} {operator} {{}}", left, right)
            return sql(f"CASE WHEN {_SHORT} THEN {{}} ELSE {{}} END", plain, plain, result)
        return result

    def function(self, name: str, number: Sql) -> Sql:
        return sql(NEAREST, sql("floor({} + 0.5)" if name == "round" else f"{name}({{}})", number))

    def rounded(self, number: Sql, scale: int) -> Sql:
        value = f"CASE WHEN {_SHORT.format('v')} THEN v ELSE {_NEAREST_TO_V} END"
        return sql(f"(SELECT {value} FROM (SELECT round({{}}, {scale:d}) OFFSET 0) AS exact(v))", number)

    def add_days(self, moment: Sql, days: Sql) -> Sql:
        day = "substr(moment, 1, 10)::date"
        fits = f"days BETWEEN date '0001-01-01' - {day} AND date '9999-12-31' - {day}"
        moved = f"to_char(({day} + days::integer)::timestamp, 'YYYY-MM-DD') || substr(moment, 11)"
        return sql(
            f"(SELECT CASE WHEN {fits} THEN {moved} END"
            " FROM (SELECT {}, trunc({}) OFFSET 0) AS given(moment, days))",
            moment,
            days,
        )

    def days_between(self, start: Sql, end: Sql) -> Sql:
        return sql("floor((extract(epoch FROM ({})::timestamp - ({})::timestamp) + 43200) / 86400)", end, start)

    def row_key(self, terms: Sequence[Sql]) -> Sql:
        return sql("ROW({})::text", joined(", ", terms))

    def mapped(self, key: Sql, values: Mapping[str, Any], *, numeric: bool) -> Sql:
        found = sql("({}::jsonb ->> {})", bound(jsontext.dump(values)), key)
        return sql("{}::numeric" if numeric else '({} COLLATE "C")', found)
