"""The steps of an import job, which write its rows as the user who started it. A checkpoint counts staged rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

import grpc
import msgspec

from tenon.identity.v1.resolver_pb2 import Caller, ResolveJobStarterRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import Kind
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.transfer.imports import matching
from tenon_records.transfer.imports.chunks import OUTCOMES, PLAN, ROWS, ChunkReader
from tenon_records.transfer.imports.options import Outcome, Plan, StagedRow
from tenon_records.transfer.imports.progress import Progress, keeps_every_outcome
from tenon_records.transfer.imports.reports import report
from tenon_records.transfer.imports.writing import RowImporter, Unlinked
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc import restore_fence
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import ChunkStore, Stream
from tenon_store.jobs.job import Job

STEP_ROWS: Final = 1_000
_STEP_PASSWORDS = 10
_HOOKED_ROWS = 250


class ImportSteps:
    """The runner of import jobs."""

    def __init__(self, database: Database, units: UnitRunner, channel: grpc.Channel, cipher: Cipher) -> None:
        self._database, self._units, self._cipher = database, units, cipher
        self._identity, self._tenants = ResolverServiceStub(channel), TenantServiceStub(channel)

    def step(self, job: Job) -> None:
        chunks = ChunkReader(self._database, self._cipher, job)
        plan, found = chunks.at(Stream.PLAN, 0), chunks.at(Stream.INPUT, job.checkpoint) if job.total else (0, b"")
        if plan is None or found is None:
            raise queue.LeaseLostError
        rows = ROWS.decode_lines(found[1])[job.checkpoint - found[0] :]
        waiting = (chunks.at(Stream.STATE, 0) or (0, b"[]"))[1]
        self._units.run(self.starter(job), partial(self._plan, job, PLAN.decode(plan[1]), rows, waiting))

    def starter(self, job: Job) -> Caller:
        caller: Caller = self._identity.ResolveJobStarter(
            ResolveJobStarterRequest(
                user_id=job.user_id, organization_id=job.organization_id, api_key_id=job.api_key_id
            )
        )
        restore_fence.check(caller.restore_stamp)
        if not caller.user_id or caller.tenant_id != job.organization_id or caller.must_change_password:
            raise TenonError(
                Reason.PERMISSION_DENIED,
                "The job's starter is not a member of its organization, their API key has ended, or their password "
                "was reset. Have a member start it again for what is left.",
            )
        return caller

    def importer(
        self, scope: RequestScope, name: str, table_id: int | None, plan: Plan, rows: Sequence[StagedRow]
    ) -> RowImporter:
        members = partial(matching.members, self._tenants, scope.principal.organization_id or "")
        names = current_names(plan, same_object(scope, name, table_id))
        if any(old != new for old, new in names.items()):
            plan, rows = _renamed(plan, names), [_renamed_row(row, names) for row in rows]
        return RowImporter(scope, name, plan, rows, members)

    def _plan(
        self, job: Job, plan: Plan, rows: list[StagedRow], waiting: bytes, scope: RequestScope
    ) -> Callable[[UnitOfWork], None]:
        """`rows` begin at the job's checkpoint. The step takes as many of them as it can do quickly."""
        progress = Progress.current(self._database, job)
        rows = rows[: _step_size(scope.enter(progress.object), job)]
        importer = self.importer(scope, progress.object, job.table_id, plan, rows)

        def work(unit: UnitOfWork) -> None:
            queue.hold(unit.tx, job)
            unlinked = {outcome.row: outcome for outcome in OUTCOMES.decode(waiting)}
            undoable = keeps_every_outcome(job) and not progress.dry_run
            importer.undo_bytes = progress.undo_bytes
            outcomes = importer.write(unit, unlinked, is_first=not job.checkpoint, undoable=undoable)
            progress.undo_bytes = importer.undo_bytes
            failed = self._keep(unit, job, plan, rows, outcomes)
            self._keep_unlinked(unit, job, waiting, unlinked)
            progress.count(outcomes)
            progress.started_at = progress.started_at or clock.now()
            checkpoint = job.checkpoint + len(rows)
            queue.advance(
                unit.tx, job, checkpoint, progress.document(), succeeded=len(outcomes) - failed, failed=failed
            )
            if checkpoint == plan.entries:
                queue.finish(unit.tx, job)
            elif job.failed + failed >= limits.IMPORT_FAILURES:
                message = (
                    f"It stopped after row {rows[-1].number}, since {limits.IMPORT_FAILURES} rows have failed, which "
                    "is the limit. Mend them, and import what is left."
                )
                queue.finish(unit.tx, job, TenonError(Reason.INVALID_REQUEST, message))

        return work

    def _keep(self, unit: UnitOfWork, job: Job, plan: Plan, rows: list[StagedRow], outcomes: list[Outcome]) -> int:
        """Stores the outcomes and the failed rows, and counts those."""
        failures = [outcome for outcome in outcomes if outcome.action == "failed"]
        if kept := outcomes if keeps_every_outcome(job) else failures:
            ChunkStore(self._cipher, job, Stream.RESULTS).add(unit.tx, job.checkpoint, msgspec.json.encode(kept))
        if failures:
            by_number = {row.number: row for row in rows}
            text = report(plan, [(by_number[each.row], each) for each in failures], is_first=not job.failed)
            ChunkStore(self._cipher, job, Stream.OUTPUT).add(unit.tx, job.checkpoint, text)
            unit.scope.principal.quotas.require_room(unit.tx, job.organization_id)
        return len(failures)

    def _keep_unlinked(self, unit: UnitOfWork, job: Job, before: bytes, unlinked: Unlinked) -> None:
        if (after := msgspec.json.encode(list(unlinked.values()))) != before:
            state = ChunkStore(self._cipher, job, Stream.STATE)
            state.clear(unit.tx)
            state.add(unit.tx, 0, after)


