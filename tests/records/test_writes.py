import json
import time

import pytest
import sqlalchemy as sa

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import records_pb2 as pb
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_model.objects.field_types import FIELD_TYPES
from tenon_model.objects.values import MASK
from tenon_store.passwords import verify_password
from tenon_store.tables import catalog, row_security
from tests.support.items import add_row, lookup
from tests.support.records import column, define, delete, master, patch, query, read, summary
from tests.support.stack import ok, refused

OPTIONS = [{"label": "A", "value": "a"}, {"label": "B", "value": "b"}]


def test_a_record_is_created_read_updated_and_deleted(stack, operator):
    define(stack, "note", {"name": "text", "stars": {"type": "number", "defaultValue": 3}})
    made = ok(operator.post("/data/note", {"name": "one", "created_by": "someone", "created_at": "2001-01-01"}), 201)
    record = made["record"]
    assert (made["object"], made["id"], record["stars"]) == ("note", record["id"], 3)
    assert record["created_by"] == record["owner_id"] == ok(operator.get("/auth/get-session"))["user"]["id"]
    assert record["created_at"] == record["updated_at"] > "2020"
    assert read(operator, "note", record) == record
    assert read(operator, "note", record, select="stars,name") == {"stars": 3, "name": "one"}

    changed = ok(operator.patch(f"/data/note/{record['id']}", record | {"name": None}))["record"]
    assert changed == record | {"name": None, "updated_at": changed["updated_at"]}
    assert ok(delete(operator, "note", record)) == {"object": "note", "id": record["id"], "success": True}
    for answer in (
        operator.get(f"/data/note/{record['id']}"),
        patch(operator, "note", record),
        delete(operator, "note", record),
    ):
        refused(answer, 404, "RECORD_NOT_FOUND")


def test_all_49_types_come_back_as_they_were_written(stack, operator):
    define(stack, "other", {"name": "text"})
    other = add_row(operator, "other")["id"]
    values = {
        **dict.fromkeys(("text", "textarea", "markdown", "html", "richtext", "code"), 'Zoë\'s "100%" \\ ? 🎉\n'),
        "signature": "data:x",
        "qrcode": "q",
        "color": "#fff",
        "email": "a@b.co",
        "url": "https://a.b/?c",
        "phone": "+1 (555) 010",
        "number": 363228830310334464,
        "currency": 0.1,
        "percent": 1e-7,
        "rating": 4,
        "slider": -2.5,
        "progress": 1.7976931348623157e308,
        "boolean": True,
        "toggle": False,
        "date": "2020-04-08",
        "datetime": "2020-04-08T23:59:59.123Z",
        "time": "09:30:15.5",
        "select": "a",
        "radio": "b",
        "multiselect": ["b", "a"],
        "checkboxes": [],
        "tags": ["x y", "é"],
        "user": ok(operator.get("/auth/get-session"))["user"]["id"],
        **dict.fromkeys(("lookup", "master_detail", "tree"), other),
        **dict.fromkeys(("image", "file", "avatar", "video", "audio"), "file_1"),
        "json": {"z": [1, None], "a": 2**62},
        "composite": {"a": 1},
        "record": {"k": {}},
        "repeater": [{"a": 1}],
        "vector": [0.1, 2],
        "location": {"lat": 1.5, "lng": 2, "name": "x"},
        "address": {"city": "Oslo"},
        "password": "hunter2",
        "secret": "hush",
    }
    fields = {name: {"type": name} for name in values}
    for name in ("select", "radio", "multiselect", "checkboxes"):
        fields[name]["options"] = OPTIONS
    for name in ("lookup", "master_detail", "tree"):
        fields[name]["reference"] = "other"
    fields |= {"autonumber": {"type": "autonumber"}, "summary": summary("other", "count", relationshipField="name")}
    fields["formula"] = {"type": "formula", "expression": "record.currency * 3 + record.summary"}
    assert fields.keys() == FIELD_TYPES.keys()
    assert len(fields) == 49
    define(stack, "zoo", fields)
    served = values | {"password": MASK, "secret": MASK, "summary": 0, "formula": 0.3}

    created, blank = add_row(operator, "zoo", **values), add_row(operator, "zoo")
    updated = ok(patch(operator, "zoo", blank, **values))["record"]
    for record in (created, updated, *ok(operator.get("/data/zoo"))["records"]):
        assert json.dumps({name: record[name] for name in served}) == json.dumps(served)
    assert [blank[name] for name in values] == [None] * len(values)
    assert column(operator, "zoo", "autonumber") == ["0001", "0002"]


