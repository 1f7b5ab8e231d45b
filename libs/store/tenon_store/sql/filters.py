"""Filters as SQL with two-valued logic."""

from collections.abc import Callable
from typing import Any

from tenon_model.filter_tokens import FilterTokens
from tenon_model.filters import FieldTest, FilterGroup, FilterParser
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import ORDERINGS, Locale, Term, comparison
from tenon_store.sql.fragments import Sql, all_of, any_of, negated


class Filters:
    """Compiles the filters of one request, which share its limits. Raises INVALID_FILTER."""

    def __init__(self, dialect: Dialect, tokens: FilterTokens) -> None:
        self._dialect, self._tokens, self._parser = dialect, tokens, FilterParser()
        self.locale = Locale(tokens.zone, folds=True)
        self.ranged: set[str] = set()
        """The fields that they bound from below or above."""

    def condition(self, where: Any, term_of: Callable[[str], Term]) -> Sql:
        return self._compiled(self._parser.parse(where), term_of)

    def _compiled(self, node: FilterGroup | FieldTest, term_of: Callable[[str], Term]) -> Sql:
        if isinstance(node, FilterGroup):
            return (all_of if node.needs_all else any_of)(self._compiled(part, term_of) for part in node.parts)
        term = term_of(node.name)
        if not ORDERINGS.keys().isdisjoint(node.operands):
            self.ranged.add(term.name)
        tests = all_of(
            comparison(self._dialect, term, operator, self._tokens.resolved(operand), self.locale)
            for operator, operand in node.operands.items()
        )
        return negated(tests) if node.inverted else tests
