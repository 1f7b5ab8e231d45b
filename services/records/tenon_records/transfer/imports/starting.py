"""Starts imports: a small one within its call, and any other as a job, once all of its file has been read."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Final

import grpc
import msgspec

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model import limits
from tenon_model.admission import context
from tenon_model.admission.pools import Pool, TimeSlicedPool
from tenon_model.errors import Reason, TenonError
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal
from tenon_records.transfer.formats.tables import too_large
from tenon_records.transfer.imports.chunks import ROWS, BoundedFile, ChunkReader, StoredUpload, blocks
from tenon_records.transfer.imports.mappings import Mapping, mapping_for
from tenon_records.transfer.imports.options import Options, Outcome, StagedRow
from tenon_records.transfer.imports.ordering import Ordering
from tenon_records.transfer.imports.progress import KIND, Progress
from tenon_records.transfer.imports.staging import Staging, enter, with_mode
from tenon_records.transfer.imports.steps import ImportSteps
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc import deadlines
from tenon_rpc.uploads import CHUNK_BYTES
from tenon_store.cipher import Cipher
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import ChunkStore, Stream
from tenon_store.jobs.job import Job
from tenon_store.usage.counts import Quotas

_SCAN_SECONDS = 3.0
"""After so long, a scan that finds no rows, as in a sheet of empty cells, holds up no other."""
SCANS: Final = TimeSlicedPool("scans of imported rows", _SCAN_SECONDS)
"""An upload has no seat, and a scan keeps the interpreter busy, so several at once would only slow other calls."""
_READS = Pool("files that are being read for import", 4)
"""Each may hold a workbook's texts, or the rows that others name."""
_BLOCK_SECONDS = 60
_PATIENCE_SECONDS = 90
"""Less than that after which a job that receives nothing is deleted."""


class Imports:
    """The start of every import."""

    def __init__(
        self, transactions: Transactions, units: UnitRunner, steps: ImportSteps, channel: grpc.Channel, cipher: Cipher
    ) -> None:
        self._transactions, self._units, self._steps, self._cipher = transactions, units, steps, cipher
        self._database, self._registry = transactions.database, RegistryServiceStub(channel)

    def run(self, caller: Caller, name: str, data: bytes, options: Options) -> tuple[Progress, list[Outcome]]:
        """In one transaction, with no job."""
        scope, options, mapping = self._prepare(caller, name, options)
        with _READS.take():
            staging = Staging(scope, name, BoundedFile(io.BytesIO(data)), options, mapping)
            rows, size = list[StagedRow](), 0
            for block in blocks(islice(staging.rows(), limits.BATCH_SIZE + 1)):
                deadlines.remaining()
                rows += map(ROWS.decode, block)
                if (size := size + sum(map(len, block))) > limits.BODY_BYTES or len(rows) > limits.BATCH_SIZE:
                    problem = f"One call takes {limits.BATCH_SIZE:,} rows in {limits.BODY_BYTES >> 20} MB"
                    too_large(problem, "Import the file as a job.")
            ordered = list(Ordering(scope, name, staging.plan).arranged(lambda: rows))
        table_id = scope.enter(name).object.rows.layout.table_id

        def plan(scope: RequestScope) -> Callable[[UnitOfWork], list[Outcome]]:
            importer = self._steps.importer(scope, name, table_id, staging.plan, ordered)
            return lambda unit: importer.write(unit, {}, is_first=True)

        outcomes, progress = self._units.run(caller, plan), _progress(name, staging)
        progress.count(outcomes)
        return progress, sorted(outcomes, key=lambda outcome: outcome.row)

    def start(self, caller: Caller, name: str, chunks: Iterable[bytes], options: Options) -> Job:
        """Checks the caller's rights before it reads a chunk. No transaction is open while it waits for one."""
        scope, options, mapping = self._prepare(caller, name, options)
        with self._database.write() as tx:
            job = queue.create(
                tx,
                KIND,
                Progress(name).document(),
                organization_id=caller.tenant_id,
                user_id=caller.user_id,
                api_key_id=caller.api_key_id,
                table_id=scope.enter(name).object.rows.layout.table_id,
            )
            tx.commit()
        try:
            job_input = _JobInput(self._transactions, self._cipher, job, scope.principal.quotas)
            file = job_input.upload(chunks)
            with job_input.reading():
                staging = Staging(scope, name, file, options, mapping)
                job_input.stage(staging, lambda: Ordering(scope, name, staging.plan))
                enter(self._transactions.scope(Principal.of(self._steps.starter(job))), name, options)
                return job_input.submit(staging, _progress(name, staging))
        except Exception:
            with suppress(TenonError), deadlines.afresh(_BLOCK_SECONDS), self._database.write() as tx:
                queue.discard(tx, job)  # failing that, it expires
                tx.commit()
            raise

    def _prepare(self, caller: Caller, name: str, options: Options) -> tuple[RequestScope, Options, Mapping]:
        scope = self._transactions.scope(Principal.of(caller))
        accessor = scope.enter(name, "bulk")
        if not accessor.access.allows("update"):
            accessor.access.require("create")
        if not caller.tenant_id:
            raise TenonError(Reason.PERMISSION_DENIED, "An import runs inside one organization. Make one active first.")
        mapping = mapping_for(options, name, self._registry, scope.schema)
        options = with_mode(options, mapping)
        enter(scope, name, options)
        return scope, options, mapping


