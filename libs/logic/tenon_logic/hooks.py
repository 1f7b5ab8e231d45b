"""Runs an object's hooks for one event: their order, conditions, retries and failures."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import msgspec

from tenon_logic.api import Records
from tenon_logic.errors import ScriptOwner, ends_request, is_limit, is_too_deep
from tenon_logic.inputs import HookInput
from tenon_logic.scripts import identity, is_nested, run_body
from tenon_model import chains, limits
from tenon_model.chains import Chain, LogicStep
from tenon_model.errors import TenonError, quoted
from tenon_model.items.bodies import HOOK_PARAMETERS
from tenon_model.items.hooks import Hook, ObjectHooks
from tenon_model.jsontext import Document
from tenon_model.objects.conditions import Scope, UnevaluableError
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.prepare import childless
from tenon_model.objects.system_fields import ID
from tenon_model.objects.variables import Actor, formula_values, record_variable
from tenon_model.structs import replace
from tenon_store.events.log import Action
from tenon_store.tables.row_changes import RowChange

log = logging.getLogger(__name__)

_VERBS = {Action.CREATE: "Insert", Action.UPDATE: "Update", Action.DELETE: "Delete"}
_LIMITS_MET = 3
"""A hook that has met a limit on so many records of one request is not run on more, so that no batch multiplies it."""

Stopped = dict[tuple[str, str], dict[str, TenonError]]
"""The limits that hooks have met in one request, by hook and record."""


class Dispatch(msgspec.Struct, frozen=True):
    """A record's place in the call that writes it."""

    index: int = 0
    is_one_of_many: bool = False
    options: Document = msgspec.field(default_factory=dict)


class Firing(msgspec.Struct, frozen=True):
    """One event on one record, or on one read. Its records are as stored, with secrets masked and no formulas."""

    event: str
    organization: str | None
    input: Document
    previous: Document | None = None
    result: Document | list[Document] | None = None
    dispatch: Dispatch = msgspec.field(default_factory=Dispatch)

    @property
    def record(self) -> Document:
        return self.result if isinstance(self.result, dict) else (self.previous or {}) | self.input


class HookHost(Protocol):
    """The transaction in which hooks run. A request and a load of seeds answer this differently."""

    @property
    def actor(self) -> Actor: ...

    @property
    def is_author(self) -> bool:
        """Whether the caller may read scripts."""

    @property
    def stopped(self) -> Stopped: ...

    def records(self, hook: Hook, definition: ObjectDefinition, chain: Chain, organization: str | None) -> Records: ...

    def savepoint(self) -> AbstractContextManager[None]: ...

    def defer(self, hook: Hook, definition: ObjectDefinition, firing: Firing) -> None:
        """Has an `async` hook run once the transaction has committed."""


