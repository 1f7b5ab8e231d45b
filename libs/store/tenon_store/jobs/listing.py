"""Finds the jobs that someone may see."""

from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.structs import replace
from tenon_store.events.reading import live_objects
from tenon_store.jobs.job import Job, State
from tenon_store.jobs.tables import jobs
from tenon_store.tables import row_security


class VisibleJobs(msgspec.Struct, frozen=True):
    """The jobs of one organization: all of them, or with a `user_id` those that this user started."""

    organization_id: str
    user_id: str | None

    def get(self, tx: Connection, job_id: str) -> Job:
        return _with_current_objects(tx, [self.as_stored(tx, job_id)])[0]

    def as_stored(self, tx: Connection, job_id: str) -> Job:
        row_security.admit(tx, [self.organization_id])
        if row := tx.execute(self._all().where(jobs.c.id == job_id)).mappings().one_or_none():
            return Job(**row)
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no job {quoted(job_id)}, or you may not see it.")

    def page(self, tx: Connection, size: int, after: tuple[int, str] | None) -> list[Job]:
        """The newest first. `after` is the `created_at` and the id of the job before the page."""
        row_security.admit(tx, [self.organization_id])
        found = self._all().order_by(jobs.c.created_at.desc(), jobs.c.id.desc()).limit(size)
        if after:
            created_at, job_id = after
            tied = (jobs.c.created_at == created_at) & (jobs.c.id < job_id)
            found = found.where((jobs.c.created_at < created_at) | tied)
        return _with_current_objects(tx, [Job(**row) for row in tx.execute(found).mappings()])

    def _all(self) -> sa.Select[*tuple[Any, ...]]:
        found = jobs.select().where(jobs.c.organization_id == self.organization_id, jobs.c.state != State.RECEIVING)
        return found if self.user_id is None else found.where(jobs.c.user_id == self.user_id)


def _with_current_objects(tx: Connection, found: list[Job]) -> list[Job]:
    """A job belongs to a table, whose object may have been renamed since."""
    names = live_objects(tx, {job.table_id for job in found if job.table_id})
    return [
        replace(job, parameters=jsontext.dump(jsontext.load(job.parameters) | {"object": names[job.table_id]}))
        if job.table_id in names
        else job
        for job in found
    ]
