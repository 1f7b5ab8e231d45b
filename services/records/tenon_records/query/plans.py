"""The plans for one record, a page of records and a page of groups."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.statements import Statements
from tenon_records.query import paging
from tenon_records.query.expansion import Presentation
from tenon_records.query.grouping import Groups
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import Projection, RecordQuery
from tenon_records.query.search import matching
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import TRUE, Sql, all_of


def plan_get(
    scope: RequestScope, accessor: ObjectAccessor, record_id: str, shape: Projection
) -> Callable[[Statements], Any]:
    """One field alone may pass the limit on answers, so that whatever a request could store can be read."""
    scope.filters[accessor.name] = {ID: record_id}
    is_one_field = len(set(shape.fields) - {ID}) == 1 and not shape.expand
    limit = limits.ANSWER_BYTES * (3 if is_one_field else 1)
    presentation = Presentation(scope, accessor, shape, Filters(scope.dialect, scope.tokens))

    def get(statements: Statements) -> Any:
        budget = AnswerBudget("Read the record's fields a few at a time with `select`, or expand less.", limit)
        if (rows := presentation.rows(statements, statements.among([record_id]), budget)) is None:
            raise budget.refusal()
        if not rows:
            raise not_found(accessor, record_id)
        return presentation.records(statements, rows, budget)[0]

    return get


def plan_query(scope: RequestScope, accessor: ObjectAccessor, query: RecordQuery) -> Callable[[Statements], RecordPage]:
    filters = Filters(scope.dialect, replace(scope.tokens, zone=query.zone) if query.zone else scope.tokens)
    where = all_of([*(filters.condition(one, accessor.term) for one in query.where), matching(accessor, query.search)])
    given = [one for one in query.where if one]
    scope.filters[accessor.name] = {"$and": given} if len(given) > 1 else next(iter(given), {})
    if any(part not in (None, []) for part in (query.group_by, query.aggregations, query.having)):
        groups = Groups(accessor, query, where, filters)
        having = TRUE if query.having is None else filters.condition(query.having, groups.term)
        return _after_find(scope, accessor, where, paging.of_groups(query, groups, having))
    ranged = set(filters.ranged)  # before the expansions add other objects' fields
    return paging.of_records(query, accessor, where, Presentation(scope, accessor, query.shape, filters), ranged)


def _after_find(
    scope: RequestScope, accessor: ObjectAccessor, where: Sql, groups: Callable[[Statements], RecordPage]
) -> Callable[[Statements], RecordPage]:
    """Groups show their records' values, so afterFind hooks are given those records."""

    def page(statements: Statements) -> RecordPage:
        if scope.find_hooks:
            scope.find_hooks.grouped(accessor, where)
        return groups(statements)

    return page