def test_a_password_is_stored_hashed_and_a_secret_encrypted_and_the_mask_keeps_both(stack, operator):
    define(stack, "vault", {"pin": "password", "key": "secret"}, systemFields=False)
    record = add_row(operator, "vault", pin="hunter2", key="hush")
    ok(patch(operator, "vault", record, **record))
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        table = json.loads(tx.scalar(sa.select(catalog.tables.c.layout)))["physical"]
        [(_, pin, key)] = tx.exec_driver_sql(f"SELECT * FROM {table}")
    assert verify_password(pin, "hunter2")
    assert stack.node.cipher().unseal(key) == "hush"
    refused(query(operator, "vault", where={"pin": {"$startsWith": "$argon"}}), 400, "INVALID_FILTER")
    refused(query(operator, "vault", orderBy="key"), 400, "INVALID_SORT")
    assert (
        "100" in refused(operator.post("/data/vault/createMany", [{"pin": "x"}] * 101), 400, "INVALID_REQUEST")["error"]
    )


def test_a_large_integer_and_a_date_do_not_move_with_the_servers_time_zone(stack, operator, monkeypatch):
    define(stack, "event", {"size": "number", "day": "date"})
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "America/New_York")
        time.tzset()
        record = add_row(operator, "event", size=363228830310334464, day="2020-04-08")
        found = ok(operator.get("/data/event", size="363228830310334464", day="2020-04-08", select="size,day"))
    time.tzset()
    assert found["records"] == [{"size": 363228830310334464, "day": "2020-04-08"}]
    assert read(operator, "event", record) == record
    assert column(operator, "event", "id", where={"size": 363228830310334465}) == []


def test_keywords_and_the_longest_names_can_be_written_filtered_sorted_and_unique(stack, operator):
    first, second = "u" * 62 + "a", "u" * 62 + "b"
    unique = {"type": "text", "unique": True}
    define(stack, "order", {"group": "text", "key": "number", "type": "text", first: unique, second: unique})
    add_row(operator, "order", group="g", key=1, **{first: "x", second: "y"})
    add_row(operator, "order", group="g", key=2, **{first: "y", second: "x"})
    assert [r["key"] for r in ok(operator.get("/data/order", group="g", sort="-key,type"))["records"]] == [2, 1]
    for name in first, second:
        assert refused(operator.post("/data/order", {name: "x"}), 409, "UNIQUE_VIOLATION")["field"] == name


def test_a_refusal_lists_every_bad_field_and_stores_nothing(stack, operator):
    rule = {"name": "no", "type": "script", "condition": "record.kind == 'b'", "message": "No B", "field": "kind"}
    fields = {"name": {"type": "text", "required": True, "label": "Name"}, "size": "number", "next": lookup("thing")}
    define(stack, "thing", fields | {"kind": {"type": "select", "options": OPTIONS}}, validations=[rule])
    error = refused(operator.post("/data/thing", {"size": "x", "kind": "b", "next": "gone"}), 400, "VALIDATION_FAILED")
    assert {failure["field"]: failure["code"] for failure in error["fields"]} == {
        "name": "required",
        "size": "invalid_number",
        "kind": "rule_violation",
        "next": "reference_not_found",
    }
    assert {"field": "name", "code": "required", "message": "Name is required", "label": "Name"} in error["fields"]
    assert refused(operator.post("/data/thing", {"nmae": "x"}), 400, "INVALID_FIELD")["field"] == "nmae"
    for body in b"[]", b"{", b'{"name": "a", "name": "b"}':
        refused(operator.post("/data/thing", content=body), 400, "INVALID_REQUEST")
    assert column(operator, "thing") == []


