"""The platform's read-only objects."""

import json

from tenon.records.v1.queries_pb2 import GetRecordRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_model import limits
from tenon_records.servicers import platform_views
from tests.support.approvals import CLAIM, add, approval, save_approval, submit
from tests.support.people import ORGANIZATION, new_user
from tests.support.records import column
from tests.support.stack import ok, refused


def test_the_directory_has_only_those_who_share_the_organization(world):
    ann, stranger = world.ann, world.stranger
    assert sorted(column(ann, "sys_user")) == ["admin", "ann", "bob", "cy"]
    assert column(stranger, "sys_user") == column(stranger, "sys_user", search="example") == ["stranger"]
    page = ok(ann.get("/data/sys_user", top=1, skip=1, select="id,name,email,image"))
    assert (len(page["records"]), page["total"], page["hasMore"]) == (1, 4, True)
    assert column(ann, "sys_user", where=["id", "in", [stranger.id, world.bob.id]]) == ["bob"]
    assert column(ann, "sys_user", where={"id": "{current_user_id}"}) == ["ann"]
    assert column(ann, "sys_user", where=["or", ["id", "=", ann.id], ["name", "=", "cy"]], orderBy="-name") == [
        "cy",
        "ann",
    ]
    refused(ann.get(f"/data/sys_user/{stranger.id}"), 404, "RECORD_NOT_FOUND")
    refused(ann.patch(f"/data/sys_user/{ann.id}", {"name": "x"}), 405, "METHOD_NOT_ALLOWED")
    refused(ann.get("/data/sys_user", select="password_hash"), 400, "INVALID_FIELD")
    refused(new_user(world, "loner").get("/data/sys_user"), 403, "PERMISSION_DENIED")
    got = ann.stub(QueryServiceStub).GetRecord(GetRecordRequest(object="sys_user", id=world.bob.id)).record
    assert json.loads(got.text) == {"id": world.bob.id, "name": "bob", "email": "bob@example.com", "image": None}
    assert [column(each, "sys_organization", "slug") for each in (ann, stranger)] == [["north"], ["south"]]
    ok(world.admin.post(f"{ORGANIZATION}/create-unit", {"code": "sales", "name": "Sales"}))
    assert [column(each, "sys_business_unit") for each in (ann, stranger)] == [["Sales"], []]


def test_populate_gives_a_member_and_keeps_the_id_of_one_who_has_left(world):
    ann, bob = world.ann, world.bob
    add(ann, name="a"), add(bob, name="b")
    ok(bob.post(f"{ORGANIZATION}/leave", {"organizationId": world.north}))
    first, second = ok(ann.get("/data/claim", populate="owner_id,organization_id", sort="name"))["records"]
    assert (first["owner_id"]["name"], first["organization_id"]["name"], second["owner_id"]) == ("ann", "north", bob.id)
    rights = {"name": "discreet", "isDefault": True, "objects": {}, "fields": {"sys_user.email": {"readable": False}}}
    ok(world.operator.put("/meta/permission/discreet", rights))
    assert ok(ann.get(f"/data/claim/{first['id']}", populate="owner_id"))["record"]["owner_id"].keys() == {
        "id",
        "name",
        "image",
    }


def test_activity_and_the_audit_log_show_what_history_would(world):
    admin, ann, bob = world.admin, world.ann, world.bob
    record_id = add(admin, name="Trip", salary=5)
    ok(admin.patch(f"/data/claim/{record_id}", {"salary": 6, "kind": "far"}))
    about, private = {"object_name": "claim", "record_id": record_id}, add(ann, "diary", name="Dear")
    add(world.stranger, id=record_id, name="Theirs")

    def changes(client):
        return [
            json.loads(each)
            for each in column(client, "sys_audit_log", "new_value", where=about | {"action": "update"})
        ]

    assert (changes(admin), changes(bob), changes(world.stranger)) == (
        [{"kind": "far", "salary": 6}],
        [{"kind": "far"}],
        [],
    )
    assert sorted(column(bob, "sys_activity", "summary")) == ['Created Claim "Trip"', 'Updated Claim "Trip": kind']
    assert "salary" not in str(column(bob, "sys_activity", "metadata", where=about))
    assert column(bob, "sys_activity", "actor_name", where=about) == ["admin", "admin"]
    diary = {"object_name": "diary", "record_id": private}
    for view in ("sys_activity", "sys_audit_log"):
        assert [column(each, view, "record_id", where=diary) for each in (ann, bob)] == [[private], []]
    ok(ann.delete(f"/data/diary/{private}"))
    assert column(ann, "sys_activity", "summary", where={"type": "deleted"}) == ['Deleted Claim "Dear"']
    assert column(bob, "sys_activity", "summary", where={"type": "deleted"}) == []
    ok(world.operator.put("/meta/object/claim", CLAIM | {"enable": {"activities": False}}))
    assert column(bob, "sys_activity", "id") == column(bob, "sys_activity", "id", where=about) == []


def test_approval_requests_are_listed_for_those_whom_they_concern(world):
    save_approval(world, "trip", approval(world.bob))
    request = submit(world.ann, "trip")
    seen = [
        column(each, "sys_approval_request", "id", where={"status": "pending"})
        for each in (world.bob, world.cy, world.stranger)
    ]
    assert seen == [[request["id"]], [], []]
    path = f"/data/sys_approval_request/{request['id']}"
    assert ok(world.bob.get(path, populate="submitter_id"))["record"]["submitter_id"]["name"] == "ann"
    refused(world.cy.get(path), 404, "RECORD_NOT_FOUND")


def test_a_view_is_whole_or_says_that_it_is_not(world, monkeypatch):
    ann, bob = world.ann, world.bob
    monkeypatch.setattr(platform_views, "_FIRST_LOOK", 3)
    monkeypatch.setattr(platform_views, "_PAGE_SIZE", 3)
    save_approval(world, "trip", approval(bob))
    record_id = add(ann)
    for number in range(4):
        submit(ann, "trip")
        ok(ann.patch(f"/data/claim/{record_id}", {"name": str(number)}))
        add(ann, "sys_comment", thread_id=f"claim:{record_id}", body="Look", mentions=json.dumps([bob.id]))
    asked = [
        ("sys_audit_log", "created_at", {"object_name": "claim", "record_id": record_id}, 5),
        ("sys_activity", "timestamp", {"object_name": "claim"}, 9),
        ("sys_approval_request", "created_at", {}, 4),
        ("sys_inbox_message", "created_at", {"topic": "collab.mention"}, 4),
    ]
    for view, time, where, count in asked:
        path = f"/data/{view}"
        monkeypatch.setattr(limits, "VIEW_ROWS", 100)
        assert ok(bob.get(path, top=1, sort=time, **where))["total"] == count
        every = [each["id"] for each in ok(bob.get(path, top=20, **where))["records"]]
        assert [ok(bob.get(path, top=1, skip=skip, **where))["records"][0]["id"] for skip in range(4)] == every[:4]

        monkeypatch.setattr(limits, "VIEW_ROWS", 3)
        page = ok(bob.get(path, top=20, **where))
        newest = [each["id"] for each in page["records"]]
        assert (newest[0], newest, page["hasMore"], page.get("total")) == (every[0], every[: len(newest)], True, None)
        for beyond in ({"skip": 3}, {"sort": time}, {"groupBy": "id"}):
            refused(bob.get(path, **where, **beyond), 400, "INVALID_REQUEST")
