"""Records as CSV, xlsx or JSON files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

import grpc

from tenon.records.v1 import exports_pb2 as pb
from tenon.records.v1.exports_pb2_grpc import ExportServiceStub
from tenon_client.documents import to_json, to_names
from tenon_client.errors import Reason, error_for
from tenon_client.transfers import replacing
from tenon_model.errors import quoted

_FORMATS = {"csv": pb.EXPORT_FORMAT_CSV, "xlsx": pb.EXPORT_FORMAT_XLSX, "json": pb.EXPORT_FORMAT_JSON}


class ExportOptions(TypedDict, total=False):
    """What to export, as in `records.query`, and how."""

    where: Any
    search: str
    fields: str | Sequence[str]
    sort: str | Sequence[str]
    timezone: str
    limit: int | None
    header: bool
    raw: bool
    """Names, options' values and ids in place of labels."""
    on_progress: Callable[[int, int], object]
    """Is told how many records have come, and how many there were at the start."""


class Exports:
    """The exports of records."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._exports = ExportServiceStub(channel)

    def chunks(self, object_name: str, file_format: str = "csv", **options: Unpack[ExportOptions]) -> Iterator[bytes]:
        """The file's bytes. Raises, rather than ends, if the export breaks off."""
        return (message.chunk for message in self._messages(object_name, file_format, options) if message.chunk)

    def save(self, object_name: str, path: str | Path, file_format: str = "", **options: Unpack[ExportOptions]) -> int:
        """Returns the number of records. `path` gives the format, and is written only once all has arrived."""
        path, records = Path(path), 0
        with replacing(path) as unfinished, unfinished.open("wb") as output:
            for message in self._messages(object_name, file_format or path.suffix[1:], options):
                output.write(message.chunk)
                records = message.records
        return records

    def _messages(self, name: str, file_format: str, options: ExportOptions) -> Iterator[pb.ExportRecordsResponse]:
        if unknown := options.keys() - ExportOptions.__optional_keys__:
            raise TypeError(f"An export takes no {min(unknown)!r}.")
        if file_format.lower() not in _FORMATS:
            raise error_for(Reason.INVALID_REQUEST, f"{quoted(file_format)} is no format. Use csv, xlsx or json.")
        fields, sort, total = options.get("fields", ()), options.get("sort", ""), 0
        request = pb.ExportRecordsRequest(
            object=name,
            format=_FORMATS[file_format.lower()],
            filter=None if options.get("where") is None else to_json(options["where"]),
            search=options.get("search", ""),
            fields=to_names(fields),
            sort=sort if isinstance(sort, str) else ",".join(sort),
            timezone=options.get("timezone", ""),
            limit=options.get("limit"),
            header=options.get("header"),
            raw=options.get("raw", False),
        )
        for message in self._exports.ExportRecords(request):
            total = max(total, message.total, message.records)
            if report := options.get("on_progress"):
                report(message.records, total)
            yield message
