"""Computes a summary over the rows of all organizations, for a change that stores its values."""

from typing import Any

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.table import Table
from tenon_model import clock
from tenon_model.errors import TenonError, quoted
from tenon_model.filter_tokens import FilterTokens, tokens_in
from tenon_model.objects.fields import Field, Summary
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.sql.aggregates import EVERY_ROW, aggregated, can_aggregate, can_link, link_name
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import Sql, all_of, sql
from tenon_store.tables.encoding import decoder

_ID = Term(ID, Sql("child.id"), Field.of(ID, {"type": "text"}, ""))


class NotComputableError(Exception):
    """A computed field's values cannot be stored. The message says why, and follows the word "it"."""


class SummaryValues:
    """One summary's value for any records of `parent`, as a read would give it. Raises NotComputableError."""

    def __init__(self, tx: Connection, summary: Summary, parent: Table, children: Table | None) -> None:
        if children is None:
            raise NotComputableError(f"reads {quoted(summary.object)}, which has no table")
        if children.layout.walled and not parent.layout.walled:
            raise NotComputableError("has another value for each organization")
        if token := next(tokens_in(summary.filter), None):
            raise NotComputableError(f"has a filter with {quoted(token)}, which differs from read to read")
        self._tx, self._backend, self._children = tx, backend_of(tx), children
        dialect = self._backend.dialect
        link = self._term(link_name(summary, parent.object, (slot.field for slot in children.live.values())))
        value = EVERY_ROW if summary.function == "count" else self._term(summary.field or "")
        if not can_link(link) or not can_aggregate(summary.function, value):
            raise NotComputableError(f"cannot be computed from the fields of {quoted(children.object)}")
        try:
            filters = Filters(dialect, FilterTokens(clock.now(), None, None))
            self._matching = filters.condition(summary.filter or {}, self._term)
        except TenonError as error:
            raise NotComputableError(f"has a filter that cannot be used ({error.message.rstrip('.')})") from None
        self._source, self._parent = Sql(f"{children.physical} AS child"), link.sql
        if link.field.multiple:
            self._source, self._parent = sql("{}, {}", self._source, dialect.elements(link.sql)), dialect.element
        self._total = aggregated(dialect, summary.function, value)
        self._over_no_rows = 0 if summary.function in ("count", "sum") else None

    def of(self, ids: list[str]) -> dict[str, Any]:
        where = all_of([self._backend.dialect.among(self._parent, ids), self._matching])
        totals = sql("SELECT {}, {} FROM {} WHERE {} GROUP BY 1", self._parent, self._total.sql, self._source, where)
        decode = decoder(self._total.field)
        return dict.fromkeys(ids, self._over_no_rows) | {
            parent_id: decode(total) if decode and total is not None else total
            for parent_id, total in self._backend.executor.run(self._tx, totals)
        }

    def _term(self, name: str) -> Term:
        if name == ID:
            return _ID
        if (slot := self._children.live.get(name)) is None:
            raise NotComputableError(f"reads {quoted(f'{self._children.object}.{name}')}, which is no stored field")
        return Term(name, Sql(slot.physical), slot.field)
