import json

import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import batches_pb2 as pb
from tenon.records.v1.batches_pb2_grpc import BatchServiceStub
from tests.support.items import add_row, lookup
from tests.support.records import column, create_many, define, holder
from tests.support.stack import ok, refused


@pytest.fixture(autouse=True)
def _notes(stack):
    fields = {"name": {"type": "text", "unique": True}, "number": "autonumber", "size": "number", "extra": "json"}
    define(stack, "note", fields | {"next": lookup("note")})


def outcomes(report):
    assert [result["index"] for result in report["results"]] == list(range(report["total"]))
    assert report["succeeded"] == sum(result["success"] for result in report["results"])
    assert report["failed"] == report["total"] - report["succeeded"]
    assert report["success"] == (not report["failed"])
    return [result["success"] or result["errors"][0]["code"] for result in report["results"]]


def test_create_many_writes_all_or_nothing_and_names_the_bad_row(operator):
    error = refused(operator.post("/data/note/createMany", [{"name": "a"}, {"size": "x"}]), 400, "VALIDATION_FAILED")
    assert (error["index"], error["fields"][0]["field"]) == (1, "size")
    assert refused(operator.post("/data/note/createMany", [{"name": "a"}] * 2), 409, "UNIQUE_VIOLATION")["index"] == 1
    made = ok(operator.post("/data/note/createMany", [{"name": "a"}, {"name": "b", "next": {"$ref": 0}}]), 201)
    assert (made["count"], made["records"][1]["next"]) == (2, made["records"][0]["id"])
    assert column(operator, "note", "number") == ["0001", "0002"]


@pytest.mark.parametrize(
    ("options", "expected", "stored"),
    [
        (None, [True, "UNIQUE_VIOLATION", "NOT_ATTEMPTED"], ["a"]),
        ({"continueOnError": True}, [True, "UNIQUE_VIOLATION", True], ["a", "b"]),
        ({"atomic": True, "continueOnError": True}, ["ROLLED_BACK", "UNIQUE_VIOLATION", "NOT_ATTEMPTED"], []),
    ],
)
def test_a_batch_reports_every_row(operator, options, expected, stored):
    records = [{"data": {"name": name}} for name in "aab"]
    report = ok(operator.post("/data/note/batch", {"operation": "create", "records": records, "options": options}))
    assert outcomes(report) == expected
    assert report["results"][1]["errors"][0]["field"] == "name"
    assert [result["data"]["name"] for result in report["results"] if result["success"]] == stored
    assert column(operator, "note") == stored
    assert column(operator, "note", "number") == ["0001", "0002"][: len(stored)]


def test_many_records_are_updated_upserted_and_deleted(operator):
    a, b = (record["id"] for record in create_many(operator, "note", [{"name": "a"}, {"name": "b"}]))
    records = [{"id": a, "data": {"size": 1}}, {"id": "new", "data": {"size": 2}}]
    assert outcomes(ok(operator.post("/data/note/updateMany", {"records": records}))) == [True, "RECORD_NOT_FOUND"]
    upsert = {"operation": "upsert", "records": records, "options": {"returnRecords": False}}
    assert ok(operator.post("/data/note/batch", upsert))["results"][1] == {"id": "new", "success": True, "index": 1}
    assert column(operator, "note", "size") == [1, None, 2]
    assert outcomes(ok(operator.post("/data/note/deleteMany", {"ids": [a, b, b]}))) == [True, True, "RECORD_NOT_FOUND"]
    assert column(operator, "note", "id") == ["new"]


def test_a_batch_across_objects_is_one_transaction_in_which_later_records_name_earlier_ones(stack, operator):
    define(stack, "pin", {"notes": lookup("note", multiple=True)})
    old = add_row(operator, "note", name="old")["id"]
    operations = [
        {"object": "note", "data": {"name": "new", "extra": {"$ref": "#/kept"}}},
        {"object": "pin", "action": "create", "data": {"notes": [{"$ref": 0}, old]}},
        {"object": "note", "action": "delete", "id": old},
    ]
    for bad in {"$ref": 3}, {"$ref": True}:
        failing = [*operations, {"object": "pin", "data": {"notes": bad}}]
        assert refused(operator.post("/batch", {"operations": failing}), 400, "INVALID_REQUEST")["index"] == 3
    user = holder(stack, {"note": {"allowCreate": True}})
    assert refused(user.post("/batch", {"operations": operations}), 403, "PERMISSION_DENIED")["index"] == 1
    assert column(operator, "note") == ["old"]

    note, _, deleted = ok(operator.post("/batch", {"operations": operations, "atomic": True}))["results"]
    assert (note["extra"], deleted) == ({"$ref": "#/kept"}, {"id": old, "success": True})
    assert column(operator, "pin", "notes") == [[note["id"]]]


def test_a_malformed_or_oversized_batch_is_refused_whole(operator):
    for path, body in [
        ("/data/note/createMany", [{}] * 10_001),
        ("/data/note/deleteMany", {"ids": ["x"] * 10_001}),
        ("/batch", {"operations": [{"object": "note"}] * 10_001}),
    ]:
        assert "10000" in refused(operator.post(path, body), 400, "INVALID_REQUEST")["error"]
    for path, body in [
        ("/data/note/createMany", None),
        ("/data/note/createMany", [{}, 1]),
        ("/data/note/batch", {"operation": "merge", "records": []}),
        ("/data/note/batch", {"operation": "create", "records": [{"data": {}}, {"data": []}]}),
        ("/data/note/updateMany", {"records": [{"data": {}}]}),
        ("/batch", {"operations": [{"object": "note"}], "atomic": False}),
    ]:
        refused(operator.post(path, body), 400, "INVALID_REQUEST")
    assert column(operator, "note") == []


def test_a_batch_runs_over_grpc(operator):
    records = [pb.BatchRecord(data=Json(text=json.dumps({"size": size}))) for size in (1, "x")]
    report = operator.stub(BatchServiceStub).RunBatch(
        pb.RunBatchRequest(object="note", operation="create", records=records)
    )
    assert (report.succeeded, report.results[1].errors[0].code) == (1, "VALIDATION_FAILED")


def test_an_upsert_finds_its_id_among_the_values_and_two_ids_must_agree(operator):
    def run(operation, **record):
        return ok(operator.post("/data/note/batch", {"operation": operation, "records": [record]}))["results"][0]

    assert [run("upsert", data={"id": "a", "size": size})["data"]["size"] for size in (1, 2)] == [1, 2]
    for operation in "create", "upsert":
        assert run(operation, id="b", data={"id": "c"})["errors"][0]["code"] == "INVALID_REQUEST"
    assert column(operator, "note", "id") == ["a"]
