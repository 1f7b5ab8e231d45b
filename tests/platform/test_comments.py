"""`sys_comment` and `sys_user_preference`."""

import json

from tenon.records.v1 import queries_pb2, records_pb2
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_rpc.messages import to_json
from tests.support.approvals import CLAIM, add, titles
from tests.support.hooks import hook
from tests.support.records import column, define, master
from tests.support.stack import ok, refused

COMMENTS, PREFERENCES = "/data/sys_comment", "/data/sys_user_preference"


def comment(client, thread, body="Hello", **values):
    return client.post(COMMENTS, {"thread_id": thread, "body": body, **values})


def bodies(client, thread=None):
    return sorted(column(client, "sys_comment", "body", where={"thread_id": thread} if thread else {}))


def test_comments_follow_their_records_access_and_the_wall(world):
    ann, bob, stranger = world.ann, world.bob, world.stranger
    for client, name in ((ann, "claim"), (ann, "diary"), (stranger, "claim")):
        ok(comment(client, f"{name}:{add(client, name, id='a:1')}", f"{client.email} {name}", id=name), 201)
    assert bodies(ann) == ["ann@example.com claim", "ann@example.com diary"]
    assert bodies(bob) == bodies(bob, "claim:a:1") == ["ann@example.com claim"]
    assert bodies(stranger, "claim:a:1") == ["stranger@example.com claim"]
    assert bodies(bob, "diary:a:1") == bodies(bob, "nothing:a") == []
    refused(bob.get(f"{COMMENTS}/diary"), 404, "RECORD_NOT_FOUND")
    refused(comment(bob, "diary:a:1"), 404, "RECORD_NOT_FOUND")
    refused(comment(ann, "claim:a:1", parent_id="diary"), 400, "VALIDATION_FAILED")
    refused(comment(ann, "claim"), 400, "VALIDATION_FAILED")
    refused(comment(ann, "sys_comment:claim"), 403, "PERMISSION_DENIED")

    reply = to_json({"thread_id": "claim:a:1", "body": "Yes", "parent_id": "claim"})
    bob.stub(RecordServiceStub).CreateRecord(records_pb2.CreateRecordRequest(object="sys_comment", data=reply))
    asked = queries_pb2.QueryRecordsRequest(object="sys_comment")
    assert [each.stub(QueryServiceStub).QueryRecords(asked).total for each in (ann, bob, stranger)] == [3, 2, 1]

    ok(world.operator.put("/meta/object/claim", CLAIM | {"enable": {"feeds": False}}))
    refused(comment(ann, "claim:a:1"), 403, "PERMISSION_DENIED")
    assert bodies(bob) == []


def test_nobody_writes_or_reacts_in_anothers_name(world):
    ann, bob, thread = world.ann, world.bob, f"claim:{add(world.ann)}"
    refused(comment(ann, thread, author_id=bob.id), 403, "PERMISSION_DENIED")
    made = ok(comment(ann, thread, author_id=ann.id, author_name="The boss", created_at="2001-01-01T00:00:00Z"), 201)
    assert (made["record"]["author_name"], made["record"]["created_at"] > "2020") == ("ann", True)
    assert "droppedFields" not in made
    path = f"{COMMENTS}/{made['id']}"
    refused(bob.patch(path, {"body": "I resign"}), 403, "PERMISSION_DENIED")
    refused(bob.delete(path), 403, "PERMISSION_DENIED")
    refused(ann.patch(path, {"thread_id": f"claim:{add(ann)}"}), 400, "VALIDATION_FAILED")
    refused(ann.patch(path, {"reactions": "[1]"}), 400, "VALIDATION_FAILED")

    def react(client, signs):
        return json.loads(ok(client.patch(path, {"reactions": json.dumps(signs)}))["record"]["reactions"])

    assert react(ann, {"+": [ann.id, world.cy.id]}) == {"+": [ann.id]}
    assert react(bob, {"+": [bob.id, "__other__"], "-": [ann.id]}) == {"+": [ann.id, bob.id]}
    assert react(bob, {}) == {"+": [ann.id]}
    kept = ok(bob.patch(path, {"author_id": bob.id, "author_name": "bob"}))["record"]
    assert (kept["author_id"], kept["author_name"], kept["updated_by"]) == (ann.id, "ann", ann.id)
    assert ok(ann.patch(path, {"body": "Goodbye"}))["record"]["body"] == "Goodbye"
    ok(world.admin.delete(path))
    assert bodies(ann) == []


def test_a_mention_tells_members_once_and_only_while_they_may_read_the_record(world):
    ann, bob, cy = world.ann, world.bob, world.cy
    named = json.dumps([ann.id, bob.id, world.stranger.id])
    ok(comment(ann, f"diary:{add(ann, 'diary')}", mentions=named), 201)
    made = ok(comment(ann, f"claim:{(record_id := add(ann))}", mentions=named), 201)["record"]
    assert json.loads(made["mentions"]) == [ann.id, bob.id]
    ok(ann.patch(f"{COMMENTS}/{made['id']}", {"mentions": json.dumps([bob.id, cy.id])}))
    told = [titles(each, "collab.mention") for each in (ann, bob, cy, world.stranger)]
    assert told == [[], ["ann mentioned you"], ["ann mentioned you"], []]

    [message] = ok(bob.get("/data/sys_inbox_message", sort="-created_at", user_id=bob.id))["records"]
    assert message["action_url"] == f"/claim/{record_id}"
    assert column(bob, "sys_notification_receipt", "state") == ["delivered"]
    ok(bob.post("/notifications/read", {"ids": [message["notification_id"]]}))
    assert column(bob, "sys_notification_receipt", "state", where={"channel": "inbox"}) == ["read"]
    assert column(ann, "sys_inbox_message", "title", where={"user_id": bob.id}) == []


