"""What a script action, an update action and a flow action each do, once their checks have passed."""

import re
from collections.abc import Callable
from typing import Any, Final

from tenon_model.errors import Reason, TenonError
from tenon_model.items.actions import BUILT_IN_PARAMS
from tenon_model.items.bodies import has_capability
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_records.actions.invocation import Invocation, Subject
from tenon_records.logic.scripts import run_script
from tenon_records.write.batches import single
from tenon_records.write.operations import Operation, enter, make_ready
from tenon_records.write.unit import UnitOfWork
from tenon_store.backends.base.dialect import RowLock

CPU_MILLISECONDS: Final = 5_000
"""For a body that sets no `timeoutMs`."""


def may_write(body: Any) -> bool:
    return has_capability(body, "api.write")


def plan_script(invocation: Invocation) -> Callable[[UnitOfWork], Any]:
    body, declared = invocation.action.body, invocation.declared

    def work(unit: UnitOfWork) -> Any:
        subject = invocation.admit(unit, RowLock.UPDATE if may_write(body) else RowLock.NONE)
        if body is None:
            message = f"{declared} has no `body`, and Tenon runs no handler outside the app's JSON. Give it a body."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
        user = invocation.user(subject.organization_id)
        named = {"recordId": invocation.record_id} if invocation.record_id else {}
        values = named | {
            "input": _own_params(invocation, "recordId") | named | {"objectName": declared.object},
            "object": declared.object,
            "record": subject.record,
            "user": user,
            "session": {"userId": user[ID], "organizationId": subject.organization_id, "positions": user["positions"]},
        }
        return run_script(
            unit,
            body,
            invocation.step,
            values,
            system=True,
            cpu_ms=CPU_MILLISECONDS,
            organization=subject.organization_id,
        )

    return work


def plan_update(invocation: Invocation) -> Callable[[UnitOfWork], Any]:
    """It writes with the caller's own rights."""
    declared, record_id = invocation.declared, invocation.record_id
    if not (invocation.accessor and record_id):
        raise TenonError(Reason.VALIDATION_ERROR, f"{declared} updates one record of its object. Give its `recordId`.")
    data = (invocation.action.patch or {}) | _own_params(invocation, *BUILT_IN_PARAMS)
    if not data:
        raise TenonError(Reason.VALIDATION_ERROR, f"{declared} has nothing to write. Give it a `patch`, or params.")
    operation = Operation(enter(invocation.scope, declared.object, "update"), "update", record_id, dict(data))
    make_ready(invocation.scope, [operation])

    def work(unit: UnitOfWork) -> Document:
        before = invocation.admit(unit, RowLock.UPDATE).record
        [written] = single(unit, [operation])
        result = {"operation": "update", "object": declared.object, ID: record_id, "record": written.record}
        if not invocation.action.undoable:
            return result
        undone = {name: before[name] for name in operation.data if name in before}
        undo = {"type": "update", "objectName": declared.object, "recordId": record_id}
        return result | {"undo": undo | {"undoData": undone, "redoData": operation.data}}

    return work


def flow_inputs(invocation: Invocation, subject: Subject) -> Document:
    """The record's fields, then the params. No param takes the place of the id that was checked."""
    action, inputs = invocation.action, subject.record | invocation.params
    keys = ["recordId", *filter(None, [action.record_id_param])]
    own_key = re.sub("_([a-z])", lambda letter: letter[1].upper(), invocation.declared.object) + "Id"
    declared = {param.name or param.field for param in action.params or ()}
    if not invocation.accessor:
        return inputs | dict.fromkeys(keys if invocation.record_id else (), invocation.record_id)
    if not invocation.record_id:
        return {key: value for key, value in inputs.items() if key in declared or key not in (*keys, own_key, ID)}
    value = subject.record.get(action.record_id_field or ID)
    return inputs | dict.fromkeys((*keys, own_key), value) | {ID: invocation.record_id}


def _own_params(invocation: Invocation, *left_out: str) -> Document:
    return {name: value for name, value in invocation.params.items() if name not in left_out}
