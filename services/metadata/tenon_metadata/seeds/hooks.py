"""Runs the before-hooks of seed rows. A seed starts nothing else."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy.engine import Connection

from tenon_logic.api import Records
from tenon_logic.hooks import Dispatch, Firing, HookRunner, Stopped
from tenon_metadata.seeds.api import SeedRecords
from tenon_metadata.seeds.references import SeedReferences
from tenon_metadata.seeds.rows import SeedTarget
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import Hook
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_rpc.members import MemberCheck
from tenon_store.deadlines import check_deadline
from tenon_store.events.log import Cause
from tenon_store.savepoints import savepoint
from tenon_store.tables.row_changes import RowChange, RowResult
from tenon_store.tables.row_writer import RowWriter


class SeedHooks:
    """The hooks of one load. They have system rights, inside the organization that is seeded."""

    is_author = True

    def __init__(
        self,
        tx: Connection,
        actor: Actor,
        target_of: Callable[[str], SeedTarget | None],
        members: MemberCheck | None,
        stopped: Stopped,
    ) -> None:
        self._tx, self._target_of, self._members = tx, target_of, members
        self.actor, self.stopped = replace(actor, system=True), stopped

    def before(self, target: SeedTarget, change: RowChange) -> RowChange:
        return HookRunner(self, target.definition, target.hooks).before(change, Dispatch(), seeding=True)

    def records(self, hook: Hook, definition: ObjectDefinition, chain: Chain, organization: str | None) -> Records:
        inner = SeedHooks(self._tx, replace(self.actor, chain=chain), self._target_of, self._members, self.stopped)
        return SeedRecords(self._tx, inner.actor, self._target, inner._write)

    def savepoint(self) -> AbstractContextManager[None]:
        return savepoint(self._tx, TenonError)

    def defer(self, hook: Hook, definition: ObjectDefinition, firing: Firing) -> None:
        raise AssertionError("Only after-hooks are deferred, and a seed runs none.")

    def _target(self, name: str) -> SeedTarget:
        if target := self._target_of(name):
            return target
        raise TenonError(Reason.OBJECT_NOT_FOUND, f"Tenon keeps no records of {quoted(name)}.", object=name)

    def _write(self, target: SeedTarget, change: RowChange) -> RowResult:
        """What a hook writes is sample data too."""
        references = SeedReferences(self._tx, target, self.actor, self._target_of, self._members)
        if change.previous:
            change.previous = references.with_summaries(target, change.previous, target.definition.fields)
        writer = RowWriter(self._tx, target.table, self.actor, references, check_deadline)
        return writer.write([self.before(target, change)], Cause.SEED)[0]
