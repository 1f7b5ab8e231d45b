"""RecordService."""

from collections.abc import Callable

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import records_pb2 as pb
from tenon.records.v1.queries_pb2 import RecordAnswer
from tenon_model import jsontext
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_records.access.request_scope import RequestScope
from tenon_records.servicers.dropped import dropped_fields
from tenon_records.sql.statements import Statements
from tenon_records.sql.transactions import Transactions
from tenon_records.write.operations import Action, Operation, enter, make_ready
from tenon_records.write.writer import Writer, Written
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class RecordServicer:
    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions

    def create_record(self, request: pb.CreateRecordRequest, call: Call) -> RecordAnswer:
        written = self._write(call, request.object, "create", "", request.data, "")
        return _answer(request.object, written.record[ID], written)

    def update_record(self, request: pb.UpdateRecordRequest, call: Call) -> RecordAnswer:
        written = self._write(call, request.object, "update", request.id, request.data, request.if_match)
        return _answer(request.object, request.id, written)

    def delete_record(self, request: pb.DeleteRecordRequest, call: Call) -> pb.DeleteRecordResponse:
        self._write(call, request.object, "delete", request.id, Json(), request.expected_version or request.if_match)
        return pb.DeleteRecordResponse(object=request.object, id=request.id, success=True)

    def _write(self, call: Call, name: str, action: Action, record_id: str, data: Json, if_match: str) -> Written:
        def plan(scope: RequestScope) -> Callable[[Statements], Written]:
            operation = Operation(enter(scope, name, action), action, record_id, values_in(data), if_match)
            make_ready(scope, [operation])
            return lambda statements: Writer(scope, statements).apply(operation)

        return self._transactions.write(call.caller, plan)


def _answer(name: str, record_id: str, written: Written) -> RecordAnswer:
    dropped = dropped_fields(name, [written])
    return RecordAnswer(object=name, id=record_id, record=to_json(written.record), dropped_fields=dropped)


def values_in(data: Json) -> Document:
    return jsontext.parse_document(data.text, "A record") if data.text else {}
