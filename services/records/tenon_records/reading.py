"""The plans for one record, a page of records and a page of groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_records.access import Purpose
from tenon_records.comparisons import Term, ascii_lower, comparison
from tenon_records.expansion import Presentation
from tenon_records.filters import Filters
from tenon_records.grouping import Groups
from tenon_records.parameters import Query, Search, Shape
from tenon_records.sql import TRUE, Sql, all_of, any_of, bound, joined, sql
from tenon_records.statements import Statements, scoped
from tenon_records.views import View, decoded, readers
from tenon_records.visits import Visit, not_found

_COUNT = Sql("count(*)")


@dataclass(frozen=True, slots=True)
class Page:
    records: list[Document]
    total: int | None
    has_more: bool


def plan_get(visit: Visit, view: View, record_id: str, shape: Shape) -> Callable[[Statements], Document]:
    presentation = Presentation(visit, view, shape)

    def get(statements: Statements) -> Document:
        rows = statements.select(view, Purpose.READ, presentation.columns, statements.among([record_id]))
        if not rows:
            raise not_found(view, record_id)
        return presentation.records(statements, rows)[0]

    return get


def plan_query(visit: Visit, view: View, query: Query) -> Callable[[Statements], Page]:
    filters = Filters(visit.dialect)
    where = all_of([*(filters.condition(one, view.term) for one in query.where), _matching(view, query.search)])
    if any(part not in (None, []) for part in (query.group_by, query.aggregations, query.having)):
        groups = Groups(view, query, where, filters)
        having = TRUE if query.having is None else filters.condition(query.having, groups.term)
        terms, names = list(groups.terms.values()), list(groups.terms)
        listed, counted = (
            sql("{} SELECT {} FROM grouped WHERE {}", groups.definition, columns, having)
            for columns in (joined(", ", [term.sql for term in terms]), _COUNT)
        )
        ordered, read = sql("{} {}", listed, _order_by(query, groups.term, groups.keys)), readers(terms)
        return _paged(query, ordered, counted, lambda _, rows: [decoded(names, read, row) for row in rows])
    presentation = Presentation(visit, view, query.shape)
    listed, counted = (scoped(view, Purpose.READ, columns, where) for columns in (presentation.columns, _COUNT))
    order = _order_by(query, view.term, [view.term(ID)])
    if visit.dialect.is_sqlite and not query.order and filters.ranged & view.object.indexed:
        order = Sql("ORDER BY +id")  # or SQLite walks the whole table in id order, rather than sort the range
    ordered = sql("{} {}", listed, order)
    return _paged(query, ordered, counted, presentation.records)


def _paged(
    query: Query, ordered: Sql, counted: Sql, serve: Callable[[Statements, list[Any]], list[Document]]
) -> Callable[[Statements], Page]:
    def page(statements: Statements) -> Page:
        with statements.within_deadline():
            rows = statements.rows(sql("{} LIMIT {} OFFSET {}", ordered, bound(query.limit + 1), bound(query.offset)))
            has_more, total = len(rows) > query.limit, None
            if query.count:
                saw_the_last = not has_more and (rows or not query.offset)
                total = query.offset + len(rows) if saw_the_last else statements.rows(counted)[0][0]
            return Page(serve(statements, rows[: query.limit]), total, has_more)

    return page


def _order_by(query: Query, term_of: Callable[[str, Reason], Term], unique: Sequence[Term]) -> Sql:
    """`unique` breaks ties, in the direction of the last key, so that an index serves a sort either way."""
    keys: dict[str, tuple[Term, bool]] = {}
    for name, descends in query.order:
        try:
            term = term_of(name, Reason.INVALID_SORT)
        except TenonError as error:
            reason = Reason.INVALID_SORT if error.reason is Reason.INVALID_FIELD else error.reason
            raise TenonError(reason, error.message, **error.details) from None
        if not term.comparable:
            raise TenonError(Reason.INVALID_SORT, f"{quoted(name)} is a {term.field.type} field, which has no order.")
        keys.setdefault(name, (term, descends))
    for term in unique:
        keys.setdefault(term.name, (term, bool(query.order) and query.order[-1][1]))
    parts = []
    for term, descends in keys.values():
        nulls = "" if term.sql.text == ID else " NULLS LAST" if descends else " NULLS FIRST"
        parts.append(sql(f"{{}} {'DESC' if descends else 'ASC'}{nulls}", term.sql))
    return sql("ORDER BY {}", joined(", ", parts)) if parts else Sql("")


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
