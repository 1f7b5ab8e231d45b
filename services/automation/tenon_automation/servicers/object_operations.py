"""Carries out an endpoint's operation on an object, as its caller, and answers as the data API does."""

from collections.abc import Mapping
from typing import TypeVar

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message

from tenon.api.v1.options_pb2 import rest_field
from tenon.automation.v1.triggers_pb2 import CallEndpointRequest
from tenon.records.v1.queries_pb2 import GetRecordRequest, ListRecordsRequest, RecordAnswer
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2 import CreateRecordRequest, DeleteRecordRequest, UpdateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.endpoints import ObjectParams
from tenon_model.jsontext import Document
from tenon_rpc.call import Call
from tenon_rpc.headers import MAX_ANSWER_BYTES
from tenon_rpc.messages import to_json

M = TypeVar("M", bound=Message)

_NOT_PARAMETERS = "object", "equal", "data", "if_match"


class ObjectOperations:
    """The data API, for endpoints."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._queries, self._records = QueryServiceStub(channel), RecordServiceStub(channel)

    def run(self, params: ObjectParams, request: CallEndpointRequest, body: Document, call: Call) -> Document:
        name, query, room = params.object, request.query, ((MAX_ANSWER_BYTES, str(call.max_answer_bytes)),)
        reading, writing = call.forwarded + room, call.delegated + room
        if params.operation == "find":
            page = self._queries.ListRecords(_with(ListRecordsRequest(object=name), query), metadata=reading)
            total = page.total if page.HasField("total") else None
            return {
                "object": name,
                "records": jsontext.load(page.records.text),
                "total": total,
                "hasMore": page.has_more,
            }
        if params.operation == "create":
            create = _with(CreateRecordRequest(object=name, data=to_json(body)), query)
            return _document(self._records.CreateRecord(create, metadata=writing))
        if not query.get("id"):
            raise TenonError(Reason.VALIDATION_FAILED, "This endpoint needs a record. Name it with `?id=`.")
        if params.operation == "get":
            return _document(self._queries.GetRecord(_with(GetRecordRequest(object=name), query), metadata=reading))
        if params.operation == "update":
            update = _with(UpdateRecordRequest(object=name, data=to_json(body), if_match=request.if_match), query)
            return _document(self._records.UpdateRecord(update, metadata=writing))
        delete = _with(DeleteRecordRequest(object=name, if_match=request.if_match), query)
        deleted = self._records.DeleteRecord(delete, metadata=writing)
        return {"object": name, "id": deleted.id, "success": deleted.success}


def _with(message: M, query: Mapping[str, str]) -> M:
    """Sets the fields that the parameters name on the data API's own route. None can choose another object."""
    fields = {
        key: field
        for field in message.DESCRIPTOR.fields
        if field.name not in _NOT_PARAMETERS
        for key in (field.json_name, *field.GetOptions().Extensions[rest_field].alias)
    }
    given: dict[str, str] = {}
    for key, text in query.items():
        if (field := fields.get(key)) is None and isinstance(message, ListRecordsRequest):
            message.equal[key] = text
        elif field is None or given.setdefault(field.name, text) != text:
            raise TenonError(Reason.INVALID_REQUEST, f"The parameter {quoted(key)} is unknown, or repeats another.")
        else:
            value: object = {"text": text} if field.message_type else text.split(",") if field.is_repeated else text
            if field.type == field.TYPE_BOOL:
                value = {"true": True, "false": False}.get(text, text)
            try:
                json_format.ParseDict({field.name: value}, message)
            except json_format.ParseError:
                raise TenonError(Reason.INVALID_REQUEST, f"{quoted(text)} is no value for {quoted(key)}.") from None
    return message


def _document(answer: RecordAnswer) -> Document:
    return json_format.MessageToDict(answer) | {"record": jsontext.load(answer.record.text)}
