"""Every change to a job's state. Each is part of the caller's transaction, and locks the job before its chunks."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any, Final

import sqlalchemy as sa
from msgspec.structs import asdict
from sqlalchemy.engine import Connection

from tenon_model import clock, jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_store.jobs import hook_runs
from tenon_store.jobs.chunks import Stream
from tenon_store.jobs.job import Job, State
from tenon_store.jobs.tables import chunks, jobs
from tenon_store.locks import lock
from tenon_store.tables import row_security
from tenon_store.usage import counts
from tenon_store.usage.counts import NO_TABLE, Usage

LEASE_MILLISECONDS: Final = 15_000
"""A step may run longer, unless another replica claims its job. Clocks decide only when that may happen."""

_RETENTION = limits.JOB_RETENTION_DAYS * 86_400_000
_ABANDONED_AFTER = 4 * limits.UPLOAD_PAUSE_SECONDS * 1000
_SWEPT_AT_ONCE = 10
_UNFINISHED = jobs.c.finished_at.is_(None)
_OWNED = jobs.c.id, jobs.c.organization_id


class LeaseLostError(Exception):
    """The job was claimed again, cancelled or purged since this step's claim, so the step must not commit."""


def admit(tx: Connection, job: Job) -> None:
    """From here on, the transaction sees the rows of the job's organization and of no other."""
    row_security.admit(tx, [job.organization_id])


def create(
    tx: Connection,
    kind: str,
    parameters: Document,
    *,
    organization_id: str,
    user_id: str,
    api_key_id: str,
    table_id: int | None,
) -> Job:
    """A job that is receiving its input. It is deleted unless `keep_receiving` or `submit` follows soon."""
    lock(tx, f"jobs {organization_id}")
    row_security.admit(tx, [organization_id])
    now, own = clock.now(), jobs.c.organization_id == organization_id
    if len(tx.scalars(sa.select(jobs.c.id).where(own, _UNFINISHED)).all()) >= limits.UNFINISHED_JOBS:
        raise TenonError(
            Reason.TOO_MANY_REQUESTS,
            f"The organization has {limits.UNFINISHED_JOBS} unfinished jobs, which is the limit. Wait, or cancel one.",
        )
    newest_first = sa.select(jobs.c.id).where(own, ~_UNFINISHED).order_by(jobs.c.finished_at.desc(), jobs.c.id)
    _delete(tx, jobs.c.id.in_(newest_first.offset(limits.FINISHED_JOBS - 1)))
    job_id, text = secrets.token_hex(16), jsontext.dump(parameters)
    job = Job(
        job_id, kind, organization_id, user_id, api_key_id, table_id, text, now, expires_at=now + _ABANDONED_AFTER
    )
    tx.execute(jobs.insert().values(asdict(job)))
    return job


def keep_receiving(tx: Connection, job: Job) -> None:
    """Comes before each chunk of input."""
    _while_receiving(tx, job, expires_at=clock.now() + _ABANDONED_AFTER)


def submit(tx: Connection, job: Job, total: int, field_ids: Collection[int] | None, parameters: Document) -> Job:
    """`field_ids` are those whose values the input holds, if that is known."""
    listed = None if field_ids is None else "".join(map(_mention, sorted(field_ids)))
    known = {"total": total, "field_ids": listed, "parameters": jsontext.dump(parameters)}
    return _while_receiving(tx, job, state=State.QUEUED, due_at=clock.now(), expires_at=None, **known)


def discard(tx: Connection, job: Job) -> None:
    """Of an upload that failed."""
    admit(tx, job)
    _delete(tx, jobs.c.id == job.id, jobs.c.state == State.RECEIVING)


def claim(tx: Connection, kinds: list[str]) -> Job | None:
    """Leases a job for one step: of the organization that has waited longest, the job that has."""
    row_security.admit_all(tx)
    now, other = clock.now(), jobs.alias()
    last_turn = sa.select(sa.func.max(other.c.claimed_at)).where(other.c.organization_id == jobs.c.organization_id)
    due = (
        sa.select(jobs.c.id)
        .where(jobs.c.due_at <= now, jobs.c.kind.in_(kinds))
        .order_by(last_turn.scalar_subquery(), jobs.c.claimed_at, jobs.c.created_at)
        .limit(1)
        .with_for_update(of=jobs, skip_locked=True)
    )
    if (job_id := tx.scalar(due)) is None:
        return None
    return _update(
        tx,
        jobs.c.id == job_id,
        state=State.RUNNING,
        fencing_token=jobs.c.fencing_token + 1,
        attempts=jobs.c.attempts + 1,
        claimed_at=now,
        due_at=now + LEASE_MILLISECONDS,
    )


def hold(tx: Connection, job: Job) -> None:
    """Begins a step's transaction. Until that ends, nobody claims or cancels the job."""
    admit(tx, job)
    if tx.scalar(sa.select(jobs.c.id).where(_leased(job)).with_for_update()) is None:
        raise LeaseLostError


def advance(tx: Connection, job: Job, checkpoint: int, parameters: Document, *, succeeded: int, failed: int) -> None:
    """Ends a step and its lease, in the transaction of the step's effects."""
    counts = {
        "succeeded": job.succeeded + succeeded,
        "failed": job.failed + failed,
        "parameters": jsontext.dump(parameters),
    }
    if not _update(tx, _leased(job), checkpoint=checkpoint, attempts=0, due_at=clock.now(), **counts):
        raise LeaseLostError


