"""ExportService."""

from collections.abc import Iterator
from contextlib import closing

from tenon.records.v1 import exports_pb2 as pb
from tenon_model import clock, limits, time_zones
from tenon_model.admission.pools import Pool
from tenon_model.errors import Reason
from tenon_records.access.transactions import Transactions
from tenon_records.query import parameters
from tenon_records.query.parameters import Projection, RecordQuery, json_part, text_or_json
from tenon_records.transfer.export_formats import CsvWriter, FileWriter, JsonWriter
from tenon_records.transfer.exports import Export
from tenon_records.transfer.xlsx_writer import XlsxWriter
from tenon_rpc.call import Call
from tenon_rpc.uploads import CHUNK_BYTES

_WRITERS: dict[int, type[FileWriter]] = {pb.EXPORT_FORMAT_XLSX: XlsxWriter, pb.EXPORT_FORMAT_JSON: JsonWriter}
_ALL = 2**62


class ExportServicer:
    """The handlers of ExportService."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._open = Pool("open exports", limits.OPEN_EXPORTS, reserved=limits.OPEN_EXPORTS // 8, queue=0)
        self._running = Pool("running exports", 4, reserved=1)
        """Held while a piece is read and written, and never while its client is waited for."""

    def export_records(self, request: pb.ExportRecordsRequest, call: Call) -> Iterator[pb.ExportRecordsResponse]:
        kind = _WRITERS.get(request.format, CsvWriter)
        labelled = not request.raw and kind is not JsonWriter
        export = Export(self._transactions, request.object, _query(request), labelled=labelled)
        with self._open.take(), closing(export):
            with self._running.take():
                export.begin(call.caller)
                writer = kind(export.title, export.columns, header=request.header or not request.HasField("header"))
            with closing(writer):
                message = _first(request.object, writer, export.total, call)
                while not export.is_done:
                    with self._running.take():
                        data = writer.write(export.next_piece(call.caller))
                        data += writer.end() if export.is_done else b""
                    for start in range(0, len(data) or 1, CHUNK_BYTES):
                        message.chunk, message.records = data[start : start + CHUNK_BYTES], export.records
                        yield message
                        message = pb.ExportRecordsResponse()


def _first(name: str, writer: FileWriter, total: int, call: Call) -> pb.ExportRecordsResponse:
    now = time_zones.local(clock.now(), time_zones.zone(call.caller.timezone))
    return pb.ExportRecordsResponse(
        content_type=writer.content_type,
        total=total,
        content_disposition=f'attachment; filename="{name}-{now:%Y%m%d-%H%M%S}.{writer.suffix}"',
        format=writer.suffix,
    )


def _query(request: pb.ExportRecordsRequest) -> RecordQuery:
    where = json_part(request.filter.text, "filter", Reason.INVALID_FILTER)
    sort = text_or_json(request.sort, "sort", Reason.INVALID_SORT)
    if request.limit < 0:
        parameters.malformed("`limit` must not be negative. Leave it out to export every record.")
    return RecordQuery(
        [] if where is None else [where],
        parameters.search(request.search, request.search_fields),
        Projection(parameters.names(list(request.fields), "`fields`")),
        parameters.order(sort.replace(":", " ") if isinstance(sort, str) else sort),  # the console sends `name:desc`
        request.limit if request.HasField("limit") else _ALL,
        0,
        count=True,
        zone=parameters.zone(request.timezone),
    )
