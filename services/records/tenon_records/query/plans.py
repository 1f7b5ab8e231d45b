"""The plans for one record, a page of records and a page of groups."""

from collections.abc import Callable
from typing import Any

from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.statements import Statements
from tenon_records.query import paging
from tenon_records.query.expansion import Presentation
from tenon_records.query.grouping import Groups
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import Projection, RecordQuery, Search
from tenon_store.sql.comparisons import Term, ascii_lower, comparison
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import TRUE, Sql, all_of, any_of


def plan_get(
    scope: RequestScope, accessor: ObjectAccessor, record_id: str, shape: Projection
) -> Callable[[Statements], Any]:
    """One field alone may pass the limit on answers, so that whatever a request could store can be read."""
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
    filters = Filters(scope.dialect, scope.tokens)
    where = all_of([*(filters.condition(one, accessor.term) for one in query.where), _matching(accessor, query.search)])
    if any(part not in (None, []) for part in (query.group_by, query.aggregations, query.having)):
        groups = Groups(accessor, query, where, filters)
        having = TRUE if query.having is None else filters.condition(query.having, groups.term)
        return paging.of_groups(query, groups, having)
    ranged = set(filters.ranged)  # before the expansions add other objects' fields
    return paging.of_records(query, accessor, where, Presentation(scope, accessor, query.shape, filters), ranged)


def _matching(accessor: ObjectAccessor, search: Search) -> Sql:
    """Each word must occur in one of the searched fields that the caller may read."""
    if not search.words:
        return TRUE
    searchable = [name for name in accessor.object.searched if name not in accessor.access.hidden]
    terms = [accessor.term(name) for name in search.fields or searchable]
    for term in terms:
        if term.name not in searchable:
            message = f"{quoted(term.name)} is not searchable. These are: {', '.join(searchable)}."
            raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=term.name)
    return all_of(any_of(_holds(accessor, term, word) for term in terms) for word in search.words)


def _holds(accessor: ObjectAccessor, term: Term, word: str) -> Sql:
    dialect, folded = accessor.access.reader.dialect, ascii_lower(word)
    options = term.field.body.get("options") or () if term.field.options else ()
    labelled = [option["value"] for option in options if folded in ascii_lower(str(option.get("label") or ""))]
    by_text = comparison(dialect, term, "$icontains", word)
    return any_of([by_text, comparison(dialect, term, "$in", labelled)]) if labelled else by_text
