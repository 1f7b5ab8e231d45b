"""Imports of CSV, xlsx and JSON."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import grpc

from tenon.records.v1 import imports_pb2 as pb
from tenon.records.v1.imports_pb2_grpc import ImportServiceStub
from tenon_client.answers import Answer, read, read_all
from tenon_client.documents import to_json
from tenon_client.transfers import file_chunks, upload
from tenon_model.jsontext import Document
from tenon_rpc import uploads

_ENUM_PREFIXES = {"format": "IMPORT_FORMAT_", "write_mode": "IMPORT_WRITE_MODE_", "date_order": "DATE_ORDER_"}


class ImportOptions(TypedDict, total=False):
    """The options of an import. What is not given of a file's form is found from the file."""

    write_mode: Literal["insert", "update", "upsert"]
    match_fields: Sequence[str]
    skip_blank_match_key: bool
    dry_run: bool
    run_automations: bool
    treat_as_historical: bool
    mapping: Mapping[str, str | None] | Sequence[Document]
    mapping_name: str
    format: Literal["csv", "xlsx", "json"]
    sheet: str
    encoding: str
    delimiter: str
    header_row: int
    decimal_separator: Literal[".", ","]
    date_order: Literal["dmy", "mdy", "ymd"]
    timezone: str
    null_values: Sequence[str]
    trim_whitespace: bool


class IgnoredColumn(Answer, frozen=True):
    """A column whose cells are not imported."""

    column: str
    reason: Literal["no_field", "read_only"]


class ImportJob(Answer, frozen=True):
    """An import, and how far it had come when this was read."""

    job_id: str
    object: str
    status: Literal["pending", "running", "succeeded", "failed", "cancelled"]
    dry_run: bool
    write_mode: str
    total: int
    processed: int
    created: int
    updated: int
    skipped: int
    errors: int
    undoable: bool
    ignored_columns: list[IgnoredColumn]
    encoding: str
    sheet: str
    error: str
    created_at: datetime
    completed_at: datetime | None


class RowResult(Answer, frozen=True):
    """What became of one row."""

    row: int
    action: Literal["created", "updated", "skipped", "failed"]
    id: str
    field: str
    code: str
    error: str


class UndoResult(Answer, frozen=True):
    """The counts of the records that undoing an import deleted, restored and had to leave."""

    deleted: int
    restored: int
    failed: int


class Imports:
    """Starts imports, and follows them. `Jobs` lists and cancels them."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = ImportServiceStub(channel)

    def run(
        self, object_name: str, source: str | Path | bytes | Iterable[Document], **options: Unpack[ImportOptions]
    ) -> ImportJob:
        """`start`, and then `wait`."""
        return self.wait(self.start(object_name, source, **options).job_id)

    def start(
        self,
        object_name: str,
        source: str | Path | bytes | Iterable[Document],
        *,
        on_sent: Callable[[int], object] = lambda _size: None,
        **options: Unpack[ImportOptions],
    ) -> ImportJob:
        """Uploads a file, its bytes, or records as they are produced. If `source` raises, nothing is imported."""

        def counted() -> Iterator[bytes]:
            size = 0
            for chunk in _chunks(source):
                yield chunk
                on_sent(size := size + len(chunk))

        first = pb.UploadImportRequest(object=object_name, options=_options(options))
        return read(ImportJob, upload(self._stub.UploadImport, first, counted()))

    def get(self, job_id: str) -> ImportJob:
        return read(ImportJob, self._stub.GetImportJob(pb.GetImportJobRequest(job_id=job_id)))

    def wait(self, job_id: str, on_progress: Callable[[ImportJob], object] = lambda _job: None) -> ImportJob:
        """Returns the job once it has finished, in whichever state."""
        pause = 0.05
        while (job := self.get(job_id)).completed_at is None:
            on_progress(job)
            time.sleep(pause)
            pause = min(1.5 * pause, 0.5)
        return job

    def results(self, job_id: str) -> list[RowResult]:
        """Failures first. A job of more than 5,000 rows keeps only those."""
        answer = self._stub.GetImportResults(pb.GetImportResultsRequest(job_id=job_id))
        return read_all(RowResult, answer.results)

    def failures(self, job_id: str) -> list[RowResult]:
        return [each for each in self.results(job_id) if each.action == "failed"]

    def failed_rows(self, job_id: str) -> Iterator[bytes]:
        """The chunks of a file to mend and import again. Raises, rather than ends, if the download breaks off."""
        for message in self._stub.DownloadImportFailures(pb.DownloadImportFailuresRequest(job_id=job_id)):
            yield message.chunk

    def undo(self, job_id: str) -> UndoResult:
        return read(UndoResult, self._stub.UndoImportJob(pb.UndoImportJobRequest(job_id=job_id)))


def _options(given: Mapping[str, Any]) -> pb.ImportOptions:
    values = dict(given) | {key: prefix + given[key].upper() for key, prefix in _ENUM_PREFIXES.items() if key in given}
    if "mapping" in given:
        values["mapping"] = to_json(given["mapping"])
    return pb.ImportOptions(**values)


def _chunks(source: str | Path | bytes | Iterable[Document]) -> Iterator[bytes]:
    if isinstance(source, bytes):
        yield source
    elif isinstance(source, str | Path):
        yield from file_chunks(source)
    else:
        pending, sent_at = bytearray(b"["), time.monotonic()
        for place, record in enumerate(source):
            pending += f"{',' if place else ''}{to_json(record).text}".encode()
            if len(pending) >= uploads.CHUNK_BYTES or time.monotonic() - sent_at > 1:  # a long pause ends an upload
                yield bytes(pending)
                pending, sent_at = bytearray(), time.monotonic()
        yield bytes(pending + b"]")
