"""JobService."""

import re

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, RUNG_TENANT_ADMIN
from tenon.records.v1 import jobs_pb2 as pb
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.pages import check_page
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.job import Job
from tenon_store.jobs.listing import VisibleJobs

_PAGE_SIZE = 50
_PAGE_TOKEN = re.compile("([0-9a-f]{32})([0-9a-f]{1,12})")


class JobServicer:
    """The handlers of JobService."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get_job(self, request: pb.GetJobRequest, call: Call) -> pb.Job:
        with self._database.read() as tx:
            return to_job(visible_jobs(call).get(tx, request.id))

    def list_jobs(self, request: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        check_page(size := request.page_size or _PAGE_SIZE)
        token = _PAGE_TOKEN.fullmatch(request.page_token)
        if request.page_token and not token:
            raise TenonError(Reason.INVALID_REQUEST, "`pageToken` must be the `nextPageToken` of a list of jobs.")
        with self._database.read() as tx:
            found = visible_jobs(call).page(tx, size + 1, (int(token[2], 16), token[1]) if token else None)
        answer = pb.ListJobsResponse(jobs=map(to_job, found[:size]))
        if len(found) > size:
            answer.next_page_token = f"{found[size - 1].id}{found[size - 1].created_at:x}"
        return answer

    def cancel_job(self, request: pb.CancelJobRequest, call: Call) -> pb.Job:
        with self._database.write() as tx:
            queue.cancel(tx, visible_jobs(call).get(tx, request.id))
            job = visible_jobs(call).get(tx, request.id)
            tx.commit()
        return to_job(job)


def visible_jobs(call: Call) -> VisibleJobs:
    administers = call.caller.rung in (RUNG_TENANT_ADMIN, RUNG_PLATFORM_ADMIN)
    return VisibleJobs(call.caller.tenant_id, None if administers else call.caller.user_id)


def to_job(job: Job) -> pb.Job:
    return pb.Job(
        id=job.id,
        kind=pb.JobKind.Value(f"JOB_KIND_{job.kind.upper()}"),
        state=pb.JobState.Value(f"JOB_STATE_{job.state.upper()}"),
        object=jsontext.load(job.parameters).get("object"),
        started_by=job.user_id,
        total=job.total,
        succeeded=job.succeeded,
        failed=job.failed,
        created_at=to_timestamp(job.created_at),
        finished_at=to_timestamp(job.finished_at) if job.finished_at else None,
        error=pb.JobError(code=job.error_code, message=job.error_message) if job.error_code else None,
    )
