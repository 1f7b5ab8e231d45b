"""Jobs, and the imports that start them."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

import grpc
import msgspec

from tenon.records.v1 import imports_pb2, jobs_pb2
from tenon.records.v1.imports_pb2_grpc import ImportServiceStub
from tenon.records.v1.jobs_pb2_grpc import JobServiceStub
from tenon_client.answers import Answer, plain
from tenon_client.documents import to_json
from tenon_model.jsontext import Document
from tenon_rpc import uploads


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


class ImportFailure(Answer, frozen=True):
    """A line of an import that was refused."""

    line: int
    code: str
    message: str
    details: dict[str, Any]
    record: dict[str, Any] | None
    """As it was sent, less its passwords and secrets. None if the line is no JSON object."""


class Jobs:
    """The jobs that the caller started or, for an admin, all of the organization's."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._jobs, self._imports = JobServiceStub(channel), ImportServiceStub(channel)

    def start_import(
        self, object_name: str, source: str | Path | Iterable[Document], *, run_automations: bool = True
    ) -> Job:
        """Uploads a JSON Lines file, or records as they are produced. If `source` raises, nothing is imported."""
        errors: list[Exception] = []
        chunks = _file_chunks(Path(source)) if isinstance(source, str | Path) else _record_chunks(source)
        first = imports_pb2.ImportRecordsRequest(object=object_name, run_automations=run_automations)
        messages = uploads.messages_of(first, chunks, errors.append)
        try:
            return _job(self._imports.ImportRecords(messages))
        finally:
            if errors:
                raise errors[0] from None

    def get(self, job_id: str) -> Job:
        return _job(self._jobs.GetJob(jobs_pb2.GetJobRequest(id=job_id)))

    def all(self) -> Iterator[Job]:
        """The newest first."""
        request = jobs_pb2.ListJobsRequest()
        while True:
            page = self._jobs.ListJobs(request)
            yield from map(_job, page.jobs)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, job_id: str) -> Job:
        return _job(self._jobs.CancelJob(jobs_pb2.CancelJobRequest(id=job_id)))

    def wait(self, job_id: str, on_progress: Callable[[Job], object] = lambda _job: None) -> Job:
        """Returns the job once it has finished, in whichever state."""
        pause = 0.05
        while (job := self.get(job_id)).finished_at is None:
            on_progress(job)
            time.sleep(pause)
            pause = min(1.5 * pause, 1.0)
        return job

    def failures(self, job_id: str) -> Iterator[ImportFailure]:
        """In the order of their lines. Raises, rather than ends, if the download breaks off."""
        rest = b""
        for message in self._imports.DownloadImportFailures(imports_pb2.DownloadImportFailuresRequest(id=job_id)):
            *lines, rest = (rest + message.chunk).split(b"\n")
            yield from (msgspec.json.decode(line, type=ImportFailure) for line in lines)


def _job(message: jobs_pb2.Job) -> Job:
    kind = jobs_pb2.JobKind.Name(message.kind).removeprefix("JOB_KIND_").lower()
    state = jobs_pb2.JobState.Name(message.state).removeprefix("JOB_STATE_").lower()
    return msgspec.convert(plain(message) | {"kind": kind, "state": state}, Job)


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read1, uploads.CHUNK_BYTES), b"")


def _record_chunks(records: Iterable[Document]) -> Iterator[bytes]:
    pending, sent_at = bytearray(), time.monotonic()
    for record in records:
        pending += f"{to_json(record).text}\n".encode()
        if len(pending) >= uploads.CHUNK_BYTES or time.monotonic() - sent_at > 1:  # a long pause ends an upload
            yield bytes(pending)
            pending, sent_at = bytearray(), time.monotonic()
    yield bytes(pending)
