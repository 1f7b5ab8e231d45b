"""How a field has been defined over time, which tells the values that a change left in place from damage."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile
from typing import Any

from tenon_metadata.ledger.history import History
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.fields import Field
from tenon_model.objects.renames import earlier_names
from tenon_model.objects.values import BadValueError, check_limits

_DAMAGED = (ValueError, LookupError, TypeError, AttributeError)


class FieldHistory:
    """The earlier definitions of one live field. The ledger is read when the first question is asked."""

    def __init__(self, history: History, definition: ObjectDefinition, field: Field) -> None:
        self._history, self._definition, self._field = history, definition, field

    def allowed(self, value: Any) -> bool:
        """Whether the value was within the field's limits, or could have come from a conversion."""
        for earlier in filter(None, self._fields):
            with suppress(BadValueError):
                if earlier.form == self._field.form:
                    check_limits(earlier, value)
                return True
        return False

    @cached_property
    def was_optional(self) -> bool:
        """Or absent, as an extension's field is before the extension arrives."""
        return self._field.extension is not None or not all(earlier and earlier.required for earlier in self._fields)

    @cached_property
    def has_returned(self) -> bool:
        """Whether its column may have been retired and brought back."""
        alike = (earlier is not None and earlier.form == self._field.form for earlier in self._fields)
        return any(dropwhile(bool, alike))

    def predates(self, rule: Document) -> bool:
        """Whether the field has been live without this validation rule."""
        if rule.get("_packageId") != self._field.extension:
            return True
        written = {key: value for key, value in rule.items() if key != "_packageId"}
        return any(body and written not in (document.get("validations") or ()) for document, body in self._versions())

    @cached_property
    def _fields(self) -> list[Field | None]:
        """Newest first, with None where it was absent."""
        fields: list[Field | None] = []
        for _, body in self._versions():
            if not fields or body != (fields[-1] and fields[-1].body):
                with suppress(*_DAMAGED):
                    fields.append(Field.of(self._field.name, body, self._definition.name) if body else None)
        return fields

    def _versions(self) -> Iterator[tuple[Document, Document | None]]:
        """Each version of the item that holds the field, newest first, with the field's part of it."""
        field, name = self._field, self._definition.name
        kind, holder = "object" if field.extension is None else "object_extension", self._definition.holder(field)
        keys = [Key(kind, each, holder) for each in (name, *reversed(self._definition.renamed_from))]
        names = [field.name]
        for key, number in ((one, each) for one in keys for each in range(self._history.last_version(one), 0, -1)):
            state = self._history.at_version(key, number)
            if key.name != name and not (state and state.entry):  # it went from under that name, but was not deleted
                continue
            with suppress(*_DAMAGED):
                document = state.entry.live.document() if state and state.entry else {}
                bodies = document.get("fields") or {}
                body = next((bodies[each] for each in names if each in bodies), None)
                names = list(dict.fromkeys([*names, *earlier_names(body or {})]))
                yield document, body
