"""What an import job has left for its starter: each row's outcome, the failed rows, and a way to undo it."""

from collections import Counter
from collections.abc import Callable, Iterator

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.structs import replace
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal
from tenon_records.transfer.imports.chunks import OUTCOMES, PLAN, ChunkReader
from tenon_records.transfer.imports.options import Outcome, Plan
from tenon_records.transfer.imports.progress import Progress, keeps_every_outcome
from tenon_records.transfer.imports.staging import enter
from tenon_records.transfer.imports.steps import current_names, same_object
from tenon_records.write.batches import reported
from tenon_records.write.operations import Operation, make_ready
from tenon_records.write.outcomes import Written
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_store.cipher import Cipher
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import Stream
from tenon_store.jobs.job import Job


def why_not_undoable(job: Job, progress: Progress) -> str:
    """Empty if it can be undone."""
    by_hand = "Delete or update the records yourself."
    if progress.dry_run:
        return "It is a dry run, which keeps nothing."
    if progress.reverted_at:
        return "It has been undone already."
    if not keeps_every_outcome(job):
        return f"Its file has {job.total:,} rows, and the limit is {limits.IMPORT_UNDO_ROWS:,}. {by_hand}"
    if progress.undo_bytes > limits.IMPORT_UNDO_BYTES:
        return f"It replaced more than {limits.IMPORT_UNDO_BYTES >> 20} MB of values. {by_hand}"
    if not job.finished_at:
        return "It has not ended. Wait for it, or cancel it first."
    if not progress.created + progress.updated:
        return "It wrote no record."
    return "A purge has destroyed its results." if job.table_id is None else ""


class ImportResults:
    """The results of import jobs. They hold cells, and an admin need not have the starter's access to fields."""

    def __init__(self, transactions: Transactions, units: UnitRunner, cipher: Cipher) -> None:
        self._transactions, self._units, self._cipher = transactions, units, cipher

    def outcomes(self, caller: Caller, job: Job) -> list[Outcome]:
        """In the order in which the rows were written."""
        chunks, _ = self._open(caller, job)
        return [outcome for chunk in chunks.each(Stream.RESULTS) for outcome in OUTCOMES.decode(chunk)]

    def failed_rows(self, caller: Caller, job: Job) -> tuple[int, Iterator[bytes]]:
        """The size of the report as it stands, and its chunks."""
        chunks, _ = self._open(caller, job)
        sizes = chunks.sizes(Stream.OUTPUT)
        return sum(sizes.values()), chunks.each(Stream.OUTPUT, sizes)

    def undo(self, caller: Caller, job: Job) -> Counter[str]:
        """Counts the records that it could `delete` and `update`, and those that `failed`, as having changed since."""
        progress, (_, plan) = Progress.current(self._transactions.database, job), self._open(caller, job)
        if cause := why_not_undoable(job, progress):
            raise TenonError(Reason.RESOURCE_CONFLICT, f"This import cannot be undone. {cause}")
        records = _by_record(self.outcomes(caller, job))
        progress.reverted_at = clock.now()

        def planned(scope: RequestScope) -> Callable[[UnitOfWork], Counter[str]]:
            accessor = same_object(scope, progress.object, job.table_id)
            names = current_names(plan, accessor)
            if not plan.options.run_automations:
                scope.start_no_automation()
            scope.actor = replace(scope.actor, historical=plan.options.historical)
            if progress.created:
                scope.enter(progress.object, "delete")
            operations = [
                Operation(accessor, "update", each.id, {names[k]: v for k, v in each.previous.items() if k in names})
                if each.previous is not None and each.action == "updated"
                else Operation(accessor, "delete" if each.action == "created" else "update", each.id)
                for each in records
            ]
            for operation, each in zip(operations, records, strict=True):
                version = each.version or "unknown"  # then it counts as changed
                operation.if_match = version if accessor.object.is_system("updated_at") else ""
            make_ready(scope, operations)

            def work(unit: UnitOfWork) -> Counter[str]:
                queue.revise(unit.tx, job, progress.document())
                results = zip(operations, reported(unit, operations, atomic=False, persevere=True), strict=True)
                return Counter(each.action if isinstance(result, Written) else "failed" for each, result in results)

            return work

        return self._units.run(caller, planned)

    def _open(self, caller: Caller, job: Job) -> tuple[ChunkReader, Plan]:
        if job.user_id != caller.user_id:
            raise TenonError(Reason.PERMISSION_DENIED, "Only the user who started an import may use its results.")
        chunks = ChunkReader(self._transactions.database, self._cipher, job)
        if job.table_id is None or (found := chunks.at(Stream.PLAN, 0)) is None:
            raise queue.destroyed()
        plan = PLAN.decode(found[1])
        name = Progress.current(self._transactions.database, job).object
        enter(self._transactions.scope(Principal.of(caller)), name, plan.options)
        return chunks, plan


def _by_record(outcomes: list[Outcome]) -> list[Outcome]:
    """Each record as it was before its first row, at the version of its last. Updates first, then the newest."""
    records: dict[str, Outcome] = {}
    for outcome in outcomes:
        if outcome.action in ("created", "updated"):
            first = records.setdefault(outcome.id, outcome)
            first.version, first.previous = outcome.version, (outcome.previous or {}) | (first.previous or {})
    newest_first = list(reversed(records.values()))
    return sorted(newest_first, key=lambda outcome: outcome.action == "created")
