"""Turns what a caller or a seed sent into the values of one insert or update, or into every reason why not.

What needs other rows is left to the caller: that lookups find their targets, that trees stay without a
cycle, and that unique values are free.
"""

from collections.abc import Collection, Mapping
from datetime import date, datetime, timedelta
from typing import Any

import msgspec

from tenon_model import clock, time_zones
from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, compiled
from tenon_model.expressions.program import Program
from tenon_model.jsontext import Document
from tenon_model.objects.conditions import Scope, UnevaluableError
from tenon_model.objects.contacts import was_accepted
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import COMPUTED, MASKED, Kind
from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.record_ids import is_reachable, new_record_id
from tenon_model.objects.rules import FieldError, Write, conditions_of, delete_failures, rule_failures
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_model.objects.values import MASK, READERS, BadValueError, checked, fits_index, is_missing
from tenon_model.objects.variables import USER_VARIABLES, Actor, as_json, record_variable
from tenon_model.structs import replace

_NOW = {Kind.DATE: slice(0, 10), Kind.TIME: slice(11, 23)}
_CONTACTS = {Kind.EMAIL, Kind.PHONE, Kind.URL}
_UNUSUAL = COMPUTED | MASKED
_UNUSUAL_IN_UPDATES = _UNUSUAL | _CONTACTS
"""The kinds whose given values may be dropped, passed over or kept unchecked."""


class Prepared(msgspec.Struct, frozen=True):
    """The values of one insert or update, or the reasons to refuse it."""

    values: Document
    """What to write, system fields included. Autonumbers are drawn, and secrets hidden, as the row is stored."""
    failures: list[FieldError]
    dropped: dict[str, str]
    """The fields whose given values are left out, each with the reason: `readonly` or `readonly_when`."""


def prepare(
    definition: ObjectDefinition,
    given: Mapping[str, Any],
    actor: Actor,
    *,
    previous: Mapping[str, Any] | None = None,
    parent: Document | None = None,
    seeding: bool = False,
    unreadable: Collection[str] = (),
    assigned: Collection[str] = (),
    valid: Mapping[str, Any] | None = None,
) -> Prepared:
    """An update has the stored record as `previous`. `parent` is the master's `record_variable`, if `reads_parent`.

    Read-only values are dropped, unless `seeding` or a hook has `assigned` them. The actor's organization is trusted:
    the caller guards the wall.
    No failure says anything of the values of the `unreadable` fields.
    `valid` is what `accepted_values` gave, if it was asked. A value that is among them is not checked again.
    """
    draft = _Draft(definition, actor, previous, parent, seeding, unreadable)
    draft.fill(given, assigned, valid or {})
    draft.check()
    return Prepared(draft.values, list(draft.refused.values()) + draft.broken_rules, draft.dropped)


def accepted_values(
    definition: ObjectDefinition,
    given: Mapping[str, Any],
    actor: Actor,
    *,
    previous: Mapping[str, Any] | None,
    seeding: bool,
) -> Document:
    """Those that `prepare` would go on to judge together: the valid ones, with the stamps and the defaults."""
    draft = _Draft(definition, actor, previous, None, seeding, ())
    draft.fill(given, (), {})
    return draft.values


def checked_id(value: Any) -> str:
    """The id that a new record brings, as it is stored. Raises BadValueError."""
    record_id: str = READERS[Kind.REFERENCE](value)
    if not is_reachable(record_id):
        raise BadValueError("invalid_type", f"cannot be {quoted(record_id)}, which no URL could reach")
    return record_id


def cycle_failure(field: Field) -> FieldError:
    return FieldError(
        field.name, "cycle", f"{field.label} cannot be this record, or one that lies below it in the tree"
    )


def reads_parent(definition: ObjectDefinition) -> bool:
    return definition.master is not None and any("parent" in each.variables for each in _conditions(definition))