class _JobInput:
    """The chunks of a job that is not yet queued."""

    def __init__(self, transactions: Transactions, cipher: Cipher, job: Job, quotas: Quotas) -> None:
        self._database, self._cipher, self._job, self._quotas = transactions.database, cipher, job, quotas
        self._chunks = ChunkReader(self._database, cipher, job)
        self._size = 0

    def upload(self, chunks: Iterable[bytes]) -> BoundedFile:
        pending, stored_at = bytearray(), time.monotonic()
        for chunk in chunks:
            pending += chunk
            if len(pending) >= CHUNK_BYTES or (pending and time.monotonic() - stored_at > limits.UPLOAD_PAUSE_SECONDS):
                for start in range(0, len(pending), 2 * CHUNK_BYTES):
                    self._add(Stream.UPLOAD, self._size + start, bytes(pending[start : start + 2 * CHUNK_BYTES]))
                self._size += len(pending)
                pending, stored_at = bytearray(), time.monotonic()
        self._add(Stream.UPLOAD, self._size, bytes(pending))
        self._size += len(pending)
        return BoundedFile(StoredUpload(self._chunks, self._size))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A large file takes longer than a call may, so each block of its rows has a deadline of its own."""
        with context.setting(deadlines.current, time.monotonic() + _PATIENCE_SECONDS), _READS.take():
            self._go_on()
            yield

    def stage(self, staging: Staging, ordering: Callable[[], Ordering]) -> None:
        """The keys of JSON records, and so whether their order matters, are known only at the end."""

        def read_again() -> Iterator[StagedRow]:
            for block in self._chunks.each(Stream.PARSED):
                self._go_on()
                yield from ROWS.decode_lines(block)

        staging.plan.entries = self._store(Stream.PARSED, staging.rows())
        self._remove(Stream.UPLOAD)
        if (passes := ordering()).is_needed:
            staging.plan.entries = self._store(Stream.INPUT, passes.arranged(read_again))
            self._remove(Stream.PARSED)
        else:
            with self._database.write() as tx:
                queue.keep_receiving(tx, self._job)
                ChunkStore(self._cipher, self._job, Stream.PARSED).move_to(tx, Stream.INPUT)
                tx.commit()

    def submit(self, staging: Staging, progress: Progress) -> Job:
        """A column that feeds no field may hold the values of any."""
        self._add(Stream.PLAN, 0, msgspec.json.encode(staging.plan))
        field_ids = (
            None if progress.ignored or staging.has_malformed else {each.field_id for each in staging.plan.sources}
        )
        with self._database.write() as tx:
            job = queue.submit(tx, self._job, staging.total, field_ids, progress.document())
            tx.commit()
        return job

    def _store(self, stream: Stream, rows: Iterable[StagedRow]) -> int:
        position, size, pending = 0, 0, blocks(rows)
        most = min(limits.IMPORT_UNZIPPED_BYTES, max(limits.BODY_BYTES, limits.IMPORT_ZIP_RATIO * self._size))
        while True:
            with SCANS.take():
                block = next(pending, None)
            if block is None:
                return position
            if (size := size + sum(map(len, block))) > most:
                too_large(f"The file's rows take more than {most >> 20:,} MB once they are read")
            self._go_on()
            self._add(stream, position, b"\n".join(block))
            position += len(block)

    def _go_on(self) -> None:
        """Unless the client has gone."""
        deadlines.current.set(time.monotonic() + _BLOCK_SECONDS)
        deadlines.remaining()

    def _add(self, stream: Stream, position: int, data: bytes) -> None:
        with self._database.write() as tx:
            queue.keep_receiving(tx, self._job)
            ChunkStore(self._cipher, self._job, stream).add(tx, position, data)
            self._quotas.require_room(tx, self._job.organization_id)
            tx.commit()

    def _remove(self, stream: Stream) -> None:
        with self._database.write() as tx:
            queue.keep_receiving(tx, self._job)
            ChunkStore(self._cipher, self._job, stream).clear(tx)
            tx.commit()


def _progress(name: str, staging: Staging) -> Progress:
    table, options = staging.table, staging.plan.options
    return Progress(
        name, options.write_mode, options.dry_run, table.format, table.encoding, table.sheet, staging.ignored
    )
