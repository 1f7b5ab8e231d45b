"""Runs jobs, a step at a time, on one thread of a process."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress

import sqlalchemy as sa

from tenon_model import clock
from tenon_model.admission import context, requesters
from tenon_model.background import BackgroundWorker
from tenon_model.errors import Reason, TenonError
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.job import Job
from tenon_store.jobs.tables import jobs
from tenon_store.queries import Query
from tenon_store.tables import row_security

log = logging.getLogger(__name__)

Step = Callable[[Job], None]
"""Does the next part of a job in one transaction, between `queue.hold` and `queue.advance`.

A refusal fails the job. After any other error the step is tried again, later each time.
"""

SUSPENSION_MILLISECONDS = 10_000
"""How often a suspended organization's work is tried."""

_POLL_SECONDS = 5.0
_BUSY_SECONDS = 1.0
_ATTEMPTS = 20
_LONGEST_PAUSE = 60_000
_NEXT = Query(
    sa.select(*(sa.select(sa.func.min(column)).scalar_subquery() for column in (jobs.c.due_at, jobs.c.expires_at)))
)


class JobWorker(BackgroundWorker):
    """The thread that claims and runs steps. While no job is due, it makes one indexed read every few seconds."""

    def __init__(
        self,
        database: Database,
        steps: Mapping[str, Step],
        as_a_call: Callable[[], AbstractContextManager[object]],
        woken: threading.Event | None = None,
    ) -> None:
        """`steps` is by kind of job. `as_a_call` gives each piece of work what a call has, such as a deadline."""
        super().__init__("jobs", retry_pause=_POLL_SECONDS, woken=woken)
        self._database, self._steps, self._as_a_call = database, steps, as_a_call

    def run_next(self) -> float:
        """Runs a step, if one is due. Returns the seconds until another may be."""
        with self._as_a_call():
            with self._database.read() as tx:
                row_security.admit_all(tx)
                [(due_at, expires_at)], now = _NEXT.run(tx), clock.now()
            if expires_at is not None and expires_at <= now:
                with self._database.write() as tx:
                    queue.sweep(tx)
                    tx.commit()
            if due_at is None or due_at > now:
                return _POLL_SECONDS if due_at is None else min((due_at - now) / 1000, _POLL_SECONDS)
            with self._database.write() as tx:
                job = queue.claim(tx, list(self._steps))
                tx.commit()
        if job is None:
            return _BUSY_SECONDS
        try:
            if job.attempts > _ATTEMPTS:  # no attempt lived to record its failure
                raise TenonError(Reason.INTERNAL_ERROR, f"One step was begun {_ATTEMPTS} times, and never ended.")
            with (
                self._as_a_call(),
                context.setting(context.requester, requesters.of_member(job.organization_id, job.user_id)),
            ):
                self._steps[job.kind](job)
        except queue.LeaseLostError:
            pass
        except Exception as error:  # noqa: BLE001
            with self._as_a_call(), suppress(queue.LeaseLostError):
                self._after_failure(job, error)
        return 0

    def _after_failure(self, job: Job, error: Exception) -> None:
        if not isinstance(error, TenonError):
            log.error("A step of job %s failed", job.id, exc_info=error)
            error = TenonError(Reason.INTERNAL_ERROR, "Tenon failed unexpectedly. The server's log has the cause.")
        may_succeed = error.reason.http_status >= 500 or error.reason is Reason.TOO_MANY_REQUESTS
        with self._database.write() as tx:
            queue.hold(tx, job)
            if error.reason is Reason.ORGANIZATION_SUSPENDED:
                queue.set_aside(tx, job, SUSPENSION_MILLISECONDS)
            elif may_succeed and job.attempts < _ATTEMPTS:
                queue.postpone(tx, job, min(250 << job.attempts, _LONGEST_PAUSE))
            else:
                queue.finish(tx, job, error)
            tx.commit()
