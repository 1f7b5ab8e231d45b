"""The nodes that read and write records."""

from collections.abc import Iterable
from typing import Any

import grpc

from tenon.records.v1.batches_pb2 import Operation, RunTransactionRequest
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub
from tenon.records.v1.dropped_pb2 import DroppedFields
from tenon.records.v1.queries_pb2 import QueryRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2 import CreateRecordRequest, DeleteRecordRequest, UpdateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_automation.flows import renames, templates
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.steps import Done, NodeType, Step
from tenon_automation.flows.values import UNBOUND, size_of, too_large
from tenon_automation.record_reads import LARGE_ANSWER
from tenon_model import filter_tokens, jsontext, limits
from tenon_model.background import is_transient
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_rpc.messages import to_json

_CONTESTS = 5
_BY_ID = to_json([{"field": "id", "order": "asc"}])


class RecordNodes:
    """The executors that call the records service."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._queries, self._records = QueryServiceStub(channel), RecordServiceStub(channel)
        self._batches = BatchServiceStub(channel)
        self.types = {
            "get_record": NodeType("Get records", "data", self._get),
            "create_record": NodeType("Create a record", "data", self._create, repeatable=True),
            "update_record": NodeType("Update records", "data", self._update, repeatable=True),
            "delete_record": NodeType("Delete records", "data", self._delete, repeatable=True),
        }

    def _get(self, step: Step) -> Done:
        name, limit, fields = (
            _object(step),
            step.config.get("limit") or 1,
            renames.present_config(step).get("fields") or [],
        )
        if type(limit) is not int or not 0 < limit <= limits.BATCH_SIZE:
            raise FlowError(f"Its `limit` must be a whole number up to {limits.BATCH_SIZE:,}, which is the limit.")
        if not isinstance(fields, list) or not all(isinstance(each, str) for each in fields):
            raise FlowError("Its `fields` must be a list of names.")
        if fields and "id" not in fields:  # logs and notifications follow a record's access by its id
            fields = ["id", *fields]
        records = self._find(step, QueryRecordsRequest(object=name, where=to_json(_filter(step)), fields=fields), limit)
        renames.note_read(step, name, records)
        first = records[0] if records else None
        step.assign(step.config.get("outputVariable"), records if limit > 1 else first)
        outputs = {"records": records} if limit > 1 else {"record": first, "id": first and first.get("id")}
        return Done(outputs, selected=len(records))

    def _create(self, step: Step) -> Done:
        request = CreateRecordRequest(object=_object(step), data=to_json(_values(step)))
        answer = self._records.CreateRecord(request, metadata=_writing(step))
        record = jsontext.load(answer.record.text)
        renames.note_read(step, request.object, [record], repeatable=True)
        step.assign(step.config.get("outputVariable"), record)
        return Done({"id": answer.id, "record": record}, acted=1, warnings=_warnings(answer.dropped_fields))

    def _update(self, step: Step) -> Done:
        name, where, data = _object(step), _filter(step), to_json(_values(step))
        if (record_id := _only_id(where)) is None:
            return self._write_matches(step, where, Operation(object=name, action="update", data=data))
        request = UpdateRecordRequest(object=name, id=record_id, data=data)
        answer = self._records.UpdateRecord(request, metadata=_writing(step))
        record = jsontext.load(answer.record.text)
        renames.note_read(step, name, [record], repeatable=True)
        return Done({"result": record}, acted=1, warnings=_warnings(answer.dropped_fields))

    def _delete(self, step: Step) -> Done:
        name, where = _object(step), _filter(step)
        if (record_id := _only_id(where)) is None:
            return self._write_matches(step, where, Operation(object=name, action="delete"))
        self._records.DeleteRecord(DeleteRecordRequest(object=name, id=record_id), metadata=_writing(step))
        return Done({"result": True}, acted=1)

    def _write_matches(self, step: Step, where: Any, operation: Operation) -> Done:
        """All in one transaction, and only while each is as it was when it matched."""
        names_one = isinstance(where, dict) and _only_id({"id": where.get("id")}) is not None
        if not (names_one or step.config.get("multi") is True):
            raise FlowError(
                "Its `filter` names no single `id`. To write all the records that match, add `multi: true`."
            )
        memo, contests = step.visit.memo, 0
        while True:
            if "matches" not in memo:  # they are stored with the run, so a replay sends the same request
                memo["matches"], step.progress.diverges = self._matches(step, operation.object, where), True
            if not (matches := memo["matches"]):
                return Done({"result": 0}, acted=0)
            if operation.ByteSize() * len(matches) > limits.BODY_BYTES // 2:
                raise FlowError(f"It would write over {limits.BODY_BYTES // 2**21} MB at once, which is the limit.")
            request = RunTransactionRequest(operations=[operation] * len(matches))
            for each, (record_id, version) in zip(request.operations, matches, strict=True):
                each.id, each.expected_version = record_id, version
            try:
                answer = self._batches.RunTransaction(request, metadata=_writing(step))
                return Done({"result": len(matches)}, acted=len(matches), warnings=_warnings(answer.dropped_fields))
            except TenonError as error:
                if error.reason is Reason.REQUEST_ID_REUSED:  # an earlier attempt was stored after all
                    return Done({"result": len(matches)}, acted=len(matches))
                if not is_transient(error):
                    del memo["matches"]
                contests += 1
                if error.reason not in (Reason.CONCURRENT_UPDATE, Reason.RECORD_NOT_FOUND) or contests == _CONTESTS:
                    raise

    def _matches(self, step: Step, name: str, where: Any) -> list[list[str]]:
        layout = step.progress.definitions.layout(name)
        fields = ["id", "updated_at"] if layout and "updated_at" in layout.columns else ["id"]
        query = QueryRecordsRequest(object=name, where=to_json(where), fields=fields, order_by=_BY_ID)
        if len(found := self._find(step, query, limits.BATCH_SIZE + 1)) > limits.BATCH_SIZE:
            raise NodeError(f"Over {limits.BATCH_SIZE:,} records match its filter, which is the limit. Narrow it.")
        return [[record["id"], record.get("updated_at") or ""] for record in found]

    def _find(self, step: Step, query: QueryRecordsRequest, limit: int) -> list[Document]:
        found: list[Document] = []
        query.count, size = False, 0
        while len(found) < limit:
            query.offset, query.limit = len(found), min(limit - len(found), limits.PAGE_SIZE)
            page = self._queries.QueryRecords(query, metadata=step.credential() + LARGE_ANSWER)
            if (size := size + page.ByteSize()) > limits.RUN_BYTES:
                raise too_large()
            found += jsontext.load(page.records.text)
            if not page.has_more:
                break
        return found


def _writing(step: Step) -> tuple[tuple[str, str], ...]:
    return step.credential(step.begin_effect()) + LARGE_ANSWER


def _object(step: Step) -> str:
    """A run is pinned to a version of its flow, which may be older than the object's name."""
    return step.progress.definitions.present_name(step.required("objectName"))


