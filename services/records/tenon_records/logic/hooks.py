"""Runs hooks inside a unit of work, with the rights that each asks for."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from tenon_logic.api import Records
from tenon_logic.hooks import Firing, HookRunner, Stopped
from tenon_logic.scripts import is_nested
from tenon_model import limits
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import Hook
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.variables import Actor
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.logic import deferred
from tenon_records.logic.api import UnitRecords
from tenon_records.logic.finds import FindHooks
from tenon_records.schema.snapshots import Principal
from tenon_records.write.unit import UnitOfWork


class UnitHooks:
    """The hooks of one unit of work, for the caller or the script that is writing."""

    def __init__(self, wake: Callable[[], None], unit: UnitOfWork) -> None:
        """`wake` is called after a commit that leaves `async` hooks to run."""
        self._wake, self._unit = wake, unit

    @property
    def actor(self) -> Actor:
        return self._unit.scope.actor

    @property
    def is_author(self) -> bool:
        return self._unit.scope.is_author

    @property
    def stopped(self) -> Stopped:
        return self._unit.logic.stopped

    def of(self, accessor: ObjectAccessor) -> HookRunner:
        return HookRunner(self, accessor.object.definition, accessor.hooks)

    def readable(self, accessor: ObjectAccessor, ids: list[str]) -> set[str]:
        if not (hooked := self._unit.scope.with_find_hooks([accessor])):
            return set(ids)
        finds = FindHooks(self._unit)
        others = [name for name in hooked if name != accessor.name]
        if finds.refusals(hooked, "beforeFind") or finds.refusals(others, "afterFind"):
            return set()
        passing = finds.passing_ids(accessor, ids)
        return set() if finds.closed else passing

    def records(self, hook: Hook, definition: ObjectDefinition, chain: Chain, organization: str | None) -> Records:
        def principal() -> Principal:
            writer = self._unit.scope.principal.confined(organization)
            if hook.run_as == "user" and not writer.user_id:
                message = f"The hook {quoted(hook.name)} runs as the user, and this call has none. Change its `runAs`."
                raise TenonError(Reason.HOOK_UNSCOPED_DATA_ACCESS, message, hook=hook.name, object=definition.name)
            if hook.run_as == "user":
                return writer._replace(system=False, lower_roles=self._unit.caller.lower_roles)
            return writer.as_system() if hook.run_as == "system" else writer

        writes = hook.may("api.write")
        records = UnitRecords(self._unit, principal, chain, guards=lambda name: writes or name == definition.name)
        if records.most_cpu_ms < limits.SCRIPT_CPU_MS and not is_nested():
            self._require_time(hook)
        return records

    def savepoint(self) -> AbstractContextManager[None]:
        return self._unit.savepoint()

    def defer(self, hook: Hook, definition: ObjectDefinition, firing: Firing) -> None:
        deferred.add(self._unit, hook, definition.name, firing)
        self._unit.after_commit(self._wake)

    def _require_time(self, hook: Hook) -> None:
        """It ends the request as its deadline would, so no hook is passed over, and a job tries a smaller step."""
        state, now, most = self._unit.logic, time.thread_time(), limits.SOLE_WRITER_HOOKS_MS
        if state.hooks_until is None:
            state.hooks_until = now + most / 1000
        elif now > state.hooks_until:
            message = (
                f"With its hooks, such as {quoted(hook.name)}, this write held up all others for {most} ms of CPU, "
                "which is the limit on SQLite. Nothing was stored. Write fewer records at once."
            )
            raise TenonError(Reason.SERVICE_UNAVAILABLE, message, hook=hook.name)
