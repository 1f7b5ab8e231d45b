"""Filters as SQL with two-valued logic."""

from collections.abc import Callable
from typing import Any, Final

from tenon_model.admission.interpreter import give_way
from tenon_model.errors import quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_model.filters import FieldReference, FieldTest, FilterGroup, FilterParser, refuse
from tenon_model.objects.field_types import Kind
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import AS_STORED, OPPOSITES, ORDERINGS, Locale, Term, comparison
from tenon_store.sql.field_comparisons import as_computed, field_comparison
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, negated, sql
from tenon_store.sql.lookups import Path

NO_VALUE: Final = Sql("CAST(NULL AS NUMERIC)")
"""Of a formula that is null for every record, and so has no type."""
NOT_YET_KNOWN: Final = Sql("CAST(NULL AS NUMERIC)")
"""Of a formula that is still to be evaluated. Every record passes a test of it."""

PathOf = Callable[[str], Term | Path]


class Filters:
    """Compiles the filters of one request, which share its limits. Raises INVALID_FILTER."""

    def __init__(self, dialect: Dialect, tokens: FilterTokens) -> None:
        self._dialect, self._tokens, self._parser = dialect, tokens, FilterParser()
        self.locale = Locale(tokens.zone, folds=True)
        self.ranged: set[str] = set()
        """The fields that they bound from below or above."""

    def condition(self, where: Any, path_of: PathOf) -> Sql:
        return self._compiled(self._parser.parse(where), path_of)

    def _compiled(self, node: FilterGroup | FieldTest, path_of: PathOf) -> Sql:
        if isinstance(node, FilterGroup):
            return (all_of if node.needs_all else any_of)(self._compiled(part, path_of) for part in node.parts)
        give_way()
        paths = {name: found if isinstance(found := path_of(name), Path) else Path((), found) for name in node.names()}
        if any(path.end.sql is NOT_YET_KNOWN for path in paths.values()):
            return TRUE
        path, tests = paths[node.name], []
        for operator, operand in node.operands.items():
            if isinstance(operand, FieldReference):
                tests.append(self._between_fields(node.name, operator, operand, paths))
                continue
            if operator in ORDERINGS:
                self.ranged.add(node.name)
            tests.append(path_comparison(self._dialect, path, operator, self._tokens.resolved(operand), self.locale))
        return negated(all_of(tests)) if node.inverted else all_of(tests)

    def _between_fields(self, name: str, operator: str, other: FieldReference, paths: dict[str, Path]) -> Sql:
        def value(name: str) -> Term:
            if not paths[name].is_single:
                refuse(f"{quoted(name)} leads through a list of lookups, so `$field` cannot compare it.")
            return paths[name].value(self._dialect)

        dialect, left, right, days = self._dialect, value(name), value(other.name), None
        if isinstance(other.add_days, str):
            if (offset := value(other.add_days)).field.kind not in (Kind.NUMBER, Kind.FORMULA) or not offset.comparable:
                refuse(f"`addDays` needs a number, and {quoted(offset.name)} is a {offset.field.type} field.")
            days = sql("coalesce({}, 0)", as_computed(dialect, offset))
        elif other.add_days is not None:
            days = dialect.formulas.number(other.add_days)
        return field_comparison(dialect, left, operator, right, days, self.locale)


def path_comparison(dialect: Dialect, path: Path, operator: str, operand: Any, locale: Locale = AS_STORED) -> Sql:
    """As `comparison`. A path that leads to no record has the value null, and one that leads to several is a list."""
    term = path.end
    if not path.lookups and term.field.kind is not Kind.FORMULA:
        return comparison(dialect, term, operator, operand, locale)
    if operator in OPPOSITES:
        return negated(path_comparison(dialect, path, OPPOSITES[operator], operand, locale))
    if operator in ("$null", "$empty") and operand is True:
        return negated(path_comparison(dialect, path, operator, False))
    if operator == "$eq" and operand is None:
        return path_comparison(dialect, path, "$null", True, locale)
    if operator == "$in" and isinstance(operand, list) and None in operand:
        present = [value for value in operand if value is not None]
        tests = {"$eq": None, "$in": present}
        return any_of(path_comparison(dialect, path, name, value, locale) for name, value in tests.items())
    return (
        FALSE
        if term.field.kind is Kind.FORMULA
        else path.reaches(dialect, comparison(dialect, term, operator, operand, locale))
    )