def test_a_caller_may_choose_an_id_that_a_url_can_reach(stack, operator):
    define(stack, "note", {"name": "text"})
    record = add_row(operator, "note", id="note 1")
    assert read(operator, "note", record)["id"] == "note 1"
    assert refused(operator.post("/data/note", {"id": "note 1"}), 409, "UNIQUE_VIOLATION")["field"] == "id"
    refused(patch(operator, "note", record, id="note 2"), 400, "INVALID_REQUEST")
    for bad in "a/b", "query", 7.5, True, "":
        refused(operator.post("/data/note", {"id": bad}), 400, "VALIDATION_FAILED")


def test_if_match_holds_the_version_even_within_one_millisecond(stack, operator, monkeypatch):
    define(stack, "note", {"name": "text"})
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    first = add_row(operator, "note", name="one")
    path, stale = f"/data/note/{first['id']}", {"If-Match": first["updated_at"]}
    second = ok(operator.patch(path, {"name": "two"}, headers=stale))["record"]
    assert second["updated_at"] > first["updated_at"]

    error = refused(operator.patch(path, {"name": "three"}, headers=stale), 409, "CONCURRENT_UPDATE")
    assert (error["currentVersion"], error["currentRecord"]) == (second["updated_at"], second)
    refused(operator.delete(path, headers=stale), 409, "CONCURRENT_UPDATE")
    ok(operator.delete(path, headers={"If-Match": f'"{second["updated_at"]}"'}))

    define(stack, "bare", {"name": "text"}, systemFields=False)
    refused(delete(operator, "bare", add_row(operator, "bare"), headers=stale), 400, "INVALID_REQUEST")


def test_conditions_see_the_master_record_and_rules_see_summaries(stack, operator):
    define(stack, "bill", {"paid": "boolean"})
    amount = {"type": "number", "readonlyWhen": "parent.paid == true"}
    define(
        stack,
        "line",
        {"bill": master("bill"), "amount": amount, "why": {"type": "text", "requiredWhen": "parent.paid == true"}},
    )
    rule = {"type": "script", "condition": "record.paid == true && record.total <= 0", "message": "Nothing to pay"}
    define(stack, "bill", {"paid": "boolean", "total": summary("line", "sum", "amount")}, validations=[rule])
    assert refused(operator.post("/data/bill", {"paid": True}), 400, "VALIDATION_FAILED")["error"] == "Nothing to pay"
    bill = add_row(operator, "bill")
    line = add_row(operator, "line", bill=bill["id"], amount=5)
    ok(patch(operator, "bill", bill, paid=True))
    assert ok(patch(operator, "line", line, amount=6))["record"]["amount"] == 5
    [failure] = refused(operator.post("/data/line", {"bill": bill["id"]}), 400, "VALIDATION_FAILED")["fields"]
    assert (failure["field"], failure["code"]) == ("why", "required")


def test_writes_over_grpc_carry_their_reasons_and_details(stack, operator):
    define(stack, "note", {"name": {"type": "text", "unique": True}})
    stub, request = (
        operator.stub(RecordServiceStub),
        pb.CreateRecordRequest(object="note", data=Json(text='{"name": "a"}')),
    )
    made = stub.CreateRecord(request)
    with pytest.raises(TenonError) as duplicate:
        stub.CreateRecord(request)
    assert (duplicate.value.reason, duplicate.value.details["field"]) == (Reason.UNIQUE_VIOLATION, "name")
    stub.UpdateRecord(pb.UpdateRecordRequest(object="note", id=made.id, data=Json(text=f'{{"name": "{"b" * 1000}"}}')))
    version = json.loads(made.record.text)["updated_at"]
    with pytest.raises(TenonError) as stale:
        stub.DeleteRecord(pb.DeleteRecordRequest(object="note", id=made.id, if_match=version))
    assert stale.value.details["currentRecord"]["name"] == "b" * 1000
    assert stub.DeleteRecord(pb.DeleteRecordRequest(object="note", id=made.id)).success
