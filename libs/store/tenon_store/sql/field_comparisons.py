"""One test of a field against another field."""

from tenon_model.errors import quoted
from tenon_model.filters import refuse
from tenon_model.objects.field_types import TEXTUAL, Kind
from tenon_model.structs import replace
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import AS_STORED, ORDERINGS, Locale, Term, range_keys
from tenon_store.sql.fragments import FALSE, Sql, negated, sql

_MOMENTS = {Kind.DATE, Kind.DATETIME}


def field_comparison(
    dialect: Dialect, left: Term, operator: str, right: Term, days: Sql | None, locale: Locale = AS_STORED
) -> Sql:
    """Two nulls are equal, but a null that `days` are added to equals nothing. Otherwise as `comparison`."""
    if operator == "$ne":
        return negated(field_comparison(dialect, left, "$eq", right, days, locale))
    kinds = {left.field.kind, right.field.kind}
    if Kind.FORMULA in kinds:  # which is null for every record
        both_null = sql("({} IS NULL AND {} IS NULL)", left.sql, right.sql)
        return both_null if operator == "$eq" and days is None else FALSE
    if not (left.comparable and right.comparable and (len(kinds) == 1 or kinds <= TEXTUAL or kinds == _MOMENTS)):
        refuse(
            f"The {left.field.type} field {quoted(left.name)} cannot be compared with the {right.field.type} field "
            f"{quoted(right.name)}. Compare two single values of one kind."
        )
    if kinds == _MOMENTS:
        left, right = (_as_day(dialect, side, locale) for side in (left, right))
    if days is not None:
        if not kinds <= _MOMENTS:
            refuse(f"`addDays` needs a date or a datetime, and {quoted(right.name)} is a {right.field.type} field.")
        right = replace(right, sql=dialect.formulas.add_days(right.sql, days))
    if left.computed != right.computed:
        left, right = (replace(side, sql=as_computed(dialect, side)) for side in (left, right))
    if operator in ORDERINGS:
        keys = range_keys(dialect, left, right) if locale.folds else [left.sql, right.sql]
        return sql(f"{{}} {ORDERINGS[operator]} {{}}", *keys)
    if days is not None:
        return sql("{} = {}", left.sql, right.sql)
    return sql("({} = {} OR {} IS NULL AND {} IS NULL)", left.sql, right.sql, left.sql, right.sql)


def as_computed(dialect: Dialect, number: Term) -> Sql:
    return number.sql if number.computed else dialect.formulas.stored_number(number.sql)


def _as_day(dialect: Dialect, term: Term, locale: Locale) -> Term:
    if term.field.kind is Kind.DATE:
        return term
    return replace(term, sql=dialect.local_day(term.sql, locale.zone))
