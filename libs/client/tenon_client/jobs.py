"""Jobs: work that outlasts a call."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Literal

import grpc

from tenon.records.v1 import jobs_pb2
from tenon.records.v1.jobs_pb2_grpc import JobServiceStub
from tenon_client.answers import Answer, pages, read, read_all


class JobError(Answer, frozen=True):
    """Why a job stopped early."""

    code: str
    message: str


class Job(Answer, frozen=True):
    """Work that outlasts a call, and how far it had come when this was read."""

    id: str
    kind: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    object: str
    started_by: str
    total: int
    succeeded: int
    failed: int
    created_at: datetime
    finished_at: datetime | None
    error: JobError | None


class Jobs:
    """The jobs that the caller started or, for an admin, all of the organization's."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._jobs = JobServiceStub(channel)

    def get(self, job_id: str) -> Job:
        return read(Job, self._jobs.GetJob(jobs_pb2.GetJobRequest(id=job_id)))

    def all(self) -> Iterator[Job]:
        """The newest first."""
        request = jobs_pb2.ListJobsRequest()
        for page in pages(self._jobs.ListJobs, request):
            yield from read_all(Job, page.jobs)

    def cancel(self, job_id: str) -> Job:
        return read(Job, self._jobs.CancelJob(jobs_pb2.CancelJobRequest(id=job_id)))

    def wait(self, job_id: str, on_progress: Callable[[Job], object] = lambda _job: None) -> Job:
        """Returns the job once it has finished, in whichever state."""
        pause = 0.05
        while (job := self.get(job_id)).finished_at is None:
            on_progress(job)
            time.sleep(pause)
            pause = min(1.5 * pause, 1.0)
        return job