def needed_of_parent(definition: ObjectDefinition, master: ObjectDefinition) -> list[str]:
    """The master's stored fields, and those of its summaries that a write of `definition` may read."""
    conditions = _conditions(definition)
    read = {name for name in master.fields if any(each.may_read("parent", name) for each in conditions)}
    for formula in reversed(master.formulas):
        if formula.name in read:
            read |= {name for name in master.fields if compiled(formula.formula).may_read("record", name)}
    return [name for name, field in master.fields.items() if field.stored or (field.summary and name in read)]


def _conditions(definition: ObjectDefinition) -> list[Program]:
    of_fields = [
        source
        for field in definition.fields.values()
        for source in (field.required_when, field.readonly_when, *field.options.values())
    ]
    of_rules = [source for rule in definition.rules for source in conditions_of(rule) if "parent" in source]
    return [compiled(source) for source in (*of_fields, *of_rules) if source]


def audit_values(definition: ObjectDefinition, actor: Actor, version: str | None) -> Document:
    """`updated_at` is also the record's version, so it passes the last one even within a millisecond."""
    if not ((field := definition.fields.get("updated_at")) and field.system):
        return {}
    now = clock.iso(actor.now)
    if version and version >= now:
        now = clock.instant_text(datetime.fromisoformat(version) + timedelta(milliseconds=version < "9999"))
    return {"updated_at": now, "updated_by": actor.user_id}


def default_value(field: Field, variables: Document, actor: Actor, unreadable: Collection[str] = ()) -> Any:
    """Checked against the field. Raises BadValueError."""
    if is_envelope(value := field.default):
        return _computed_default(field, Scope(variables, actor.now, unreadable, actor.zone))
    if field.default_is_token:
        value = actor.user_id if value == "current_user" else _now_for(field, actor)
    return checked(field, value)


def _now_for(field: Field, actor: Actor) -> str:
    if field.kind not in _NOW:
        return clock.iso(actor.now)
    return time_zones.local(actor.now, actor.zone).isoformat(timespec="milliseconds")[_NOW[field.kind]]


def _computed_default(field: Field, scope: Scope) -> Any:
    try:
        return checked(field, as_json(scope.value(field.default), field, scope.zone))
    except (UnevaluableError, ExpressionError) as error:
        raise BadValueError("invalid_type", f"has a default that could not be evaluated: {error}") from None
    except BadValueError as error:  # an option's refusal quotes the result, which may come from an unreadable field
        trouble = "is none of its options" if error.code == "invalid_option" else error.message
        raise BadValueError(error.code, f"has a default whose result {trouble}") from None


def refusals_of_delete(
    definition: ObjectDefinition,
    record: Mapping[str, Any],
    actor: Actor,
    unreadable: Collection[str],
    parent: Document | None = None,
) -> list[FieldError]:
    """The rules see the stored record as both `record` and `previous`."""
    seen = record_variable(definition, record, actor)
    scope = Scope(
        actor.variables(definition) | {"record": seen, "previous": seen, "parent": parent},
        actor.now,
        unreadable,
        actor.zone,
    )
    return delete_failures(definition.rules, record, scope)


def childless(definition: ObjectDefinition) -> Document:
    """The summaries of a new record."""
    fields = definition.fields.values()
    return {field.name: 0 for field in fields if field.summary and field.summary.function in ("count", "sum")}