def finish(tx: Connection, job: Job, error: TenonError | None = None) -> None:
    """Follows `advance` in a job's last step, or `hold` in one that fails it."""
    _end(tx, State.FAILED if error else State.SUCCEEDED, error, jobs.c.id == job.id)


def revise(tx: Connection, job: Job, parameters: Document) -> None:
    """Replaces the parameters of a finished job, unless they have changed since it was read."""
    admit(tx, job)
    if not _update(
        tx, (jobs.c.id == job.id) & (jobs.c.parameters == job.parameters), parameters=jsontext.dump(parameters)
    ):
        raise TenonError(Reason.RESOURCE_CONFLICT, "Another call has just done this to the job. Read it again.")


def destroyed() -> TenonError:
    message = "The job's data has expired, or was destroyed as its values were purged or made secret."
    return TenonError(Reason.RESOURCE_NOT_FOUND, message)


def postpone(tx: Connection, job: Job, milliseconds: int) -> None:
    _update(tx, _leased(job), due_at=clock.now() + milliseconds)


def set_aside(tx: Connection, job: Job, milliseconds: int) -> None:
    """As `postpone`, and the attempt does not count."""
    _update(tx, _leased(job), due_at=clock.now() + milliseconds, attempts=job.attempts - 1)


def cancel(tx: Connection, job: Job) -> None:
    """Waits for a step that is writing. A job that has finished stays as it is."""
    admit(tx, job)
    _end(tx, State.CANCELLED, None, jobs.c.id == job.id)


def scrub(tx: Connection, table_id: int, field_ids: Collection[int] | None = None) -> None:
    """Destroys the data of the jobs that hold a record table's values, or these fields', and fails the unfinished."""
    row_security.admit_all(tx)
    hook_runs.scrub(tx, table_id, field_ids)
    holders = jobs.c.table_id == table_id
    if field_ids is not None:
        if not field_ids:
            return
        holders &= sa.or_(jobs.c.field_ids.is_(None), *(jobs.c.field_ids.contains(_mention(f)) for f in field_ids))
    _delete(tx, holders, jobs.c.state == State.RECEIVING)
    message = "The job's data was destroyed, as its values were purged or made secret. Start it again for what is left."
    _end(tx, State.FAILED, TenonError(Reason.DESTRUCTIVE_CHANGE, message), holders)
    _delete_chunks(tx, tx.execute(jobs.update().where(holders).values(table_id=None).returning(*_OWNED)).all())


def sweep(tx: Connection) -> None:
    """Deletes some of the jobs that have expired."""
    row_security.admit_all(tx)
    expired = jobs.c.expires_at <= clock.now()
    _delete(tx, expired, jobs.c.id.in_(sa.select(jobs.c.id).where(expired).limit(_SWEPT_AT_ONCE)))


def _mention(field_id: int) -> str:
    return f"({field_id})"


def _leased(job: Job) -> sa.ColumnElement[bool]:
    """A restore sets tokens back, but a job that is at the same checkpoint again has the same step to do."""
    same_step = (jobs.c.fencing_token == job.fencing_token) & (jobs.c.checkpoint == job.checkpoint)
    return (jobs.c.id == job.id) & same_step & _UNFINISHED


def _while_receiving(tx: Connection, job: Job, **values: Any) -> Job:
    admit(tx, job)
    if changed := _update(tx, (jobs.c.id == job.id) & (jobs.c.state == State.RECEIVING), **values):
        return changed
    message = "The upload was too slow, or a purge destroyed what had arrived, so nothing was done. Send it again."
    raise TenonError(Reason.CONCURRENT_UPDATE, message)


def _update(tx: Connection, which: sa.ColumnElement[bool], **values: Any) -> Job | None:
    row = tx.execute(jobs.update().where(which).values(values).returning(jobs)).mappings().one_or_none()
    return Job(**row) if row else None


def _end(tx: Connection, state: State, error: TenonError | None, which: sa.ColumnElement[bool]) -> None:
    now = clock.now()
    ending = jobs.update().values(state=state, due_at=None, finished_at=now, expires_at=now + _RETENTION)
    if error:
        ending = ending.values(error_code=error.reason.name, error_message=error.message)
    ended = tx.execute(ending.where(which, _UNFINISHED).returning(*_OWNED)).all()
    _delete_chunks(tx, ended, chunks.c.stream.in_([Stream.INPUT, Stream.STATE]))


def _delete(tx: Connection, *which: sa.ColumnElement[bool]) -> None:
    _delete_chunks(tx, tx.execute(jobs.delete().where(*which).returning(*_OWNED)).all())


def _delete_chunks(tx: Connection, owned: Sequence[Any], *which: sa.ColumnElement[bool]) -> None:
    for job_id, organization_id in owned:
        sizes = tx.scalars(chunks.delete().where(chunks.c.job_id == job_id, *which).returning(chunks.c.size))
        counts.add(tx, organization_id, NO_TABLE, Usage(jobs=-sum(sizes)))