def test_comments_go_with_their_record_however_it_goes(world):
    admin = world.admin
    define(world, "line", {"claim": master("claim")})
    define(world, "shared", {"name": "text"}, tenancy={"enabled": False})
    rows = [
        ("claim", {"id": "a"}),
        ("line", {"id": "b", "claim": "a"}),
        ("shared", {"id": "c"}),
        ("diary", {"id": "d"}),
    ]
    for name, values in rows:
        ok(comment(admin, f"{name}:{add(admin, name, **values)}", name), 201)
    ok(comment(world.stranger, "shared:c", "theirs"), 201)
    assert (bodies(admin, "shared:c"), bodies(world.stranger)) == (["shared"], ["theirs"])
    ok(admin.delete("/data/claim/a"))
    ok(admin.delete("/data/shared/c"))
    for name, values in rows[:3]:
        add(admin, name, **values)
    assert (bodies(admin), bodies(world.stranger)) == (["diary"], [])

    define(world, "fresh", {"name": "text"})
    operations = [
        {"object": "fresh", "action": "create", "data": {"id": "e"}},
        {"object": "sys_comment", "action": "create", "data": {"thread_id": "fresh:e", "body": "brief"}},
        {"object": "fresh", "action": "delete", "id": "e"},
        {"object": "fresh", "action": "create", "data": {"id": "e"}},
    ]
    ok(admin.post("/batch", {"operations": operations}))
    assert bodies(admin, "fresh:e") == []
    ok(comment(admin, "fresh:e", id="last"), 201)
    ok(world.operator.delete("/meta/object/fresh", dropStorage="true", force="true"))
    ok(comment(admin, "diary:d", id="last"), 201)


def test_comments_and_preferences_count_for_the_quota(world):
    ann, thread = world.ann, f"claim:{add(world.ann)}"
    ok(world.operator.put(f"/quotas/{world.north}", {"quotaBytes": 30_000}))
    first = ok(comment(ann, thread, "x" * 20_000), 201)["id"]
    refused(comment(ann, thread, "x" * 20_000), 403, "QUOTA_EXCEEDED")
    refused(ann.post(PREFERENCES, {"key": "k", "value": "x" * 20_000}), 403, "QUOTA_EXCEEDED")
    ok(ann.delete(f"{COMMENTS}/{first}"))
    ok(ann.post(PREFERENCES, {"key": "k", "value": "x" * 20_000}), 201)


def test_a_preference_is_its_users_alone(world):
    ann, value = world.ann, [{"id": "object:claim"}]
    made = ok(ann.post(PREFERENCES, {"user_id": ann.id, "key": "ui.recent", "value": value}), 201)
    path = f"{PREFERENCES}/{made['id']}"
    assert column(ann, "sys_user_preference", "value", where={"user_id": ann.id, "key": "ui.recent"}) == [value]
    refused(ann.post(PREFERENCES, {"key": "ui.recent"}), 409, "UNIQUE_VIOLATION")
    refused(ann.post(PREFERENCES, {"key": "other", "user_id": world.bob.id}), 403, "PERMISSION_DENIED")
    refused(ann.patch(path, {"value": "x" * 70_000}), 400, "VALIDATION_FAILED")
    for other in (world.bob, world.admin, world.stranger):
        assert column(other, "sys_user_preference", "key") == []
        refused(other.patch(path, {"value": 1}), 404, "RECORD_NOT_FOUND")
    ok(world.bob.post(PREFERENCES, {"key": "ui.recent"}), 201)
    assert ok(ann.patch(path, {"value": []}))["record"]["value"] == []
    ok(ann.delete(path))


def test_a_find_hook_that_refuses_a_record_keeps_back_its_comments_and_its_activity(world):
    ann = world.ann
    for name in ("open", "classified"):
        made = ok(comment(ann, f"claim:{add(ann, id=name, name=name)}", name), 201)
    hook(world, "guard", "claim", "afterFind", "if (ctx.result.some((each) => each.name == 'classified')) throw 'No'")
    assert [bodies(ann, f"claim:{name}") for name in ("open", "classified")] == [["open"], []]
    assert "classified" not in bodies(ann)
    refused(ann.get(f"{COMMENTS}/{made['id']}"), 404, "RECORD_NOT_FOUND")
    assert "body" not in ann.patch(f"{COMMENTS}/{made['id']}", {"reactions": "{}"}).text
    assert column(ann, "sys_activity", "record_id") == ["open"]
    assert column(ann, "sys_audit_log", "id", where={"object_name": "claim", "record_id": "classified"}) == []
