"""ImportService."""

from collections.abc import Iterator

from tenon.records.v1 import imports_pb2 as pb
from tenon.records.v1.jobs_pb2 import Job
from tenon_records.servicers.jobs import to_job, visible_jobs
from tenon_records.transfer import json_lines
from tenon_records.transfer.imports import Imports
from tenon_rpc.call import Call
from tenon_rpc.uploads import CHUNK_BYTES, Upload
from tenon_store.jobs.worker import JobWorker


class ImportServicer:
    """The handlers of ImportService."""

    def __init__(self, imports: Imports, worker: JobWorker) -> None:
        self._imports, self._worker = imports, worker

    def import_records(self, upload: Upload[pb.ImportRecordsRequest], call: Call) -> Job:
        request = upload.request
        runs_automations = request.run_automations or not request.HasField("run_automations")
        job = self._imports.receive(call.caller, request.object, upload.chunks(), run_automations=runs_automations)
        self._worker.wake()
        return to_job(job)

    def download_import_failures(
        self, request: pb.DownloadImportFailuresRequest, call: Call
    ) -> Iterator[pb.DownloadImportFailuresResponse]:
        size, chunks = self._imports.failures(call.caller, visible_jobs(call), request.id)
        yield pb.DownloadImportFailuresResponse(content_type=json_lines.CONTENT_TYPE, size=size)
        for chunk in chunks:
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield pb.DownloadImportFailuresResponse(chunk=chunk[start : start + CHUNK_BYTES])
