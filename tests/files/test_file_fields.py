"""Files in records' fields: who gets at them, and when they go."""

import pytest

from tests.support.files import download, stored_rows, upload
from tests.support.hooks import hook
from tests.support.people import activate, join, new_organization, new_user
from tests.support.records import CRUD, define, holder, patch, read, save_object
from tests.support.stack import ok, refused


def create(client, **values):
    return ok(client.post("/data/doc", values), 201)["record"]


def code(answer):
    return refused(answer, 400, "VALIDATION_FAILED")["fields"][0]["code"]


def statuses(file_id, *clients):
    return [download(client, file_id).status_code for client in clients]


def test_a_file_follows_the_record_and_the_field_that_hold_it(stack, operator):
    define(stack, "doc", {"scan": "file", "more": {"type": "image", "multiple": True}}, sharingModel="private")
    ann, bob = (holder(stack, {"doc": CRUD}) for _ in range(2))
    blind = holder(stack, {"doc": CRUD | {"viewAllRecords": True}}, fields={"doc.scan": {"readable": False}})
    file_id = upload(ann)
    assert statuses(file_id, ann, bob, operator) == [200, 404, 404]
    assert code(bob.post("/data/doc", {"scan": file_id})) == "reference_not_found"
    record = create(ann, scan=file_id)
    assert statuses(file_id, ann, bob, blind, operator) == [200, 404, 404, 200]
    for other in (bob, blind):
        assert code(other.post("/data/doc", {"more": [file_id]})) == "reference_not_found"
    described = read(ann, "doc", record)["scan"]
    url = f"/api/v1/storage/files/{file_id}"
    assert described == {"id": file_id, "name": "note.txt", "size": 5, "mimeType": "text/plain", "url": url}
    ok(patch(operator, "doc", record, owner_id=bob.id, scan=described, more=[described, "elsewhere"]))
    assert statuses(file_id, ann, bob, blind) == [404, 200, 200]
    assert ok(bob.get("/data/doc", select="more"))["records"][0]["more"] == [described, "elsewhere"]
    refused(ann.delete(f"/storage/files/{file_id}"), 409, "DELETE_RESTRICTED")


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_a_file_stays_in_its_organization(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    define(stack, "doc", {"scan": "file"})
    define(stack, "poster", {"scan": "file"}, tenancy={"enabled": False})
    north, south = new_user(stack, "north"), new_user(stack, "south")
    first, second = new_organization(north, "north"), new_organization(south, "south")
    create(north, scan=(file_id := upload(north)))
    assert statuses(file_id, south) == [404]
    assert code(south.post("/data/doc", {"scan": file_id})) == "reference_not_found"
    join(stack, north, second, "admin")
    assert code(north.post("/data/doc", {"scan": file_id})) == "reference_not_found"
    activate(north, first)
    poster = ok(north.post("/data/poster", {"scan": file_id}), 201)
    assert (statuses(file_id, south), read(south, "poster", poster)["scan"]["size"]) == ([200], 5)
    assert code(south.post("/data/doc", {"scan": file_id})) == "reference_not_found"
    ok(north.delete(f"/data/poster/{poster['id']}"))
    assert statuses(file_id, north, south) == [200, 404]


def test_an_id_that_a_change_of_type_brings_gives_no_access(stack, operator):
    define(stack, "doc", {"scan": "text", "name": "text"})
    record = create(operator, scan=(file_id := upload(holder(stack, {}))))
    define(stack, "doc", {"scan": "file", "name": "text"})
    ok(patch(operator, "doc", record, name="changed", scan=file_id))
    assert (read(operator, "doc", record)["scan"], statuses(file_id, operator)) == (file_id, [404])


def test_accept_and_max_size_bind_new_values_only(stack, operator):
    define(stack, "doc", {"scan": "file"})
    earlier = create(operator, scan="kept_elsewhere")
    define(stack, "doc", {"scan": {"type": "file", "accept": ["image/*", ".PDF"], "maxSize": 5}})
    ok(patch(operator, "doc", earlier, scan="kept_elsewhere"))
    for given, expected in (
        (upload(operator), "invalid_file_type"),
        (upload(operator, b"123456", kind="image/png"), "max_size"),
        ("other", "reference_not_found"),
    ):
        assert code(patch(operator, "doc", earlier, scan=given)) == expected
    for name, kind in (("a.pdf", "text/plain"), ("a", "image/png")):
        create(operator, scan=upload(operator, name=name, kind=kind))


def test_a_find_hook_that_refuses_the_record_refuses_its_file(start_stack):
    define(stack := start_stack(), "doc", {"scan": "file", "name": "text"})
    ids = [create(stack.operator, name=name, scan=upload(stack.operator))["scan"] for name in ("open", "closed")]
    hook(stack, "guard", "doc", "afterFind", "if (ctx.result.some((r) => r.name === 'closed')) throw new Error('no')")
    assert [statuses(file_id, stack.operator) for file_id in ids] == [[200], [404]]


def test_only_files_that_no_record_holds_are_collected(stack, operator, collect):
    define(stack, "doc", {"scan": "file"})
    unused, shared, replaced = (upload(operator) for _ in range(3))
    first, second = create(operator, scan=shared), create(operator, scan=replaced)
    ok(patch(operator, "doc", second, scan=shared))
    ok(operator.delete(f"/data/doc/{first['id']}"))
    collect()
    assert (stored_rows(stack)["file_chunks"], statuses(unused, operator)) == (2, [200])
    collect(hours=25)
    assert (stored_rows(stack)["file_chunks"], statuses(shared, operator)) == (1, [200])


def test_a_retired_field_keeps_its_files_until_a_purge(stack, operator, collect):
    define(stack, "doc", {"scan": "file", "name": "text"})
    kept, deleted = (create(operator, scan=upload(operator)) for _ in range(2))
    ok(save_object(stack, "doc", {"name": "text"}, {"force": True}))
    ok(operator.delete(f"/data/doc/{deleted['id']}"))
    collect(hours=25)
    assert (stored_rows(stack)["files"], statuses(kept["scan"], operator)) == (1, [404])
    ok(operator.post("/meta/_purge", {"all": True}))
    collect()
    assert (stored_rows(stack), ok(operator.get("/usage"))["fileBytes"]) == ({}, 0)