def _values(step: Step) -> Document:
    if not isinstance(values := step.render(renames.present_config(step).get("fields") or {}), dict):
        raise FlowError("Its `fields` must be an object.")
    return values


def _only_id(where: Any) -> str | None:
    if not isinstance(where, dict) or where.keys() != {"id"} or any(filter_tokens.tokens_in(where)):
        return None
    return str(where["id"]) if type(where["id"]) in (str, int) and where["id"] != "" else None


def _filter(step: Step) -> Any:
    """A variable's value is always an operand, never a condition. One without a value must not widen the filter."""

    def value_of(token: str) -> Any:
        if (value := templates.resolve(token, step.variables)) is UNBOUND:
            raise FlowError(f"Its filter's {quoted('{' + token + '}')} has no value, so it would match too much.")
        return value

    def resolved(part: Any) -> Any:
        if isinstance(part, list):
            return [resolved(each) for each in part]
        if isinstance(part, dict):
            return part if filter_tokens.is_literal(part) else {key: resolved(each) for key, each in part.items()}
        if not isinstance(part, str):
            return part
        if whole := templates.TOKEN.fullmatch(part):
            passes = filter_tokens.is_known(part) and step.variables.lookup(whole[1]) is UNBOUND
            return part if passes else _operand(value_of(whole[1]))
        return _operand(templates.fill(part, value_of))

    if not isinstance(where := renames.present_config(step).get("filter") or {}, dict | list):
        raise FlowError("Its `filter` must be an object.")
    size_of(where := resolved(where))
    return where


def _operand(value: Any) -> Any:
    if isinstance(value, dict):
        raise FlowError("A variable in its filter holds an object. Name one of its keys, such as `.id`.")
    if isinstance(value, list):
        return [_operand(each) for each in value]
    return {filter_tokens.LITERAL: value} if any(filter_tokens.tokens_in(value)) else value


def _warnings(dropped: Iterable[DroppedFields]) -> list[str]:
    return [f"Not written ({each.reason}): {', '.join(each.fields)}" for each in dropped]
