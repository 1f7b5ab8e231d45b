"""One request to run an action, and the checks that it must pass."""

from typing import Any, NoReturn

import msgspec

from tenon_model import jsontext, limits
from tenon_model.admission.memory import AnswerBudget
from tenon_model.chains import LogicStep
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.actions import GLOBAL, SELECTED_IDS, Param, param_issues
from tenon_model.jsontext import Document
from tenon_model.objects.conditions import Scope, UnevaluableError
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.variables import record_variable
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.actions.catalog import DeclaredAction
from tenon_records.schema.snapshots import ResolvedObject
from tenon_records.write.operations import as_id
from tenon_records.write.unit import UnitOfWork
from tenon_store.backends.base.dialect import RowLock
from tenon_store.sql.fragments import Sql


class Subject(msgspec.Struct, frozen=True):
    """What an action that has passed its checks is run on."""

    record: Document
    """As the caller may read it. Empty if none is named."""
    organization_id: str | None
    """That of its records, or else the caller's."""


class Invocation:
    """A request that has passed the checks which need no record. `admit` makes the others."""

    def __init__(
        self, scope: RequestScope, declared: DeclaredAction, record_id: str, params: Document, user_name: str
    ) -> None:
        self.scope, self.declared, self.params, self._user_name = scope, declared, params, user_name
        self.action = declared.definition()
        self._require_capabilities(scope.principal.grants)
        self.accessor = self._enter()
        if not declared.enabled:
            raise TenonError(Reason.ACTION_DISABLED, f"{declared} is switched off. Ask an administrator.")
        if declared.kind is None:
            _invalid(f"{declared} is of type {quoted(declared.document['type'])}, which the client performs.")
        self._check_params()
        self.record_id = self._named_record(record_id)
        self._ids = list(dict.fromkeys(filter(None, [self.record_id, *self._selected_ids()])))
        # A condition on a field that the caller may not see must hold all the same.
        self._unmasked = self.accessor and scope.for_logic(
            scope.principal._replace(system=True, lower_roles=()), scope.chain
        ).open(declared.object)

    @property
    def step(self) -> LogicStep:
        return LogicStep("action", self.declared.name, self.accessor.name if self.accessor else "", self.record_id)

    def user(self, organization_id: str | None) -> Document:
        """The caller, as a body and a condition see them."""
        principal, rights = self.scope.principal, self.scope.schema.rights_of(self.scope.principal.grants)
        definition = self.accessor.object.definition if self.accessor else None
        seen: Document = self.scope.actor.variables(definition)["user"]
        return seen | {
            "name": self._user_name,
            "organizationId": organization_id,
            "permissions": [each.name for each in rights.sets],
            "systemPermissions": sorted(rights.capabilities),
            "isPlatformAdmin": principal.is_operator,
        }

    def admit(self, unit: UnitOfWork, lock: RowLock = RowLock.NONE) -> Subject:
        """Each named or selected record must be readable, and meet the conditions. `lock` keeps that so."""
        principal, statements = self.scope.principal, unit.statements
        if not (self.accessor and self._unmasked and self._ids):
            self._check_conditions({}, principal.organization_id)
            return Subject({ID: self.record_id} if self.record_id else {}, principal.organization_id)
        if lock is not RowLock.NONE:
            unit.guard(self.accessor, deletes=False)
        readable = self._readable(unit, self.accessor, lock)
        for record_id in self._ids:
            if record_id not in readable:
                raise not_found(self.accessor, record_id)
        records = self._read(statements, self._unmasked, self._ids)
        organization_id = self._organization_of(records)
        for record in records:
            seen = record_variable(self._unmasked.object.definition, record, self.scope.actor.within(organization_id))
            self._check_conditions(seen, organization_id)
        named = self._read(statements, self.accessor, [self.record_id])[0] if self.record_id else {}
        return Subject(named, organization_id)

    def is_withheld(self, unit: UnitOfWork) -> bool:
        """Whether one of its records is still there, and the caller may not read it."""
        if not (self.accessor and self._unmasked and self._ids):
            return False
        present = unit.statements.select(self._unmasked, Purpose.READ, Sql(ID), unit.statements.among(self._ids))
        return len(present) > len(self._readable(unit, self.accessor, RowLock.NONE))

    def _readable(self, unit: UnitOfWork, accessor: ObjectAccessor, lock: RowLock) -> set[str]:
        rows = unit.statements.select(accessor, Purpose.READ, Sql(ID), unit.statements.among(self._ids), lock)
        return unit.hooks.readable(accessor, [record_id for (record_id,) in rows])

    def _enter(self) -> ObjectAccessor | None:
        principal, name = self.scope.principal, self.declared.object
        if name == GLOBAL:
            if not (principal.is_member or (principal.is_operator and principal.posture.walled)):
                message = "Actions are for the members of an organization. Ask an owner to invite you."
                raise TenonError(Reason.PERMISSION_DENIED, message)
            return None
        accessor = self.scope.enter(name)
        accessor.access.require("read")
        return accessor

    def _require_capabilities(self, grants: bytes) -> None:
        held = self.scope.schema.rights_of(grants).capabilities
        if missing := [name for name in self.action.required_permissions or () if name not in held]:
            message = (
                f"{self.declared} needs the capability {quoted(missing[0])}. Ask for a permission set that has it."
            )
            raise TenonError(Reason.PERMISSION_DENIED, message, missing=missing)

    def _check_params(self) -> None:
        declared = {
            name: self._resolved(each) for each in self.action.params or () if (name := each.name or each.field)
        }
        if issues := list(param_issues(declared, self.params))[: limits.DESCRIBED_ISSUES]:
            told = "; ".join(f"{quoted(issue.path)} {issue.message}" for issue in issues[:20])
            fields = [{"field": issue.path, "code": issue.code, "message": issue.message} for issue in issues[:20]]
            raise TenonError(Reason.VALIDATION_ERROR, f"{self.declared} has bad params: {told}.", fields=fields)

    def _resolved(self, param: Param) -> Document:
        holder = self.scope.schema.find(param.object_override or self.declared.object) if param.field else None
        field = holder.object.fields.get(param.field or "") if isinstance(holder, ResolvedObject) else None
        return (dict(field.body) if field else {}) | param.model_dump(exclude_none=True)

    def _named_record(self, record_id: str) -> str:
        """Wherever the request names it, so that no body or flow is handed an id that was not checked."""
        keys = ("recordId", self.action.record_id_param if self.action.record_id_field in (None, ID) else None)
        given = [record_id, *(self.params.get(key) for key in keys if key)]
        named = {_checked_id(each) for each in given if each not in (None, "")}
        if len(named) > 1:
            _invalid("The request names two different records. Give one id, as `recordId`.")
        return next(iter(named), "")

    def _selected_ids(self) -> list[str]:
        selected = self.params.get(SELECTED_IDS)
        if selected is not None and (not isinstance(selected, list) or len(selected) > limits.BATCH_SIZE):
            _invalid(f"`{SELECTED_IDS}` must be a list of at most {limits.BATCH_SIZE:,} ids, which is the limit.")
        return [_checked_id(each) for each in selected or ()]

    def _read(self, statements: Statements, accessor: ObjectAccessor, ids: list[str]) -> list[Document]:
        selection, budget = accessor.readable, AnswerBudget("Select fewer records.")
        rows = statements.select_within(
            accessor, Purpose.READ, selection.columns, statements.among(ids), width=selection.width, room=budget.room
        )
        if rows is None:
            raise budget.refusal()
        if len(rows) < len(ids):  # deleted since they were found, where no lock was taken
            raise not_found(accessor, min(set(ids) - {row[0] for row in rows}))
        records = []
        for row in rows:
            budget.spend(len(text := jsontext.dump(selection.answered(row, self.scope.actor))))
            records.append(jsontext.load(text))
        return records

    def _organization_of(self, records: list[Document]) -> str | None:
        """Under `group` it may not be the active one, and the caller may have a lower role there."""
        principal = self.scope.principal
        if not (self.accessor and self.accessor.object.definition.walled):
            return principal.organization_id
        organizations = {record.get(ORGANIZATION) for record in records} & set(principal.wall)
        if len(organizations) > 1:
            _invalid("An action runs in one organization. Select the records of one.")
        organization_id: str | None = next(iter(organizations), principal.organization_id)
        for lower, grants in principal.lower_roles:
            if organization_id in lower:
                self._require_capabilities(grants)
        return organization_id

    def _check_conditions(self, record: Document, organization_id: str | None) -> None:
        user = self.user(organization_id)
        caller = {"current_user": user, "user": user, "ctx": {"user": user}}
        os = {"user": user, "org": {"id": organization_id}}
        hidden = self.accessor.access.hidden if self.accessor else ()
        actor = self.scope.actor.within(organization_id)
        scope = Scope(record | caller | {"record": record, "os": os}, actor.now, hidden, actor.zone)
        on = f" for the record {quoted(record[ID])}" if record else ""
        if not self._holds(scope, "visible", self.action.visible, default=True):
            message = f"{self.declared} is not offered to you{on}: its `visible` condition does not hold."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        if self._holds(scope, "disabled", self.action.disabled, default=False):
            raise TenonError(
                Reason.ACTION_DISABLED, f"{self.declared} is disabled{on}: its `disabled` condition holds."
            )

    def _holds(self, scope: Scope, key: str, condition: Any, *, default: bool) -> bool:
        if condition is None or isinstance(condition, bool):
            return default if condition is None else condition
        try:
            return scope.holds(condition)
        except UnevaluableError:
            message = f"{self.declared} does not run, because its `{key}` cannot be evaluated. Ask an administrator."
            raise TenonError(Reason.PERMISSION_DENIED, message) from None


def _checked_id(value: Any) -> str:
    return as_id(value) or _invalid(f"A record's id is text of at most {limits.ID_BYTES} bytes.")


def _invalid(message: str) -> NoReturn:
    raise TenonError(Reason.VALIDATION_ERROR, message)
