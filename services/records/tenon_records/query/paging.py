"""Sorts, cuts and counts a page, reading no more rows than it must."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from tenon_model import jsontext
from tenon_model.admission.memory import AnswerBudget
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor, decoded, readers
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_records.access.terms import Terms
from tenon_records.query.expansion import Presentation
from tenon_records.query.grouping import Groups
from tenon_records.query.parameters import Projection, RecordQuery, Search
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term
from tenon_store.sql.fragments import Sql, all_of, bound, joined, sql
from tenon_store.sql.text import sort_keys
from tenon_store.tables.text_keys import is_text

_COUNT = Sql("count(*)")
_ID = Sql(ID)
_COUNTED_ID = Sql(f"{ID}, count(*) OVER ()")
_MERGED_LENGTH = 32_000
"""Of the SQL that reads several organizations apart. It keeps their number and their values within SQLite's limits."""

Keys = list[tuple[Term, bool]]
"""What to sort by, and whether it descends."""


class RecordPage(msgspec.Struct, frozen=True):
    """One page of records, with their total."""

    records: list[Any]
    """To be written as JSON."""
    total: int | None
    has_more: bool
    shortened: bool
    columns: dict[str, Field] | None = None
    """Of groups: what kind of value each of their names has."""


def of_groups(query: RecordQuery, groups: Groups, having: Sql) -> Callable[[Statements], RecordPage]:
    terms, names = list(groups.terms.values()), list(groups.terms)
    listed, counted = (
        sql("{} SELECT {} FROM grouped WHERE {}", groups.definition, joined(", ", columns), having)
        for columns in ([*(term.sql for term in terms), Sql("count(*) OVER ()" if query.count else "0")], [_COUNT])
    )
    ordered, read = (
        sql("{} {}", listed, _order_by(_keys(groups.dialect, query, groups.term, groups.keys))),
        readers(terms),
    )

    def serve(_: Statements, rows: list[Any], budget: AnswerBudget) -> list[Any]:
        served = []
        for row in rows:
            budget.spend(len(text := jsontext.encode(decoded(names, read, row))) + 1)
            served.append(msgspec.Raw(text))
        return served

    def count(statements: Statements, rows: list[Any]) -> Any:
        return rows[0][-1] if rows else statements.rows(counted)[0][0]

    page = _paged(replace(query, may_shorten=False), ordered, len(terms) + 1, count, serve)
    return lambda statements: replace(page(statements), columns={term.name: term.field for term in terms})


