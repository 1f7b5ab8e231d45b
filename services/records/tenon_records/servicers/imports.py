"""ImportService."""

import base64
from collections.abc import Iterator
from typing import Any

from tenon.records.v1 import imports_pb2 as pb
from tenon_model import jsontext, limits, time_zones
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.pages import check_page
from tenon_model.structs import replace
from tenon_records.servicers.jobs import visible_jobs
from tenon_records.transfer.formats.numbers import MARKS
from tenon_records.transfer.formats.tables import refuse
from tenon_records.transfer.imports import reports
from tenon_records.transfer.imports.options import Options, Outcome
from tenon_records.transfer.imports.progress import KIND, Progress
from tenon_records.transfer.imports.results import ImportResults, why_not_undoable
from tenon_records.transfer.imports.starting import Imports
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_rpc.uploads import CHUNK_BYTES, Upload
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.job import Job, State
from tenon_store.jobs.worker import JobWorker

_PAGE_SIZE = 50


class ImportServicer:
    """The handlers of ImportService."""

    def __init__(self, database: Database, imports: Imports, results: ImportResults, worker: JobWorker) -> None:
        self._database, self._imports, self._results, self._worker = database, imports, results, worker

    def import_records(self, request: pb.ImportRecordsRequest, call: Call) -> pb.ImportRecordsResponse:
        progress, outcomes = self._imports.run(call.caller, request.object, *_inline(request.data, request.options))
        ok = progress.created + progress.updated + progress.skipped
        return pb.ImportRecordsResponse(
            **_summary(progress), total=len(outcomes), ok=ok, errors=len(outcomes) - ok, results=map(_result, outcomes)
        )

    def create_import_job(self, request: pb.CreateImportJobRequest, call: Call) -> pb.ImportJob:
        data, options = _inline(request.data, request.options)
        return self._started(self._imports.start(call.caller, request.object, [data], options))

    def upload_import(self, upload: Upload[pb.UploadImportRequest], call: Call) -> pb.ImportJob:
        request = upload.request
        options = _options(request.options)
        return self._started(self._imports.start(call.caller, request.object, upload.chunks(), options))

    def get_import_job(self, request: pb.GetImportJobRequest, call: Call) -> pb.ImportJob:
        return _job(self._find(call, request.job_id))

    def list_import_jobs(self, request: pb.ListImportJobsRequest, call: Call) -> pb.ListImportJobsResponse:
        check_page(size := request.limit or _PAGE_SIZE)
        with self._database.read() as tx:
            found = visible_jobs(call).page(tx, limits.FINISHED_JOBS + limits.UNFINISHED_JOBS, None)
        jobs = (_job(job) for job in found if job.kind == KIND)
        wanted = [job for job in jobs if request.object in ("", job.object) and request.status in (0, job.status)]
        return pb.ListImportJobsResponse(jobs=wanted[max(request.offset, 0) :][:size])

    def get_import_results(self, request: pb.GetImportResultsRequest, call: Call) -> pb.GetImportResultsResponse:
        job = self._find(call, request.job_id)
        outcomes = sorted(
            self._results.outcomes(call.caller, job), key=lambda each: (each.action != "failed", each.row)
        )
        return pb.GetImportResultsResponse(
            job=_job(job), results=map(_result, outcomes), results_truncated=len(outcomes) < job.succeeded + job.failed
        )

    def cancel_import_job(self, request: pb.CancelImportJobRequest, call: Call) -> pb.CancelImportJobResponse:
        job = self._find(call, request.job_id)
        with self._database.write() as tx:
            queue.cancel(tx, job)
            tx.commit()
        return pb.CancelImportJobResponse(success=True)

    def undo_import_job(self, request: pb.UndoImportJobRequest, call: Call) -> pb.UndoImportJobResponse:
        job = self._find(call, request.job_id)
        with self._database.read() as tx:
            stored = visible_jobs(call).as_stored(tx, job.id)
        done = self._results.undo(call.caller, stored)
        return pb.UndoImportJobResponse(
            success=not done["failed"],
            job_id=job.id,
            object=Progress.of(job).object,
            deleted=done["delete"],
            restored=done["update"],
            failed=done["failed"],
        )

    def download_import_failures(
        self, request: pb.DownloadImportFailuresRequest, call: Call
    ) -> Iterator[pb.DownloadImportFailuresResponse]:
        job = self._find(call, request.job_id)
        size, chunks = self._results.failed_rows(call.caller, job)
        yield pb.DownloadImportFailuresResponse(content_type=reports.content_type(Progress.of(job).format), size=size)
        for chunk in chunks:
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield pb.DownloadImportFailuresResponse(chunk=chunk[start : start + CHUNK_BYTES])

    def _started(self, job: Job) -> pb.ImportJob:
        self._worker.wake()
        return _job(job)

    def _find(self, call: Call, job_id: str) -> Job:
        with self._database.read() as tx:
            job = visible_jobs(call).get(tx, job_id)
        if job.kind != KIND:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The job {quoted(job_id)} is no import.")
        return job


