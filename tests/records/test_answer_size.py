import json

import grpc
import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import batches_pb2 as pb
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub
from tests.support.records import column, create_many, define
from tests.support.stack import ok

TEXT = "x" * 50_000
ROWS = [{}] * 100


@pytest.fixture
def call(stack, operator):
    """Calls through a channel with gRPC's default limit of 4 MiB, unless it is given another."""
    define(stack, "page", {"body": {"type": "textarea", "defaultValue": TEXT}})

    def call(method, request, limit=None):
        options = [("grpc.max_receive_message_length", limit)] if limit else []
        metadata = [*operator._credential(), *([("tenon-max-answer-bytes", str(limit))] if limit else [])]
        with grpc.insecure_channel(stack.grpc_address, options) as channel:
            return getattr(BatchServiceStub(channel), method)(request, metadata=metadata)

    return call


def test_a_batch_whose_answer_would_pass_a_default_stubs_limit_answers_with_ids(call, operator):
    made = call("CreateMany", pb.CreateManyRequest(object="page", records=Json(text=json.dumps(ROWS))))
    ids = column(operator, "page", "id", fields=["id"], limit=200)
    assert (made.abridged, made.count, json.loads(made.records.text)) == (True, 100, [{"id": one} for one in ids])

    stale = [pb.BatchRecord(id=one, expected_version="2001-01-01T00:00:00Z") for one in ids[1:]]
    options = pb.BatchOptions(continue_on_error=True)
    report = call(
        "UpdateMany", pb.UpdateManyRequest(object="page", records=[pb.BatchRecord(id=ids[0]), *stale], options=options)
    )
    assert (report.abridged, report.succeeded, report.results[99].errors[0].code) == (True, 1, "CONCURRENT_UPDATE")

    answer = call("RunTransaction", pb.RunTransactionRequest(operations=[pb.Operation(object="page")] * 100))
    assert (answer.abridged, len(json.loads(answer.results.text))) == (True, 100)


def test_a_caller_that_takes_more_gets_whole_records_and_one_that_takes_too_little_writes_nothing(call, operator):
    request = pb.CreateManyRequest(object="page", records=Json(text=json.dumps(ROWS)))
    with pytest.raises(grpc.RpcError) as refusal:
        call("CreateMany", request, limit=1_000)
    assert (refusal.value.code(), ok(operator.get("/data/page"))["total"]) == (grpc.StatusCode.INVALID_ARGUMENT, 0)
    made = call("CreateMany", request, limit=8_000_000)
    assert (made.abridged, json.loads(made.records.text)[99]["body"]) == (False, TEXT)
    assert create_many(operator, "page", ROWS)[99]["body"] == TEXT