class HookRunner:
    """The runner of one object's hooks. After a refusal, what they wrote must be rolled back."""

    def __init__(self, host: HookHost, definition: ObjectDefinition, hooks: ObjectHooks) -> None:
        self._host, self._definition, self._hooks = host, definition, hooks.by_event

    def before(self, change: RowChange, dispatch: Dispatch, *, seeding: bool = False) -> RowChange:
        """The change as its before-hooks leave it."""
        event = f"before{_VERBS[change.action]}"
        if event not in self._hooks:
            return change
        values = HookInput(self._definition, change, self._host.actor.within(change.organization), seeding=seeding)
        firing = Firing(event, change.organization, values.shown, change.previous, None, dispatch)
        record_id = change.id or str(change.given.get(ID) or "")
        for hook in self._hooks[event]:
            if not hook.condition or self._applies(hook, firing, values.record):
                self._attempt(hook, firing, record_id, None if change.action is Action.DELETE else values.apply)
        return values.change()

    def after(self, change: RowChange, stored: Document, dispatch: Dispatch) -> None:
        """`stored` has the values that the change wrote."""
        event, deletes = f"after{_VERBS[change.action]}", change.action is Action.DELETE
        if event in self._hooks:
            record = (change.previous or childless(self._definition)) | stored
            written = {} if deletes else stored | {ID: record[ID]}
            firing = Firing(event, change.organization, written, change.previous, None if deletes else record, dispatch)
            for hook in self._hooks[event]:
                if self._applies(hook, firing, record):
                    self._fire(hook, firing, record[ID])

    def find(self, firing: Firing) -> None:
        """An afterFind hook is given the records that its condition holds for. No hook sees its own reads."""
        running = {step.name for step in self._host.actor.chain if (step.kind, step.object) == ("hook", self._name)}
        for hook in self._hooks.get(firing.event, ()):
            if hook.name in running:
                continue
            if not isinstance(firing.result, list):
                if self._applies(hook, firing, {}):
                    self._fire(hook, firing, "")
            elif (rows := [row for row in firing.result if self._applies(hook, firing, row)]) or not hook.condition:
                self._fire(hook, replace(firing, result=rows), "")

    def run(self, hook: Hook, firing: Firing, record_id: str, *, edits: bool = False) -> Any:
        """One attempt, whatever the hook's condition and its `onError` say."""
        host, definition, owner = self._host, self._definition, self._owner(hook)
        if hook.fault or hook.body is None:
            remedy = "Ask the operator to run `tenon check`, and to mend the hook or switch it off."
            raise owner.failure(f"guards this, but cannot run: {hook.fault}. {remedy}")
        chain = chains.extended(host.actor.chain, LogicStep("hook", hook.name, self._name, record_id))
        actor, dispatch, result = self._host.actor.within(firing.organization), firing.dispatch, firing.result
        shown: Any = (
            [self._whole(row, actor) for row in result] if isinstance(result, list) else self._whole(result, actor)
        )
        values = identity(actor, definition) | {
            "event": firing.event,
            "object": self._name,
            "input": firing.input,
            "previous": self._whole(firing.previous, actor),
            "result": True if firing.event == "afterDelete" else shown,
            "dispatch": {"mode": "per-row" if dispatch.is_one_of_many else "record", "index": dispatch.index},
        }
        options = None if "options" in definition.fields else dispatch.options
        structured = [name for name, value in firing.input.items() if isinstance(value, dict | list)]
        return run_body(
            hook.body,
            owner,
            values,
            host.records(hook, definition, chain, firing.organization),
            parameters=HOOK_PARAMETERS,
            cpu_ms=limits.HOOK_CPU_MS,
            wall_ms=hook.timeout_ms or max(limits.HOOK_SECONDS * 1000, _stated_time(hook.body)),
            record=(self._name, (shown if isinstance(result, dict) else None) or firing.record),
            hook={
                "structured": structured if edits else None,
                "hasData": "data" in definition.fields,
                "options": options,
            },
        )

    @property
    def _name(self) -> str:
        return self._definition.name

    def _fire(self, hook: Hook, firing: Firing, record_id: str) -> None:
        if hook.is_deferred(firing.event):
            chains.extended(self._host.actor.chain, LogicStep("hook", hook.name))
            self._host.defer(hook, self._definition, firing)
        else:
            self._attempt(hook, firing, record_id, None)

    def _attempt(
        self, hook: Hook, firing: Firing, record_id: str, apply: Callable[[ScriptOwner, Any], None] | None
    ) -> None:
        """A retry follows at once: a transaction that waited would hold its locks for nothing."""
        host, stopped = self._host, self._host.stopped.setdefault((hook.package_id, hook.name), {})
        survives = (hook.retries or not hook.aborts) and (hook.may("api.read") or hook.may("api.write"))
        error = stopped.get(record_id) or (next(iter(stopped.values())) if len(stopped) >= _LIMITS_MET else None)
        for _ in range(0 if error else 1 + hook.retries):
            try:
                with host.savepoint() if survives else nullcontext():
                    edits = self.run(hook, firing, record_id, edits=apply is not None)
                    return apply(self._owner(hook), edits) if apply else None
            except TenonError as raised:
                if ends_request(error := raised) or (is_too_deep(error) and is_nested()):
                    raise
                if is_limit(error):
                    stopped[record_id] = error
                    break
        assert error
        if hook.aborts:
            raise error
        log.warning(
            "The %s failed on %s, and is passed over: %s", self._owner(hook), firing.event, quoted(error.message)
        )
        return None

    def _applies(self, hook: Hook, firing: Firing, record: Document) -> bool:
        if not hook.condition:
            return True
        definition, actor = self._definition, self._host.actor.within(firing.organization)
        previous = firing.previous and record_variable(definition, firing.previous, actor)
        variables = {"record": record_variable(definition, record, actor), "previous": previous}
        try:
            return Scope(actor.variables(definition) | variables, actor.now, zone=actor.zone).is_true(hook.condition)
        except UnevaluableError as error:
            cause = error if self._host.is_author else "a value that it reads is blank or unfit. Ask an administrator"
            raise self._owner(hook).failure(f"has a condition that could not be evaluated: {cause}.") from None

    def _owner(self, hook: Hook) -> ScriptOwner:
        return ScriptOwner("hook", hook.name, self._host.is_author, {"object": self._name})

    def _whole(self, record: Document | None, actor: Actor) -> Document | None:
        return record and record | formula_values(self._definition, record, actor)


def _stated_time(body: Document) -> float:
    """A body that asks for more CPU than a hook's time gets that time too."""
    stated = body.get("timeoutMs")
    return stated if isinstance(stated, int | float) else 0
