"""Rows into served records, with lookups replaced by the records that they point to."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from tenon_model import jsontext, limits
from tenon_model.admission.memory import AnswerBudget, AnswerTooLargeError
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.platform_views import DIRECTORY
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.query import directory
from tenon_records.query.compiler import QueryCompiler
from tenon_records.query.files import FileDescriptions
from tenon_records.query.parameters import Projection, malformed
from tenon_store.sql.fragments import TRUE, Sql, all_of


class Presentation:
    """A lookup keeps its id where the caller may not read the record, a filter rejects it, or Tenon keeps none."""

    def __init__(self, compiler: QueryCompiler, accessor: ObjectAccessor, shape: Projection) -> None:
        scope = compiler.scope
        self._compiler, self._shape = compiler, shape
        self._accessor, self._actor, self._hooks = accessor, scope.actor, scope.find_hooks
        self._selection, hidden = accessor.readable, accessor.access.hidden
        if shape.fields:
            self._selection = Selection(accessor, [one for one in (*shape.fields, *shape.expand) if one not in hidden])
        self.columns, self.width = self._selection.columns, self._selection.width
        self._where = TRUE if shape.where is None else compiler.expansion_condition(accessor, shape.where)
        shown = [field.name for field in accessor.object.definition.file_fields if field.name not in hidden]
        shown = [name for name in shown if name in shape.fields] if shape.fields else shown
        self._files = FileDescriptions(accessor, shown) if shown else None
        self._expanded: dict[str, Presentation] = {}
        for name, inner in shape.expand.items():
            if not (reference := accessor.field(name).reference):
                message = f"{quoted(name)} is no lookup, so it cannot be expanded."
                raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=name)
            if name in hidden:
                continue
            target = scope.view(reference, ()) if reference in DIRECTORY else scope.open(reference)
            if target and target.access.allows("read") and target.object.is_served:
                self._expanded[name] = Presentation(compiler, target, inner)

    def rows(self, statements: Statements, where: Sql, budget: AnswerBudget) -> list[Any] | None:
        """None if the answer has no room for them."""
        return statements.select_within(
            self._accessor, Purpose.READ, self.columns, where, width=self.width, room=budget.room
        )

    def records(
        self, statements: Statements, rows: Sequence[Any], budget: AnswerBudget, *, may_shorten: bool = False
    ) -> list[Any]:
        """To be written as JSON. With `may_shorten`, and nothing to expand, they end where the budget does."""
        records: list[Any] = []
        self._found(statements, rows)
        try:
            if self._expanded or self._files:
                for row in rows:
                    records.append(self._served(row, 1, budget))
            else:
                for text in self._selection.encoded(rows, self._actor):
                    budget.spend(len(text) + 1)
                    records.append(msgspec.Raw(text))
        except AnswerTooLargeError:
            if self._expanded or not (may_shorten and records):
                raise
        if self._expanded:
            self._expand(statements, [(record, 1) for record in records], limits.EXPANDED_RECORDS, budget)
        return records

    def _found(self, statements: Statements, rows: Sequence[Any]) -> None:
        if self._files and rows:
            self._files.load(statements, [row[0] for row in rows])
        if self._hooks and rows:
            self._hooks.found(self._accessor, [row[0] for row in rows])

    def _served(self, row: Sequence[Any], appearances: int, budget: AnswerBudget) -> Any:
        """The record's JSON or, while it has lookups to expand, the record."""
        record = self._selection.answered(row, self._actor)
        if self._files:
            self._files.describe(row[0], record)
        text = jsontext.encode(record)
        budget.spend((len(text) + 1) * appearances)
        return record if self._expanded else msgspec.Raw(text)

    def _over(self, ids: Collection[str]) -> "Presentation":
        """Identity's rows are fetched once it is known which are wanted."""
        if (name := self._accessor.name) not in DIRECTORY or not ids:
            return self
        return Presentation(self._compiler, directory.accessor(self._compiler.scope, name, ids), self._shape)

    def _expand(self, statements: Statements, records: list[tuple[Any, int]], room: int, budget: AnswerBudget) -> int:
        """Each record comes with the number of times that it appears in the answer. Returns the `room` for more."""
        for name, planned in self._expanded.items():
            wanted: Counter[str] = Counter()
            for record, appearances in records:
                for record_id in ids_in(record[name]):
                    wanted[record_id] += appearances
            room -= wanted.total()
            if room < 0:
                malformed(f"`expand` would add more than {limits.EXPANDED_RECORDS} records, which is the limit.")
            target = planned._over(wanted)
            where = all_of([statements.among(list(wanted)), statements.dialect.beside_key(target._where)])
            if (rows := target.rows(statements, where, budget)) is None:
                raise budget.refusal()
            target._found(statements, rows)
            found = {row[0]: target._served(row, wanted[row[0]], budget) for row in rows}
            room = target._expand(statements, [(record, wanted[key]) for key, record in found.items()], room, budget)
            for record, _ in records:
                value = record[name]
                record[name] = (
                    [found.get(one, one) for one in value] if type(value) is list else found.get(value, value)
                )
        return room


def ids_in(value: str | list[str] | None) -> list[str]:
    """Of a lookup, which may hold several."""
    return value if isinstance(value, list) else [value] if value else []