def _inline(data: pb.InlineData, given: pb.ImportOptions) -> tuple[bytes, Options]:
    options = _options(given)
    held = {"csv": data.csv, "json": data.rows.text, "xlsx": data.xlsx_base64}
    formats = [name for name, text in held.items() if text]
    if len(formats) != 1 or options.format not in ("", formats[0]):
        refuse("Give one of `csv`, `rows` and `xlsxBase64`: that which `format` names, if it is set.")
    if formats == ["xlsx"]:
        try:
            return base64.b64decode(data.xlsx_base64.rpartition(",")[2]), replace(options, format="xlsx")
        except ValueError:
            refuse("`xlsxBase64` is not base64.")
    if formats == ["json"] and not data.rows.text.lstrip().startswith("["):
        refuse("`rows` must be a list of objects.")
    kind = "csv" if data.csv else "rows"
    return held[formats[0]].encode(), replace(options, format=kind, encoding="utf-8")


def _options(given: pb.ImportOptions) -> Options:
    delimiter = "\t" if given.delimiter in ("tab", "\\t") else given.delimiter
    if len(delimiter) > 1 or delimiter in ('"', "\r", "\n"):
        refuse("`delimiter` must be one character, or `tab`.", option="delimiter")
    if given.decimal_separator not in ("", *MARKS):
        refuse("`decimalSeparator` must be a point or a comma.", option="decimalSeparator")
    if given.header_row < 0:
        refuse("`headerRow` counts from 1.", option="headerRow")
    return Options(
        format=_word(pb.ImportFormat, given.format),
        sheet=given.sheet,
        encoding=given.encoding,
        delimiter=delimiter,
        header_row=given.header_row,
        decimal_separator=given.decimal_separator,
        date_order=_word(pb.DateOrder, given.date_order),
        timezone=time_zones.checked_name(given.timezone, Reason.INVALID_REQUEST) if given.timezone else "",
        mapping=jsontext.parse(given.mapping.text, "`mapping`") if given.mapping.text else None,
        mapping_name=given.mapping_name,
        write_mode=_word(pb.ImportWriteMode, given.write_mode),
        match_fields=tuple(given.match_fields),
        skip_blank_match_key=given.skip_blank_match_key,
        null_values=tuple(given.null_values),
        trim_whitespace=given.trim_whitespace if given.HasField("trim_whitespace") else None,
        dry_run=given.dry_run,
        run_automations=given.run_automations or not given.HasField("run_automations"),
        historical=given.treat_as_historical,
    )


def _word(enum: Any, number: int) -> str:
    if number not in enum.values():
        refuse(f"There is no {enum.DESCRIPTOR.name} {number}.")
    return str(enum.Name(number)).rpartition("_")[2].lower() if number else ""


def _summary(progress: Progress) -> dict[str, Any]:
    return {
        "object": progress.object,
        "dry_run": progress.dry_run,
        "write_mode": f"IMPORT_WRITE_MODE_{progress.write_mode.upper()}",
        "created": progress.created,
        "updated": progress.updated,
        "skipped": progress.skipped,
        "ignored_columns": [
            pb.IgnoredColumn(column=each.column, reason=pb.IgnoreReason.Value(f"IGNORE_REASON_{each.reason.upper()}"))
            for each in progress.ignored
        ],
        "sheet": progress.sheet,
    }


def _job(job: Job) -> pb.ImportJob:
    progress, processed = Progress.of(job), job.succeeded + job.failed
    return pb.ImportJob(
        **_summary(progress),
        job_id=job.id,
        status=pb.ImportStatus.Value(f"IMPORT_STATUS_{'PENDING' if job.state == State.QUEUED else job.state.upper()}"),
        encoding=progress.encoding,
        total=job.total,
        processed=processed,
        errors=job.failed,
        percent_complete=100 * processed // job.total if job.total else 100,
        undoable=not why_not_undoable(job, progress),
        error=job.error_message,
        created_at=to_timestamp(job.created_at),
        started_at=to_timestamp(progress.started_at) if progress.started_at else None,
        completed_at=to_timestamp(job.finished_at) if job.finished_at else None,
        reverted_at=to_timestamp(progress.reverted_at) if progress.reverted_at else None,
    )


def _result(outcome: Outcome) -> pb.ImportRowResult:
    return pb.ImportRowResult(
        row=outcome.row,
        ok=outcome.action != "failed",
        action=pb.ImportAction.Value(f"IMPORT_ACTION_{outcome.action.upper()}"),
        id=outcome.id,
        field=outcome.field,
        code=outcome.code,
        error=outcome.error,
    )