def same_object(scope: RequestScope, name: str, table_id: int | None) -> ObjectAccessor:
    accessor = scope.enter(name)
    if accessor.object.rows.layout.table_id != table_id:
        message = f"{quoted(name)} was deleted and made anew since the import began. Start it again."
        raise TenonError(Reason.OBJECT_NOT_FOUND, message)
    return accessor


def current_names(plan: Plan, accessor: ObjectAccessor) -> dict[str, str]:
    """Of the plan's fields, by the names that they had when the file was read."""
    columns, fields = accessor.object.rows.layout.columns, accessor.object.fields
    names = {0: ID} | {column.field_id: name for name, column in columns.items() if name in fields}
    for source in plan.sources:
        if source.field_id not in names:
            message = f"The field {quoted(source.field)} was removed or replaced since the import began."
            raise TenonError(Reason.INVALID_FIELD, f"{message} Start it again for what is left.", field=source.field)
    return {source.field: names[source.field_id] for source in plan.sources}


def _renamed(plan: Plan, names: dict[str, str]) -> Plan:
    keys = tuple(names.get(name, name) for name in plan.options.match_fields)
    sources = [replace(source, field=names[source.field]) for source in plan.sources]
    highest = {names[name]: values for name, values in plan.highest_numbers.items()}
    return replace(plan, sources=sources, highest_numbers=highest, options=replace(plan.options, match_fields=keys))


def _renamed_row(row: StagedRow, names: dict[str, str]) -> StagedRow:
    return replace(
        row,
        needs=row.needs and {names[name]: numbers for name, numbers in row.needs.items()},
        postponed=row.postponed and [names[name] for name in row.postponed],
        repeats=row.repeats and ([names.get(name, name) for name in row.repeats[0]], row.repeats[1]),
    )


def _step_size(accessor: ObjectAccessor, job: Job) -> int:
    """Each attempt takes half as many rows as the one before, which may have run out of time."""
    passwords = sum(field.kind is Kind.PASSWORD for field in accessor.object.fields.values())
    size = _STEP_PASSWORDS // passwords if passwords else _HOOKED_ROWS if accessor.hooks.on_write else STEP_ROWS
    return max(min(size, STEP_ROWS) >> (job.attempts - 1), 1)
