"""Computes a summary over the rows of all organizations, for a change that stores its values."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.table import CatalogTable
from tenon_model import clock
from tenon_model.errors import TenonError, quoted
from tenon_model.filter_tokens import FilterTokens, tokens_in
from tenon_model.filters import FieldTest, FilterGroup, FilterParser
from tenon_model.objects.fields import Field, Summary
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.aggregates import EVERY_ROW, aggregated, can_aggregate, can_link, link_name
from tenon_store.sql.comparisons import Term
from tenon_store.sql.filters import Filters
from tenon_store.sql.formulas import formula_term
from tenon_store.sql.fragments import Sql, all_of, sql
from tenon_store.tables.encoding import decoder
from tenon_store.tables.keys import RowKey

_ID = Term(ID, Sql("child.id"), Field.of(ID, {"type": "text"}, ""))


class NotComputableError(Exception):
    """A computed field's values cannot be stored. The message says why, and follows the word "it"."""


class SummaryValues:
    """One summary's value for any records of `parent`, as a read would give it. Raises NotComputableError."""

    def __init__(
        self,
        dialect: Dialect,
        summary: Summary,
        parent: CatalogTable,
        children: CatalogTable | None,
        fields: Mapping[str, Field] = {},
    ) -> None:
        """Without the children's `fields` it knows none of their formulas."""
        if children is None:
            raise NotComputableError(f"reads {quoted(summary.object)}, which has no table")
        if children.layout.walled and not parent.layout.walled:
            raise NotComputableError("has another value for each organization")
        if token := next(tokens_in(summary.filter), None):
            raise NotComputableError(f"has a filter with {quoted(token)}, which differs from read to read")
        self._summary, self._children, self._dialect = summary, children, dialect
        self._fields = fields
        self._link = self._term(link_name(summary, parent.object, (slot.field for slot in children.live.values())))
        self._value = EVERY_ROW if summary.function == "count" else self._term(summary.field or "")
        if not can_link(self._link) or not can_aggregate(summary.function, self._value):
            raise NotComputableError(f"cannot be computed from the fields of {quoted(children.object)}")
        with suppress(TenonError):  # see `of`
            self._require_stored(FilterParser().parse(summary.filter or {}))

    def of(self, tx: Connection, keys: list[RowKey]) -> dict[RowKey, Any]:
        backend, function = backend_of(tx), self._summary.function
        dialect = backend.dialect
        try:
            filters = Filters(dialect, FilterTokens(clock.now(), None, None))
            matching = filters.condition(self._summary.filter or {}, self._term)
        except TenonError:
            return dict.fromkeys(keys)  # a read gives null too
        source, parent = Sql(f"{self._children.physical} AS child"), self._link.sql
        if self._link.field.multiple:
            source, parent = sql("{}, {}", source, dialect.elements(parent)), dialect.element
        total, wall = aggregated(dialect, function, self._value), self._children.layout.wall
        where = [dialect.among(parent, list({record_id for record_id, _ in keys})), matching]
        if wall:
            where.append(dialect.beside_key(dialect.among(Sql(wall), list({within for _, within in keys}))))
        totals = f"SELECT {{}}, {wall or 'NULL'}, {{}} FROM {{}} WHERE {{}} GROUP BY 1, 2"
        rows = backend.executor.run(tx, sql(totals, parent, total.sql, source, all_of(where)))
        decode, empty = decoder(total.field), 0 if function in ("count", "sum") else None
        found = {(key, within): decode(value) if decode and value is not None else value for key, within, value in rows}
        return {(key, within): found.get((key, within if wall else None), empty) for key, within in keys}

    def _require_stored(self, node: FilterGroup | FieldTest) -> None:
        if isinstance(node, FieldTest):
            for name in node.names():
                self._term(name)
        else:
            for part in node.parts:
                self._require_stored(part)

    def _formula(self, field: Field) -> Term | None:
        def varies(*_: object) -> NoReturn:
            raise NotComputableError(f"reads the formula {quoted(field.name)}, which differs from read to read")

        return formula_term(self._dialect, field, self._fields, self._term, varies, varies)

    def _term(self, name: str) -> Term:
        if name == ID:
            return _ID
        field = self._fields.get(name)
        if field and field.formula and (term := self._formula(field)):
            return term
        if (slot := self._children.live.get(name)) is None:
            raise NotComputableError(f"reads {quoted(f'{self._children.object}.{name}')}, which is no stored field")
        return Term(name, Sql(slot.physical), slot.field)
