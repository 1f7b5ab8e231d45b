"""The plans for one record, a page of records and a page of groups."""

from collections.abc import Callable

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_records import paging
from tenon_records.access import Purpose
from tenon_records.comparisons import Term, ascii_lower, comparison
from tenon_records.expansion import Presentation
from tenon_records.filters import Filters
from tenon_records.grouping import Groups
from tenon_records.paging import Page
from tenon_records.parameters import Query, Search, Shape
from tenon_records.sql import TRUE, Sql, all_of, any_of
from tenon_records.statements import Statements
from tenon_records.views import View
from tenon_records.visits import Visit, not_found


def plan_get(visit: Visit, view: View, record_id: str, shape: Shape) -> Callable[[Statements], Document]:
    presentation = Presentation(visit, view, shape, Filters(visit.dialect, visit.tokens))

    def get(statements: Statements) -> Document:
        rows = statements.select(view, Purpose.READ, presentation.columns, statements.among([record_id]))
        if not rows:
            raise not_found(view, record_id)
        return presentation.records(statements, rows)[0]

    return get


def plan_query(visit: Visit, view: View, query: Query) -> Callable[[Statements], Page]:
    filters = Filters(visit.dialect, visit.tokens)
    where = all_of([*(filters.condition(one, view.term) for one in query.where), _matching(view, query.search)])
    if any(part not in (None, []) for part in (query.group_by, query.aggregations, query.having)):
        groups = Groups(view, query, where, filters)
        having = TRUE if query.having is None else filters.condition(query.having, groups.term)
        return paging.of_groups(query, groups, having)
    ranged = set(filters.ranged)  # before the expansions add other objects' fields
    return paging.of_records(query, view, where, Presentation(visit, view, query.shape, filters), ranged)


def _matching(view: View, search: Search) -> Sql:
    """Each word must occur in one of the searched fields that the caller may read."""
    if not search.words:
        return TRUE
    searchable = [name for name in view.object.searched if name not in view.access.hidden]
    terms = [view.term(name) for name in search.fields or searchable]
    for term in terms:
        if term.name not in searchable:
            message = f"{quoted(term.name)} is not searchable. These are: {', '.join(searchable)}."
            raise TenonError(Reason.INVALID_FIELD, message, object=view.name, field=term.name)
    return all_of(any_of(_holds(view, term, word) for term in terms) for word in search.words)


def _holds(view: View, term: Term, word: str) -> Sql:
    dialect, folded = view.access.reader.dialect, ascii_lower(word)
    options = term.field.body.get("options") or () if term.field.options else ()
    labelled = [option["value"] for option in options if folded in ascii_lower(str(option.get("label") or ""))]
    by_text = comparison(dialect, term, "$icontains", word)
    return any_of([by_text, comparison(dialect, term, "$in", labelled)]) if labelled else by_text
