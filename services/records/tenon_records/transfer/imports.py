"""Imports: an upload becomes a job, whose steps create its records as the user who started it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Final

from tenon.identity.v1.resolver_pb2 import Caller, ResolveJobStarterRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_model import jsontext, limits
from tenon_model.admission.pools import Pool
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.field_types import MASKED, Kind
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal
from tenon_records.transfer import json_lines
from tenon_records.write.batches import reported
from tenon_records.write.operations import Operation, enter, make_ready
from tenon_records.write.outcomes import Unwritten
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc import restore_fence
from tenon_store.cipher import Cipher
from tenon_store.events.log import Cause
from tenon_store.events.reading import live_objects
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import ChunkStore, Stream
from tenon_store.jobs.job import Job
from tenon_store.jobs.listing import VisibleJobs
from tenon_store.usage.counts import Quotas

KIND: Final = "import"
STEP_LINES: Final = 500
_STEP_PASSWORDS = 10
SCANS: Final = Pool("scans of uploaded lines", 1)
"""An upload has no seat, and a scan keeps the interpreter busy, so several at once would only slow other calls."""


class Imports:
    """Receives imports, runs their steps, and gives out their failures. A checkpoint counts the lines passed."""

    def __init__(
        self, transactions: Transactions, units: UnitRunner, identity: ResolverServiceStub, cipher: Cipher
    ) -> None:
        self._transactions, self._units, self._identity, self._cipher = transactions, units, identity, cipher
        self._database = transactions.database

    def receive(self, caller: Caller, name: str, chunks: Iterable[bytes], *, run_automations: bool) -> Job:
        """Checks the caller's rights before it reads a chunk. No transaction is open while it waits for one."""
        accessor = self._enter(caller, name)
        if not caller.tenant_id:
            raise TenonError(Reason.PERMISSION_DENIED, "A job runs inside one organization. Make one active first.")
        with self._database.write() as tx:
            job = queue.create(
                tx,
                KIND,
                {"object": name, "secrets": sorted(_secrets(accessor)), "runAutomations": run_automations},
                organization_id=caller.tenant_id,
                user_id=caller.user_id,
                api_key_id=caller.api_key_id,
                table_id=accessor.object.rows.layout.table_id,
            )
            tx.commit()
        try:
            total, field_ids = self._store(job, accessor, chunks, Principal.of(caller).quotas)
            self._enter(self._starter(job), name)
            with self._database.write() as tx:
                job = queue.submit(tx, job, total, field_ids)
                tx.commit()
        except Exception:
            with suppress(TenonError), self._database.write() as tx:  # failing that, it expires
                queue.discard(tx, job)
                tx.commit()
            raise
        return job

    def step(self, job: Job) -> None:
        with self._database.read() as tx:
            queue.admit(tx, job)
            found = ChunkStore(self._cipher, job, Stream.INPUT).at(tx, job.checkpoint)
        if found is None:
            raise queue.LeaseLostError
        start, block = found
        lines = block.split(b"\n")[job.checkpoint - start :]
        self._units.run(self._starter(job), lambda scope: self._plan(scope, job, lines))

    def failures(self, caller: Caller, visible: VisibleJobs, job_id: str) -> tuple[int, Iterator[bytes]]:
        """The size of the report as it stands, and its chunks."""
        message = "The job's failed lines have expired, or were destroyed as their values were purged or made secret."
        purged = TenonError(Reason.RESOURCE_NOT_FOUND, message)
        with self._database.read() as tx:
            job = visible.get(tx, job_id)
            output = ChunkStore(self._cipher, job, Stream.OUTPUT)
            sizes = output.sizes(tx)
        if job.user_id != caller.user_id:  # an admin need not have the starter's access to fields
            raise TenonError(Reason.PERMISSION_DENIED, "Only the user who started an import may read its lines.")
        if job.table_id is None:
            raise purged
        self._enter(caller, self._object_of(job))

        def chunks() -> Iterator[bytes]:
            for position in sizes:
                with self._database.read() as tx:
                    queue.admit(tx, job)
                    found = output.at(tx, position)
                if found is None or found[0] != position:
                    raise purged
                yield found[1]

        return sum(sizes.values()), chunks()

    def _enter(self, caller: Caller, name: str) -> ObjectAccessor:
        return enter(self._transactions.scope(Principal.of(caller)), name, "create", bulk=True)

    def _store(
        self, job: Job, accessor: ObjectAccessor, chunks: Iterable[bytes], quotas: Quotas
    ) -> tuple[int, set[int] | None]:
        """Returns how many lines are not blank, and the ids of the fields that they name, unless that is unclear."""
        named: set[str] | None = set()
        stored, position, total = ChunkStore(self._cipher, job, Stream.INPUT), 0, 0
        for lines in json_lines.blocks(chunks):
            with self._database.write() as tx:
                queue.keep_receiving(tx, job)
                stored.add(tx, position, b"\n".join(lines))
                quotas.require_room(tx, job.organization_id)
                tx.commit()
            with SCANS.take():
                if named is not None:
                    keys = json_lines.keys_in(lines)
                    named = None if keys is None or keys - accessor.object.fields.keys() else named | keys
                position, total = position + len(lines), total + sum(1 for line in lines if line.strip())
        if not total:
            raise TenonError(Reason.INVALID_REQUEST, "The upload is empty. Send a JSON object on each line.")
        columns = accessor.object.rows.layout.columns
        return total, None if named is None else {columns[name].field_id for name in named & columns.keys()}

    def _starter(self, job: Job) -> Caller:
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

    def _plan(self, scope: RequestScope, job: Job, lines: list[bytes]) -> Callable[[UnitOfWork], None]:
        """`lines` begin at the job's checkpoint. The step takes as many of them as it can do quickly."""
        if jsontext.load(job.parameters).get("runAutomations") is False:
            scope.start_no_automation()
        accessor = enter(scope, self._object_of(job), "create", bulk=True)
        if accessor.object.rows.layout.table_id != job.table_id:
            message = f"{quoted(accessor.name)} was deleted and made anew since the job began. Start it again."
            raise TenonError(Reason.OBJECT_NOT_FOUND, message)
        numbered = ((number, line) for number, line in enumerate(lines, job.checkpoint + 1) if line.strip())
        taken = dict(islice(numbered, _step_size(accessor, job)))
        checkpoint = max(taken, default=job.checkpoint + len(lines))
        operations, unreadable = {}, {}
        for number, line in taken.items():
            try:
                operations[number] = Operation(accessor, "create", data=json_lines.record_in(line))
            except TenonError as error:
                unreadable[number] = Unwritten(error.reason.name, error.message, error.details)
        make_ready(scope, list(operations.values()))

        def work(unit: UnitOfWork) -> None:
            queue.hold(unit.tx, job)
            outcomes = (
                reported(unit, list(operations.values()), atomic=False, persevere=True, cause=Cause.IMPORT)
                if operations
                else []
            )
            refused = unreadable | {
                number: each for number, each in zip(operations, outcomes, strict=True) if isinstance(each, Unwritten)
            }
            if refused:
                # The file has the names of its own time, and a secret may have been renamed or removed since.
                secret = _secrets(accessor).union(jsontext.load(job.parameters)["secrets"])
                report = (_failure(secret, number, taken[number], refused[number]) for number in sorted(refused))
                ChunkStore(self._cipher, job, Stream.OUTPUT).add(unit.tx, job.checkpoint, b"".join(report))
                scope.principal.quotas.require_room(unit.tx, job.organization_id)
            queue.advance(unit.tx, job, checkpoint, succeeded=len(taken) - len(refused), failed=len(refused))
            if job.succeeded + job.failed + len(taken) == job.total:
                queue.finish(unit.tx, job)
            elif job.failed + len(refused) >= limits.IMPORT_FAILURES:
                message = (
                    f"It stopped after line {checkpoint}, since {limits.IMPORT_FAILURES} lines have failed, which is "
                    "the limit. Mend them, and import what is left."
                )
                queue.finish(unit.tx, job, TenonError(Reason.INVALID_REQUEST, message))

        return work

    def _object_of(self, job: Job) -> str:
        """Under its present name, if its table is live."""
        with self._database.read() as tx:
            names = live_objects(tx, [job.table_id] if job.table_id else [])
        return names.get(job.table_id or 0) or str(jsontext.load(job.parameters)["object"])


def _step_size(accessor: ObjectAccessor, job: Job) -> int:
    """Each attempt takes half as many lines as the one before, which may have run out of time."""
    passwords = sum(field.kind is Kind.PASSWORD for field in accessor.object.fields.values())
    return max((_STEP_PASSWORDS // passwords if passwords else STEP_LINES) >> (job.attempts - 1), 1)


def _secrets(accessor: ObjectAccessor) -> set[str]:
    return {name for name, field in accessor.object.fields.items() if field.kind in MASKED}


def _failure(secret: set[str], number: int, line: bytes, why: Unwritten) -> bytes:
    record = None
    with suppress(TenonError):
        record = {name: value for name, value in json_lines.record_in(line).items() if name not in secret}
    failure = {"line": number, **asdict(why), "details": why.details or {}, "record": record}
    return f"{jsontext.dump(failure)}\n".encode()
