"""A write's values on their way through its before-hooks."""

from contextlib import suppress
from typing import Any

from tenon_logic.errors import ScriptOwner
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import is_envelope
from tenon_model.objects.prepare import accepted_values, childless
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import MASK, BadValueError, is_missing, normalised
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_store.events.log import Action
from tenon_store.tables.row_changes import RowChange


class HookInput:
    """What `ctx.input` shows of one change, and what hooks have made of it. It shows no password and no secret."""

    def __init__(self, definition: ObjectDefinition, change: RowChange, actor: Actor, *, seeding: bool) -> None:
        self._definition, self._change = definition, change
        self._given, self._assigned = dict(change.given), set[str]()
        self._has_id = change.action is not Action.CREATE or change.given.get(ID) is not None
        self._accepted: Document = {}
        """The values that would be stored. A condition reads these, so that no dropped value gets a write past it."""
        self._valid: Document = {}
        self.shown: Document = {}
        if change.action is Action.DELETE:
            return
        accepted = accepted_values(definition, change.given, actor, previous=change.previous, seeding=seeding)
        if change.previous:
            accepted[ID] = change.id
        elif not self._has_id:
            accepted.pop(ID, None)
        self._valid, self._accepted, self.shown = accepted, dict(accepted), change.given | accepted
        for name, field in definition.fields.items():
            if field.kind in MASKED:
                for values in (self._accepted, self.shown):
                    if name in values:
                        values[name] = self._masked(name, values[name])
            is_computed = field.default is not None and not change.previous and is_envelope(field.default)
            if is_computed and name in accepted and not field.readonly and change.given.get(name) is None:
                self._given[name] = accepted[name]  # defaults come before hooks, which may change what this one read

    @property
    def record(self) -> Document:
        """The stored record, with the write laid over it."""
        return (self._change.previous or childless(self._definition)) | self._accepted

    def apply(self, owner: ScriptOwner, edits: Any) -> None:
        """`edits` has the values that a hook set, and the names that it deleted. A refusal changes nothing."""
        changed, removed = self._checked(owner, edits)
        for name in removed:
            if name != ID:
                for values in (self._given, self._accepted, self.shown):
                    values.pop(name, None)
        for name, value in changed.items():
            field = self._definition.fields[name]
            if (name == ID and self._has_id) or (field.kind in MASKED and value == MASK):
                continue
            self._given[name], self.shown[name] = value, self._masked(name, value)
            if field.stored and not (field.system and field.readonly):
                self._assigned.add(name)
                self._accepted.pop(name, None)
                with suppress(BadValueError):  # which validation refuses
                    self._accepted[name] = self._masked(name, normalised(field, value))

    def change(self) -> RowChange:
        change, given = self._change, self._given
        hashes = {name: hashed for name, hashed in change.hashes.items() if given.get(name) == change.given[name]}
        assigned = frozenset(self._assigned & given.keys())
        return replace(change, given=given, hashes=hashes, assigned=assigned, valid=self._valid)

    def _checked(self, owner: ScriptOwner, edits: Any) -> tuple[Document, list[str]]:
        if not (isinstance(edits, list) and list(map(type, edits)) == [dict, list]):
            raise owner.fault("it has replaced a built-in that `ctx.input` relies on", None)
        for name, value in edits[0].items():
            if (field := self._definition.fields.get(name)) is None:
                message = f"The {owner} sets {quoted(name)}, which is no field of {quoted(self._definition.name)}."
                raise TenonError(Reason.INVALID_FIELD, message, **owner.details, hook=owner.name, field=name[:80])
            if field.kind in MASKED and isinstance(value, str) and value != MASK and MASK in value:
                raise owner.fault(f"it makes {quoted(name)} from its mask. A script cannot read a secret", None)
        return edits[0], list(map(str, edits[1]))

    def _masked(self, name: str, value: Any) -> Any:
        field = self._definition.fields.get(name)
        return MASK if field and field.kind in MASKED and not is_missing(value) else value
