from tests.support.items import add_row, lookup
from tests.support.records import column, define, delete, patch
from tests.support.stack import ok, refused


def test_expected_version_guards_an_update_and_a_delete(stack, operator):
    define(stack, "note", {"name": "text"})
    old = add_row(operator, "note")
    new = ok(patch(operator, "note", old, name="One", expectedVersion=old["updated_at"]))["record"]
    stale = {"expectedVersion": old["updated_at"]}
    error = refused(patch(operator, "note", old, name="Two", **stale), 409, "CONCURRENT_UPDATE")
    assert error["currentRecord"] == new
    refused(delete(operator, "note", old, headers={"If-Match": new["updated_at"]}, **stale), 409, "CONCURRENT_UPDATE")
    refused(patch(operator, "note", old, expectedVersion=7), 400, "INVALID_REQUEST")
    refused(operator.post("/data/note", stale), 400, "INVALID_REQUEST")
    ok(delete(operator, "note", old, expectedVersion=new["updated_at"]))


def test_expected_version_guards_the_records_of_a_batch(stack, operator):
    define(stack, "note", {"name": "text"})
    note = add_row(operator, "note")
    version = {"expectedVersion": note["updated_at"]}
    records = [
        {"id": note["id"], "data": {"name": "One"}, **version},
        {"id": note["id"], "data": {"name": "Two"}, **version},
        {"id": note["id"], "data": {"name": "Three", **version}},
        {"id": "deleted", "data": {"name": "Four"}, **version},
    ]
    body = {"operation": "upsert", "records": records, "options": {"continueOnError": True}}
    results = ok(operator.post("/data/note/batch", body))["results"]
    codes = [error["code"] for result in results for error in result.get("errors", ())]
    assert codes == ["CONCURRENT_UPDATE", "CONCURRENT_UPDATE", "RECORD_NOT_FOUND"]
    operation = {"object": "note", "action": "delete", "id": note["id"], **version}
    refused(operator.post("/batch", {"operations": [operation]}), 409, "CONCURRENT_UPDATE")
    assert column(operator, "note") == ["One"]


def test_an_integer_stands_for_its_text_wherever_an_id_is_given(stack, operator):
    define(stack, "note", {"name": "text", "one": lookup("note"), "many": lookup("note", multiple=True)})
    assert add_row(operator, "note", id=1001)["id"] == "1001"
    second = add_row(operator, "note", id=2, one=1001, many=[1001, "1001"])
    assert (second["one"], second["many"]) == ("1001", ["1001"])
    ok(patch(operator, "note", second, id=2, name="Two"))
    records = [{"id": 3}, {"data": {"id": 3, "name": "Three"}}, {"id": 4, "data": {"id": 4}}]
    assert ok(operator.post("/data/note/batch", {"operation": "upsert", "records": records}))["success"]
    ok(operator.post("/batch", {"operations": [{"object": "note", "action": "delete", "id": 4}]}))
    assert ok(operator.post("/data/note/deleteMany", {"ids": [1001]}))["success"]
    assert (column(operator, "note", "id"), column(operator, "note")) == (["2", "3"], ["Two", "Three"])
    refused(operator.post("/data/note/deleteMany", {"ids": [True]}), 400, "INVALID_REQUEST")
