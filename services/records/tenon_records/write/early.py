"""Does what it can of a single create before its transaction, during which SQLite's other writes would wait.

Nothing here reads the database or has an effect. A refusal is kept until the row writer would have met it, since the
definitions may prove outdated, or the request a repeat.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import cast

from tenon_logic.api import Records
from tenon_logic.hooks import Dispatch, Firing, HookRunner, Stopped
from tenon_model import limits
from tenon_model.admission import memory
from tenon_model.chains import Chain
from tenon_model.errors import TenonError
from tenon_model.items.hooks import Hook
from tenon_model.objects.definition import ObjectDefinition
from tenon_records.access.request_scope import RequestScope
from tenon_records.schema.platform import PlatformObject
from tenon_records.write.admission import admitted
from tenon_records.write.operations import Operation
from tenon_store.tables.row_rules import prepare_change


def prepare_create(scope: RequestScope, operation: Operation) -> None:
    """Admits it, runs its before-hooks and validates its values, unless one of those hooks can reach further."""
    subject, hooks = operation.accessor.object, operation.accessor.hooks
    if isinstance(subject, PlatformObject) or not hooks.before_insert_is_pure:
        return
    try:
        change = admitted(scope, operation, None)
        if "beforeInsert" in hooks.by_event:
            change = HookRunner(_PureHooks(scope), subject.definition, hooks).before(change, Dispatch())
        if not subject.reads_parent:
            change.prepared = prepare_change(subject.definition, change, scope.actor)
        operation.early = change
    except TenonError as error:
        operation.early = error.with_traceback(None)
    if "afterInsert" not in hooks.by_event:
        memory.release_for_scripts()


class _PureHooks:
    """The host of hooks that have no capability to read, write or log."""

    def __init__(self, scope: RequestScope) -> None:
        self._scope, self.actor = scope, scope.actor
        self.stopped: Stopped = {}

    @property
    def is_author(self) -> bool:
        return self._scope.is_author

    def records(self, hook: Hook, definition: ObjectDefinition, chain: Chain, organization: str | None) -> Records:
        return cast(Records, _NoRecords(definition))

    def savepoint(self) -> AbstractContextManager[None]:
        return nullcontext()

    def defer(self, hook: Hook, definition: ObjectDefinition, firing: Firing) -> None:
        raise AssertionError("Only an after-hook can be deferred.")


class _NoRecords:
    """The part of `Records` that needs no capability."""

    most_cpu_ms = limits.SOLE_WRITER_CPU_MS  # as the same hook gets in a batch

    def __init__(self, definition: ObjectDefinition) -> None:
        self._definition = definition

    def definition(self, _name: str) -> ObjectDefinition:
        """For `ctx.title`, which asks for that of the hook's own record."""
        return self._definition
