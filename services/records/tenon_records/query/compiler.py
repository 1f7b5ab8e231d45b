"""What turns the names and filters of one read into SQL."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any, TypeVar

from tenon_model.objects.fields import Field
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.terms import TermContext, Terms
from tenon_records.query.evaluation import EvaluatedFormulas
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import Sql

T = TypeVar("T")


class QueryCompiler:
    """The terms and conditions of one read, which share its limits."""

    def __init__(self, scope: RequestScope, formulas: EvaluatedFormulas, zone: tzinfo | None) -> None:
        self.scope, self.formulas = scope, formulas
        self.filters = Filters(scope.dialect, replace(scope.tokens, zone=zone) if zone else scope.tokens)
        self._context = TermContext(scope.open, scope.actor, for_logic=bool(scope.chain))

    def terms(self, accessor: ObjectAccessor) -> Terms:
        """Of the records that the query finds."""
        return Terms(accessor, self._context, self.formulas.term)

    def expansion_condition(self, accessor: ObjectAccessor, where: Any) -> Sql:
        def evaluated(owner: ObjectAccessor, field: Field, _: bool) -> Term:
            return self.formulas.term(owner, field, True)

        return self.filters.condition(where, Terms(accessor, self._context, evaluated).path)


def planned(
    scope: RequestScope, plan: Callable[[QueryCompiler], Callable[[Statements], T]], zone: tzinfo | None = None
) -> Callable[[Statements], T]:
    """The work that `plan` gives, after the evaluation of any formula that the database cannot compute."""
    formulas = EvaluatedFormulas(scope.actor)
    work = plan(QueryCompiler(scope, formulas, zone))

    def with_values(statements: Statements) -> T:
        formulas.evaluate(statements)
        return plan(QueryCompiler(scope, formulas, zone))(statements)

    return with_values if formulas.needed else work
