"""`sys_attachment`."""

from tests.support.files import attach, download, stored_rows, upload
from tests.support.hooks import hook
from tests.support.records import CRUD, column, define, holder, master
from tests.support.stack import ok, refused

FILES = {"enable": {"files": True}}


def names(client, **body):
    return column(client, "sys_attachment", "file_name", **body)


def test_attachments_follow_their_records_access(stack, operator):
    define(stack, "doc", {"name": "text"}, sharingModel="private", **FILES)
    define(stack, "plain", {"name": "text"})
    ann, bob = (holder(stack, {"doc": CRUD}) for _ in range(2))
    reader = holder(stack, {"doc": {"allowRead": True, "viewAllRecords": True}})
    record_id, file_id = ok(ann.post("/data/doc", {}), 201)["id"], upload(ann)
    made = ok(attach(ann, "doc", record_id, file_id, size=1, mime_type="a/b", uploaded_by=bob.id), 201)["record"]
    assert [made[key] for key in ("file_name", "size", "mime_type", "uploaded_by")] == [
        "note.txt",
        5,
        "text/plain",
        ann.id,
    ]
    assert [names(each) for each in (ann, bob, reader)] == [["note.txt"], [], ["note.txt"]]
    assert [download(each, file_id).status_code for each in (bob, reader)] == [404, 200]
    refused(attach(bob, "doc", record_id, upload(bob)), 404, "RECORD_NOT_FOUND")
    refused(attach(bob, "doc", own := ok(bob.post("/data/doc", {}), 201)["id"], file_id), 400, "VALIDATION_FAILED")
    refused(attach(reader, "doc", record_id, upload(reader)), 403, "PERMISSION_DENIED")
    refused(attach(operator, "plain", ok(operator.post("/data/plain", {}), 201)["id"], file_id), 403, "FILES_DISABLED")
    path = f"/data/sys_attachment/{made['id']}"
    refused(reader.delete(path), 403, "PERMISSION_DENIED")
    refused(bob.delete(path), 404, "RECORD_NOT_FOUND")
    refused(operator.patch(path, {"parent_id": own}), 400, "VALIDATION_FAILED")
    assert ok(operator.patch(path, {"file_name": "Élan.txt"}))["record"]["file_name"] == "Élan.txt"
    where = {"parent_object": "doc", "parent_id": record_id, "size": {"$gt": 4}}
    assert names(ann, where=where, search="elan", orderBy=[{"field": "size", "order": "desc"}]) == ["Élan.txt"]
    total = [{"function": "sum", "field": "size", "alias": "bytes"}]
    assert column(ann, "sys_attachment", "bytes", groupBy=["parent_object"], aggregations=total) == [5]
    assert ok(ann.get(f"{path}/history"))["entries"] == []
    ok(ann.delete(path))
    assert download(ann, file_id).status_code == 404
    assert ok(bob.get("/meta/object/sys_attachment"))["item"]["fields"].keys() == made.keys() - {"id"}


def test_equal_record_ids_in_two_organizations_share_nothing(walled):
    define(walled, "doc", {"name": "text"}, **FILES)
    for owner in (walled.north, walled.south):
        ok(owner.post("/data/doc", {"id": "same"}), 201)
        owner.file = upload(owner, name=owner.email)
        ok(attach(owner, "doc", "same", owner.file, id="same"), 201)
    refused(attach(walled.south, "doc", "same", walled.south.file, id="same"), 409, "UNIQUE_VIOLATION")
    assert download(walled.south, walled.north.file).status_code == 404
    ok(walled.south.delete("/data/doc/same"))
    assert (names(walled.north), names(walled.south)) == ([walled.north.email], [])


def test_attachments_go_with_a_cascade_a_switched_off_record_and_a_dropped_object(stack, operator, collect):
    define(stack, "doc", {"name": "text"}, **FILES)
    define(stack, "line", {"doc": master("doc")}, **FILES)
    for name, values in (("doc", {"id": "a"}), ("doc", {"id": "b"}), ("line", {"id": "c", "doc": "a"})):
        ok(operator.post(f"/data/{name}", values), 201)
        ok(attach(operator, name, values["id"], upload(operator, name=values["id"])), 201)
    define(stack, "doc", {"name": "text"})
    assert names(operator) == ["c"]
    ok(operator.delete("/data/doc/a"))
    ok(operator.post("/data/doc", {"id": "a"}), 201)
    define(stack, "doc", {"name": "text"}, **FILES)
    assert (names(operator), stored_rows(stack)["file_attachments"]) == (["b"], 1)
    for name in ("line", "doc"):
        ok(operator.delete(f"/meta/object/{name}", dropStorage=True))
    collect()
    assert (stored_rows(stack), ok(operator.post("/usage/recount", {}))) == ({}, {"corrected": 0})


def test_attachments_take_part_in_transactions_and_request_ids(stack, operator):
    define(stack, "doc", {"name": "text"}, **FILES)
    file_id, operations = upload(operator), []
    for record_id in "ab":
        values = {"parent_object": "doc", "parent_id": record_id, "file_id": file_id}
        operations += [
            {"object": "doc", "action": "create", "data": {"id": record_id}},
            {"object": "sys_attachment", "action": "create", "data": values},
        ]
    answers = [ok(operator.post("/batch", {"operations": operations}, headers={"Idempotency-Key": "k"})) for _ in "12"]
    assert (answers[0], names(operator)) == (answers[1], ["note.txt"] * 2)


def test_an_after_find_hook_that_refuses_a_record_keeps_its_attachments_back(stack, operator):
    define(stack, "doc", {"name": "text"}, **FILES)
    for name in ("open", "classified"):
        ok(operator.post("/data/doc", {"id": name, "name": name}), 201)
        made = ok(attach(operator, "doc", name, upload(operator)), 201)
    hook(stack, "guard", "doc", "afterFind", "if (ctx.result.some((doc) => doc.name == 'classified')) throw 'No'")
    assert [names(operator, where={"parent_id": name}) for name in ("open", "classified")] == [["note.txt"], []]
    assert "classified" not in column(operator, "sys_attachment", "parent_id", groupBy=["parent_id"])
    refused(operator.get(f"/data/sys_attachment/{made['id']}"), 404, "RECORD_NOT_FOUND")
    assert "classified" not in operator.get("/events").text
