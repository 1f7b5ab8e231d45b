import pytest

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1.dropped_pb2 import DroppedFields
from tenon.records.v1.records_pb2 import CreateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tests.support.items import add_row
from tests.support.records import define, patch
from tests.support.stack import ok


@pytest.fixture(autouse=True)
def bill(stack):
    fields = {
        "number": {"type": "autonumber", "autonumberFormat": "INV-{0000}"},
        "paid": "boolean",
        "net": {"type": "number", "readonlyWhen": "record.paid == true"},
        "gross": {"type": "formula", "expression": "record.net * 2"},
        "source": {"type": "text", "readonly": True},
        "pin": "secret",
    }
    define(stack, "bill", fields)


def dropped(*fields, reason="readonly", **more):
    return {"object": "bill", "fields": list(fields), "reason": reason, **more}


def test_a_create_lists_each_value_that_it_did_not_store(operator):
    given = {"number": "INV-0950", "gross": 1, "source": "x", "created_at": "2020-01-01T00:00:00Z"}
    given["organization_id"] = "elsewhere"
    answer = ok(operator.post("/data/bill", given | {"id": "own", "net": 3}), 201)
    assert (answer["record"]["number"], answer["droppedFields"]) == ("INV-0001", [dropped(*given)])

    request = CreateRecordRequest(object="bill", data=Json(text='{"number": "INV-0950"}'))
    assert list(operator.stub(RecordServiceStub).CreateRecord(request).dropped_fields) == [
        DroppedFields(**dropped("number"))
    ]


def test_an_update_gives_each_reason_and_a_write_that_lost_nothing_has_no_list(operator):
    answer = ok(operator.post("/data/bill", {"paid": True, "pin": "1234", "organization_id": "org_default"}), 201)
    bill = answer["record"]
    assert "droppedFields" not in answer
    assert "droppedFields" not in ok(patch(operator, "bill", bill, id=bill["id"], pin=bill["pin"]))
    assert ok(patch(operator, "bill", bill, number="X", net=9))["droppedFields"] == [
        dropped("number"),
        dropped("net", reason="readonly_when"),
    ]


def test_each_batch_lists_them_where_objectstack_does(operator):
    bill = add_row(operator, "bill")
    many = ok(operator.post("/data/bill/createMany", [{"number": "1"}, {}, {"source": "x", "number": "2"}]), 201)
    assert many["droppedFields"] == [dropped("number", "source")]

    records = [{"id": bill["id"], "data": {"source": "x"}}, {"id": bill["id"], "data": {"net": 1}}]
    for route, keys in (("updateMany", {}), ("batch", {"operation": "upsert", "options": {"returnRecords": False}})):
        results = ok(operator.post(f"/data/bill/{route}", {"records": records, **keys}))["results"]
        assert [result.get("droppedFields") for result in results] == [[dropped("source")], None]

    operations = [{"object": "bill", "data": {"number": "1"}}, {"object": "bill", "action": "update", **records[0]}]
    assert ok(operator.post("/batch", {"operations": operations}))["droppedFields"] == [
        dropped("number", index=0),
        dropped("source", index=1),
    ]
