"""What people see in place of an option's value or a lookup's id."""

from collections.abc import Collection
from itertools import islice

from tenon_model import limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.objects.fields import Field
from tenon_model.objects.platform_views import DIRECTORY
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.query import directory


def option_labels(field: Field) -> dict[str, str]:
    options = field.body.get("options") or () if field.options else ()
    return {each["value"]: each["label"] for each in options if isinstance(each.get("label"), str) and each["label"]}


class RecordNames:
    """The names of one object's records, as far as the caller may read them."""

    def __init__(self, scope: RequestScope, accessor: ObjectAccessor, field: Field) -> None:
        self.accessor, self.field, self._scope = accessor, field, scope
        self._selection = Selection(accessor, [field.name])

    @classmethod
    def behind(cls, scope: RequestScope, lookup: Field) -> "RecordNames | None":
        if not (name := lookup.reference):
            return None
        return cls.of_object(scope, scope.view(name, ()) if name in DIRECTORY else scope.open(name))

    @classmethod
    def of_object(cls, scope: RequestScope, target: ObjectAccessor | None) -> "RecordNames | None":
        if not (target and target.access.allows("read") and target.object.is_served):
            return None
        field = target.object.fields.get(target.object.definition.name_field or "")
        return cls(scope, target, field) if field and field.name not in target.access.hidden else None

    def of(self, statements: Statements, ids: Collection[str]) -> dict[str, str]:
        """By id. A record that has no name, or that a hook refuses, is left out."""
        names, selection, waiting = {}, self._selection, iter(ids)
        budget = AnswerBudget("The names of the records that it points to are too long.")
        while some := list(islice(waiting, limits.PAGE_SIZE)):
            is_supplied = self.accessor.name in DIRECTORY
            rows = statements.select_within(
                directory.accessor(self._scope, self.accessor.name, some) if is_supplied else self.accessor,
                Purpose.READ,
                selection.columns,
                statements.among(some),
                width=selection.width,
                room=budget.room,
            )
            if rows is None:
                raise budget.refusal()
            if rows and self._scope.find_hooks:
                passing = self._scope.find_hooks.passing_ids(self.accessor, [row[0] for row in rows])
                rows = [row for row in rows if row[0] in passing]
            for row in rows:
                name = selection.served(selection.stored(row), self._scope.actor)[self.field.name]
                if isinstance(name, str | int | float) and (text := str(name)).strip():
                    budget.spend(len(text))
                    names[row[0]] = text
        return names
