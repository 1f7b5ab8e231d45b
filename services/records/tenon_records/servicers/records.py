"""RecordService."""

from collections.abc import Callable
from functools import partial

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import records_pb2 as pb
from tenon.records.v1.queries_pb2 import RecordAnswer
from tenon_model import jsontext
from tenon_model.admission.interpreter import yielding
from tenon_model.jsontext import Document
from tenon_model.objects.platform import COMMENT
from tenon_records.access.request_scope import RequestScope
from tenon_records.servicers.answer_size import record_answer
from tenon_records.servicers.writing import M, WriteCalls
from tenon_records.write.batches import single
from tenon_records.write.operations import Action, Operation, enter
from tenon_records.write.outcomes import Written
from tenon_rpc.call import Call


class RecordServicer:
    """The handlers that write one record."""

    def __init__(self, writes: WriteCalls) -> None:
        self._writes = writes

    def create_record(self, request: pb.CreateRecordRequest, call: Call) -> RecordAnswer:
        answer = partial(record_answer, call)
        return self._write(call, request.object, "create", "", request.data, "", answer)

    def update_record(self, request: pb.UpdateRecordRequest, call: Call) -> RecordAnswer:
        answer = partial(record_answer, call)
        return self._write(call, request.object, "update", request.id, request.data, request.if_match, answer)

    def delete_record(self, request: pb.DeleteRecordRequest, call: Call) -> pb.DeleteRecordResponse:
        answer = pb.DeleteRecordResponse(object=request.object, id=request.id, success=True)
        version = request.expected_version or request.if_match
        return self._write(call, request.object, "delete", request.id, Json(), version, lambda _: answer)

    def _write(
        self,
        call: Call,
        name: str,
        action: Action,
        record_id: str,
        data: Json,
        if_match: str,
        answer: Callable[[list[Written]], M],
    ) -> M:
        def operations(scope: RequestScope) -> list[Operation]:
            if name == COMMENT and action == "create" and isinstance(thread := values_in(data).get("thread_id"), str):
                scope.narrow(name, thread.partition(":")[0])
            return [Operation(enter(scope, name, action), action, record_id, values_in(data), if_match)]

        return self._writes.run(call, operations, single, answer)


def values_in(data: Json) -> Document:
    return jsontext.parse_document(text, "A record") if (text := yielding(data.text)) else {}