class _Draft:
    def __init__(
        self,
        definition: ObjectDefinition,
        actor: Actor,
        previous: Mapping[str, Any] | None,
        parent: Document | None,
        seeding: bool,
        unreadable: Collection[str],
    ) -> None:
        self.values: Document = {}
        self.refused: dict[str, FieldError] = {}
        self.dropped: dict[str, str] = {}
        self.broken_rules: list[FieldError] = []
        self._definition = definition
        self._actor = actor
        self._previous = previous
        self._parent = parent
        self._seeding = seeding or actor.historical
        self._unreadable = unreadable
        self._cached: Document | None = None

    def fill(self, given: Mapping[str, Any], assigned: Collection[str], valid: Mapping[str, Any]) -> None:
        self.take(given, assigned, valid)
        if self._previous is not None and not self._seeding:
            self.drop_locked(assigned)
        self.stamp()
        if self._previous is None:
            self.fill_defaults()

    def take(self, given: Mapping[str, Any], assigned: Collection[str], valid: Mapping[str, Any]) -> None:
        fields, unusual = self._definition.fields, _UNUSUAL if self._previous is None else _UNUSUAL_IN_UPDATES
        for name, value in given.items():
            if (field := fields.get(name)) is None:
                message = f"{quoted(self._definition.name)} has no field {quoted(name)}"
                self.refused[name] = FieldError(name[:80], "unknown_field", message)
                continue
            try:
                if not (field.system or field.readonly or field.kind in unusual or name == ID):  # as most are
                    self.values[name] = value if valid.get(name) is value else checked(field, value)
                elif name not in assigned and self._is_readonly(field, value):
                    self.dropped[name] = "readonly"
                elif self._repeats_contact(field, value):
                    self.values[name] = value
                elif self._accepts(field, value):
                    self.values[name] = checked_id(value) if name == ID else checked(field, value)
            except BadValueError as error:
                self._refuse(field, error.code, error.message)

    def drop_locked(self, assigned: Collection[str]) -> None:
        """Dropping one value can lock another field, so this goes on until nothing more is dropped."""
        lockable = [
            field for name, field in self._definition.fields.items() if field.readonly_when and name not in assigned
        ]
        while locked := [
            field.name
            for field in lockable
            if (field.name in self.values or field.name in self.refused) and self._is_locked(field)
        ]:
            for name in locked:
                self.values.pop(name, None)
                self.refused.pop(name, None)
                self.dropped[name] = "readonly_when"
            self._cached = None

    def stamp(self) -> None:
        stamps = audit_values(self._definition, self._actor, (self._previous or {}).get("updated_at"))
        if self._previous is None:
            user = self._actor.user_id
            stamps |= {
                ID: self.values.get(ID) or new_record_id(),
                ORGANIZATION: self._actor.organization_id,
                OWNER: user,
            }
            stamps |= {"created_at": stamps.get("updated_at"), "created_by": user}
        for name, value in stamps.items():
            if self._is_system(name) and self.values.get(name) is None:
                self.values[name] = value
        self._cached = None

    def fill_defaults(self) -> None:
        """Expressions come last, so that they see the plain defaults."""
        empty = [field for field in self._definition.fields.values() if field.default is not None and field.stored]
        for field in sorted(empty, key=lambda field: is_envelope(field.default)):
            if self.values.get(field.name) is None and field.name not in self.refused:
                variables = self._variables() if is_envelope(field.default) else {}
                try:
                    self.values[field.name] = default_value(field, variables, self._actor, self._unreadable)
                except BadValueError as error:
                    self._refuse(field, error.code, error.message)
                self._cached = None

    def check(self) -> None:
        for field in self._definition.fields.values():
            has_checks = field.required or field.required_when or field.options or field.autonumber
            if has_checks and field.name not in self.refused and field.stored:
                if (field.required or field.required_when) and self._lacks(field):
                    self._refuse(field, "required", "is required")
                if field.options:
                    self._check_options(field)
                if field.autonumber and self._previous is None and self.values.get(field.name) is None:
                    self._check_autonumber(field)
        if self._definition.rules:
            write = Write(self.values, self._previous, self._scope(), self._seeding)
            self.broken_rules = list(rule_failures(self._definition.rules, write))

    def _is_readonly(self, field: Field, value: Any) -> bool:
        if field.system and field.name == ORGANIZATION:  # by which a new record may have chosen its organization
            return self._previous is not None or value not in (None, self._actor.organization_id)
        is_open = self._seeding or (self._actor.system and not (field.system or field.autonumber))
        return field.name != ID and (not field.stored or (field.readonly and not is_open))

    def _repeats_contact(self, field: Field, value: Any) -> bool:
        """A form sends back what it read, which an earlier version may have taken by a looser rule."""
        if self._previous is None or field.kind not in _CONTACTS or field.name in self._unreadable:
            return False
        return was_accepted(field.kind, value) and value == self._previous.get(field.name)

    def _accepts(self, field: Field, value: Any) -> bool:
        if field.name == ID:
            return self._previous is None and value is not None
        return not (field.system and field.name == ORGANIZATION) and not (field.kind in MASKED and value == MASK)

    def _lacks(self, field: Field) -> bool:
        if field.required:
            return (self._previous is None or field.name in self.values) and is_missing(self.values.get(field.name))
        if field.autonumber:
            return False
        before = self._previous or {}
        if not is_missing(self.values.get(field.name, before.get(field.name))):
            return False
        try:
            return self._scope().holds(field.required_when) and not self._lacked(field)
        except UnevaluableError as error:
            if not self._lacked(field):
                self._refuse(field, "rule_violation", f"has a requiredWhen that could not be evaluated: {error}")
            return False

    def _lacked(self, field: Field) -> bool:
        """Whether the stored record breaks the field's `requiredWhen` already."""
        if self._previous is None or not is_missing(self._previous.get(field.name)):
            return False
        variables = self._variables()
        try:
            return replace(self._scope(), variables=variables | {"record": variables["previous"]}).holds(
                field.required_when
            )
        except UnevaluableError:
            return True

    def _is_locked(self, field: Field) -> bool:
        try:
            return self._scope().holds(field.readonly_when)
        except UnevaluableError as error:
            if self.values.get(field.name) != (self._previous or {}).get(field.name):
                self._refuse(field, "rule_violation", f"has a readonlyWhen that could not be evaluated: {error}")
            return False

    def _check_options(self, field: Field) -> None:
        if (value := self.values.get(field.name)) is None:
            return
        # Sparing an unreadable value would tell a right guess from a wrong one.
        old = None if field.name in self._unreadable else (self._previous or {}).get(field.name)
        kept = set(old or ()) if field.multiple else {old}
        for option in value if field.multiple else [value]:
            if not (source := field.options[option]) or option in kept:
                continue
            if (self._seeding or self._actor.system) and compiled(source).variables & USER_VARIABLES:
                continue  # neither acts as a user whom an option could be hidden from
            refusal = f"does not offer {'that value' if field.name in self._unreadable else quoted(option)}"
            try:
                if not self._scope().is_true(source):
                    self._refuse(field, "invalid_option", f"{refusal} for this record")
            except UnevaluableError as error:
                self._refuse(field, "invalid_option", f"{refusal}, whose visibleWhen could not be evaluated: {error}")

    def _check_autonumber(self, field: Field) -> None:
        assert field.autonumber
        blank = [name for name in field.autonumber.fields if is_missing(self.values.get(name))]
        for name in blank:
            self._refuse(
                self._definition.fields[name], "required", f"is required, because {field.label} is made from it"
            )
        if not blank and not fits_index(field, field.autonumber.render(10**18, self.values, date.max)):
            self._refuse(field, "max_length", f"is indexed, and so must be at most {field.indexed_bytes} bytes long")

    def _is_system(self, name: str) -> bool:
        return name in self._definition.fields and self._definition.fields[name].system

    def _scope(self) -> Scope:
        return Scope(self._variables(), self._actor.now, self._unreadable, self._actor.zone)

    def _variables(self) -> Document:
        if self._cached is None:
            definition, previous, actor = self._definition, self._previous, self._actor
            before = childless(definition) if previous is None else previous
            self._cached = actor.variables(definition) | {
                "record": record_variable(definition, {**before, **self.values}, actor),
                "previous": None if previous is None else record_variable(definition, previous, actor),
                "parent": self._parent,
            }
        return self._cached

    def _refuse(self, field: Field, code: str, message: str) -> None:
        self.refused.setdefault(field.name, FieldError(field.name, code, f"{field.label} {message}"))
