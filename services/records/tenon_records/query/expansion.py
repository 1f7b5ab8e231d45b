"""Rows into served records, with lookups replaced by the records that they point to."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.query.parameters import Projection, malformed
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import TRUE, all_of


class Presentation:
    """A lookup keeps its id where the caller may not read the record, a filter rejects it, or Tenon keeps none."""

    def __init__(self, scope: RequestScope, accessor: ObjectAccessor, shape: Projection, filters: Filters) -> None:
        self._accessor, self._actor = accessor, scope.actor
        self._selection = Selection(accessor, [*shape.fields, *shape.expand]) if shape.fields else accessor.everything
        self.columns = self._selection.columns
        self._where = TRUE if shape.where is None else filters.condition(shape.where, accessor.term)
        self._expanded: dict[str, Presentation] = {}
        for name, inner in shape.expand.items():
            if not (reference := accessor.field(name).reference):
                message = f"{quoted(name)} is no lookup, so it cannot be expanded."
                raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=name)
            target = None if name in accessor.access.hidden else scope.open(reference)
            if target and target.access.allows("read") and _is_served(target):
                self._expanded[name] = Presentation(scope, target, inner, filters)

    def records(self, statements: Statements, rows: Sequence[Any]) -> list[Document]:
        records = self._served(rows)
        if self._expanded:
            self._expand(statements, [(record, 1) for record in records], limits.EXPANDED_RECORDS)
        return records

    def _served(self, rows: Sequence[Any]) -> list[Document]:
        selection, actor = self._selection, self._actor
        return [selection.served(selection.stored(row), actor) for row in rows]

    def _expand(self, statements: Statements, records: list[tuple[Document, int]], room: int) -> int:
        """Each record comes with the number of times that it appears in the answer. Returns the room that is left."""
        for name, target in self._expanded.items():
            wanted: Counter[str] = Counter()
            for record, appearances in records:
                for record_id in ids_in(record[name]):
                    wanted[record_id] += appearances
            room -= wanted.total()
            if room < 0:
                malformed(f"`expand` would add more than {limits.EXPANDED_RECORDS} records, which is the limit.")
            where = all_of([statements.among(list(wanted)), statements.dialect.beside_key(target._where)])
            rows = statements.select(target._accessor, Purpose.READ, target.columns, where)
            found = {row[0]: record for row, record in zip(rows, target._served(rows), strict=True)}
            room = target._expand(statements, [(record, wanted[key]) for key, record in found.items()], room)
            for record, _ in records:
                value = record[name]
                record[name] = (
                    [found.get(one, one) for one in value] if type(value) is list else found.get(value, value)
                )
        return room


def _is_served(accessor: ObjectAccessor) -> bool:
    methods = accessor.object.api_methods
    return accessor.object.api_enabled and (methods is None or "get" in methods or "list" in methods)


def ids_in(value: str | list[str] | None) -> list[str]:
    """Of a lookup, which may hold several."""
    return value if isinstance(value, list) else [value] if value else []