def of_records(
    query: RecordQuery, terms: Terms, where: Sql, presentation: Presentation, ranged: set[str], *, one_snapshot: bool
) -> Callable[[Statements], RecordPage]:
    """`ranged` are the fields that `where` bounds from below or above.

    Without `one_snapshot`, a row may change between two statements.
    """
    accessor, reader = terms.accessor, terms.accessor.access.reader
    keys = _keys(reader.dialect, query, terms.term, [accessor.term(ID)])
    organizations = reader.principal.wall if accessor.object.definition.walled else ()
    summed = any(term.name not in accessor.object.columns for term, _ in keys)
    indexed = not summed and (keys[0][0].name == ID or keys[0][0].name in accessor.object.indexed)
    if not query.order and ranged & accessor.object.indexed:
        by_id = accessor.term(ID)
        keys = [(replace(by_id, sql=reader.dialect.sorted_after_range(by_id.sql)), False)]
    order = _order_by(keys, by_primary_key=len(organizations) != 1)

    sorts_ids = not indexed and one_snapshot
    # A search tests every row to find its total, so the page and the total share one scan where they can.
    counts_search = query.count and bool(query.search.words)
    counts_in_sort = counts_search and sorts_ids

    def count(statements: Statements, rows: list[Any]) -> Any:
        passed, rest = 0, where
        if rows and counts_in_sort:
            return rows[0][-1]
        if rows and counts_search and not query.order:
            passed, rest = query.offset + len(rows), all_of([where, sql("{} > {}", keys[0][0].sql, bound(rows[-1][0]))])
        return passed + statements.rows(scoped(accessor, Purpose.READ, _COUNT, rest, totals=True))[0][0]

    def serve(statements: Statements, rows: list[Any], budget: AnswerBudget) -> list[Any]:
        return presentation.records(statements, rows, budget, may_shorten=query.may_shorten)

    def fetch(statements: Statements, ids: list[Any], budget: AnswerBudget) -> list[Any]:
        while (rows := presentation.rows(statements, statements.among([row[0] for row in ids]), budget)) is None:
            if not (query.may_shorten and (ids := ids[: len(ids) // 2])):
                raise budget.refusal()
        by_id = {row[0]: row for row in rows}
        return serve(statements, [by_id[row[0]] for row in ids if row[0] in by_id], budget)

    if len(organizations) > 1 and indexed and (merged := _merged(query, accessor, where, keys, organizations)):
        return _paged(query, merged, None, count, fetch)
    if summed or sorts_ids or query.offset > query.limit:  # so that the rows which are passed over are not read whole
        ids = scoped(accessor, Purpose.READ, _COUNTED_ID if counts_in_sort else _ID, where)
        return _paged(query, sql("{} {}", ids, order), None, count, fetch)
    whole = scoped(accessor, Purpose.READ, presentation.columns, where)
    return _paged(query, sql("{} {}", whole, order), presentation.width, count, serve)


def order_of(order: list[tuple[str, bool]], terms: Terms) -> Sql:
    """The ORDER BY that a page with this sort has."""
    query = RecordQuery([], Search([], []), Projection(), order, 0, 0, count=False)
    return _order_by(_keys(terms.dialect, query, terms.term, [terms.accessor.term(ID)]))


def order_by_id(accessor: ObjectAccessor) -> Sql:
    in_one = accessor.object.definition.walled and len(accessor.access.reader.principal.wall) == 1
    return _order_by([(accessor.term(ID), False)], by_primary_key=not in_one)


def _merged(
    query: RecordQuery, accessor: ObjectAccessor, where: Sql, keys: Keys, organizations: Sequence[str]
) -> Sql | None:
    """The ids in order. An index is in order within each organization, so each gives its first rows to one sort."""
    names = [Sql(f"k{position}") for position in range(len(keys))]
    columns = joined(
        ", ", [_ID, *(sql("{} AS {}", term.sql, name) for (term, _), name in zip(keys, names, strict=True))]
    )
    order, enough, runs = _order_by(keys), bound(query.offset + query.limit + 1), []
    for organization in organizations:
        there = all_of([sql("{} = {}", accessor.object.columns[ORGANIZATION], bound(organization)), where])
        runs.append(
            sql("SELECT * FROM ({} {} LIMIT {}) AS run", scoped(accessor, Purpose.READ, columns, there), order, enough)
        )
        if len(runs[0].text) * len(organizations) > _MERGED_LENGTH:
            return None
    renamed = [(replace(term, sql=name), descends) for (term, descends), name in zip(keys, names, strict=True)]
    return sql("SELECT id FROM ({}) AS runs {}", joined(" UNION ALL ", runs), _order_by(renamed))


def _paged(
    query: RecordQuery,
    ordered: Sql,
    width: int | None,
    count: Callable[[Statements, list[Any]], int],
    serve: Callable[[Statements, list[Any], AnswerBudget], list[Any]],
) -> Callable[[Statements], RecordPage]:
    """`width` counts the columns of `ordered`. It is None if that gives only ids, which need no measuring."""
    statement = sql("{} LIMIT {} OFFSET {}", ordered, bound(query.limit + 1), bound(query.offset))
    least = min(query.limit, 1) if query.may_shorten else query.limit

    def page(statements: Statements) -> RecordPage:
        budget = AnswerBudget("Ask for fewer records with `top` or `limit`, select fewer fields, or expand less.")
        with statements.within_deadline():
            rows, complete = (
                statements.rows_within(statement, width, budget.room, least)
                if width
                else (statements.rows(statement), True)
            )
            if not complete and len(rows) < least:
                raise budget.refusal()
            has_more, total = len(rows) > query.limit or not complete, None
            if query.count:
                saw_the_last = not has_more and (rows or not query.offset)
                total = query.offset + len(rows) if saw_the_last else count(statements, rows)
            records = serve(statements, rows[: query.limit], budget)
            has_more |= len(records) < len(rows)
            return RecordPage(records, total, has_more, shortened=has_more and len(records) < query.limit)

    return page


def _keys(dialect: Dialect, query: RecordQuery, term_of: Callable[[str, Reason], Term], unique: Sequence[Term]) -> Keys:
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
    ordered = [
        (replace(term, sql=key), descends)
        for term, descends in keys.values()
        for key in sort_keys(dialect, term.sql, term.field)
    ]
    return ordered + [keys[term.name] for term in unique if is_text(term.field)]  # two groups may fold alike


def _order_by(keys: Keys, *, by_primary_key: bool = False) -> Sql:
    """An id is never null. Where its nulls would go only decides which of PostgreSQL's indexes has this order."""
    parts = []
    for term, descends in keys:
        nulls = "" if by_primary_key and term.name == ID else " NULLS LAST" if descends else " NULLS FIRST"
        parts.append(sql(f"{{}} {'DESC' if descends else 'ASC'}{nulls}", term.sql))
    return sql("ORDER BY {}", joined(", ", parts)) if parts else Sql("")
