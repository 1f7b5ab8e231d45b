"""The plans for one record, a page of records and a page of groups."""

from collections.abc import Callable
from typing import Any

from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.statements import Statements
from tenon_records.query import paging
from tenon_records.query.compiler import QueryCompiler, planned
from tenon_records.query.expansion import Presentation
from tenon_records.query.grouping import Groups
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import Projection, RecordQuery
from tenon_records.query.search import matching
from tenon_store.sql.fragments import TRUE, Sql, all_of


def plan_get(
    scope: RequestScope, accessor: ObjectAccessor, record_id: str, shape: Projection
) -> Callable[[Statements], Any]:
    scope.filters[accessor.name] = {ID: record_id}
    return planned(scope, lambda compiler: _get(compiler, accessor, record_id, shape))


def _get(
    compiler: QueryCompiler, accessor: ObjectAccessor, record_id: str, shape: Projection
) -> Callable[[Statements], Any]:
    """One field alone may pass the limit on answers, so that whatever a request could store can be read."""
    is_one_field = len(set(shape.fields) - {ID}) == 1 and not shape.expand
    limit = limits.ANSWER_BYTES * (3 if is_one_field else 1)
    presentation = Presentation(compiler, accessor, shape)

    def get(statements: Statements) -> Any:
        budget = AnswerBudget("Read the record's fields a few at a time with `select`, or expand less.", limit)
        if (rows := presentation.rows(statements, statements.among([record_id]), budget)) is None:
            raise budget.refusal()
        if not rows:
            raise not_found(accessor, record_id)
        return presentation.records(statements, rows, budget)[0]

    return get


def plan_query(scope: RequestScope, accessor: ObjectAccessor, query: RecordQuery) -> Callable[[Statements], RecordPage]:
    """With `group_by` or `aggregations` the page holds groups, and its `columns` say what each value is."""
    given = [one for one in query.where if one]
    scope.filters[accessor.name] = {"$and": given} if len(given) > 1 else next(iter(given), {})
    return planned(scope, lambda compiler: _page(compiler, accessor, query), query.zone)


def _page(compiler: QueryCompiler, accessor: ObjectAccessor, query: RecordQuery) -> Callable[[Statements], RecordPage]:
    filters, terms = compiler.filters, compiler.terms(accessor)
    where = all_of([*(filters.condition(one, terms.path) for one in query.where), matching(accessor, query.search)])
    compiler.formulas.candidates = where
    if any(part not in (None, []) for part in (query.group_by, query.aggregations, query.having)):
        groups = Groups(terms, query, where, filters)
        having = TRUE if query.having is None else filters.condition(query.having, groups.term)
        return _after_find(compiler.scope, accessor, where, paging.of_groups(query, groups, having))
    ranged = set(filters.ranged)  # before the expansions add other objects' fields
    one_snapshot = compiler.scope.find_hooks is None  # scripts and find hooks read in a transaction that may write
    presentation = Presentation(compiler, accessor, query.shape)
    return paging.of_records(query, terms, where, presentation, ranged, one_snapshot=one_snapshot)


def _after_find(
    scope: RequestScope, accessor: ObjectAccessor, where: Sql, groups: Callable[[Statements], RecordPage]
) -> Callable[[Statements], RecordPage]:
    """Groups show their records' values, so afterFind hooks are given those records."""

    def page(statements: Statements) -> RecordPage:
        if scope.find_hooks:
            scope.find_hooks.grouped(accessor, where)
        return groups(statements)

    return page
