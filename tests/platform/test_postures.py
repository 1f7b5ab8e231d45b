"""The platform's objects under `group`, and with each service in a process of its own."""

import json

from tenon_rpc.services import SERVICES
from tenon_store.usage.measuring import verify_usage
from tests.support.approvals import add, furnish, titles
from tests.support.people import ORGANIZATION, join
from tests.support.processes import Deployment, eventually
from tests.support.records import column
from tests.support.stack import ok, refused

MARKED = {"sys_comment": "body", "sys_user_preference": "value", "sys_activity": "record_label"}


def leave_marks(client, mark):
    record_id = add(client, name=mark)
    add(client, "sys_user_preference", key="theme", value=mark)
    return record_id, add(client, "sys_comment", thread_id=f"claim:{record_id}", body=mark)


def test_under_group_they_reach_across_ones_own_organizations_and_no_further(start_stack, database_url):
    world = furnish(start_stack(database_url=database_url, posture="group"))
    ann, bob, stranger = world.ann, world.bob, world.stranger
    [south] = column(stranger, "sys_organization", "id")
    leave_marks(bob, "north")
    record_id, comment_id = leave_marks(stranger, "south")
    same_id = {"id": comment_id, "thread_id": f"claim:{column(bob, 'claim', 'id')[0]}", "body": "Mine"}
    refused(bob.post("/data/sys_comment", same_id), 409, "UNIQUE_VIOLATION")
    join(world, ann, south)
    ok(ann.post(f"{ORGANIZATION}/set-active", {"organizationId": world.north}))
    named = json.dumps([bob.id, stranger.id])
    reply = ok(ann.post("/data/sys_comment", {"thread_id": f"claim:{record_id}", "body": "Hi", "mentions": named}), 201)
    assert (reply["record"]["organization_id"], json.loads(reply["record"]["mentions"])) == (south, [stranger.id])
    assert [titles(each, "collab.mention") for each in (bob, stranger)] == [[], ["ann mentioned you"]]
    assert sorted(column(ann, "sys_comment", "body")) == ["Hi", "north", "south"]
    assert sorted(column(stranger, "sys_user")) == ["ann", "stranger"]
    assert "stranger" in column(ann, "sys_user")
    for name, field in MARKED.items():
        assert column(bob, name, field) == ["north"]
        assert column(bob, name, field, search="south") == []
        assert len(ok(bob.get(f"/data/{name}", groupBy="id"))["records"]) == 1
    for name, values in (
        ("sys_comment", {"thread_id": f"claim:{record_id}", "body": "Hi"}),
        ("sys_user_preference", {"key": "other"}),
    ):
        assert bob.post(f"/data/{name}", values | {"organization_id": south}).status_code in (403, 404)
    for name in (*MARKED, "sys_user", "sys_audit_log", "sys_attachment", "sys_inbox_message"):
        exported = world.admin.get(f"/data/{name}/export", format="json")
        assert exported.status_code < 500
        assert "south" not in exported.text
        batch = {"operations": [{"object": name, "action": "delete", "id": comment_id}]}
        assert 400 <= bob.post("/batch", batch).status_code < 500

    ok(ann.post(f"{ORGANIZATION}/leave", {"organizationId": south}))
    assert column(ann, "sys_comment", "body") == column(ann, "sys_activity", "record_label") == ["north"]
    assert "stranger" not in column(ann, "sys_user")
    refused(ann.patch(f"/data/sys_comment/{reply['id']}", {"body": "Bye"}), 404, "RECORD_NOT_FOUND")
    assert list(verify_usage(world.node.database_of("records"))) == []


def test_apart_a_comment_is_taken_while_automation_is_down_and_its_mention_follows(tmp_path, postgres):
    urls = dict.fromkeys(SERVICES, postgres.create_database())
    with Deployment(
        tmp_path, database_urls=urls, forked=True, OS_TENANCY_POSTURE="isolated", OS_OUTBOUND="127.0.0.1"
    ) as world:
        world.operator = world.sign_in()
        ann, bob = furnish(world).ann, world.bob
        record_id, _ = leave_marks(ann, "north")
        world.processes["automation"].kill()
        add(ann, "sys_comment", thread_id=f"claim:{record_id}", body="Look", mentions=json.dumps([bob.id]))
        refused(bob.get("/data/sys_inbox_message"), 503, "SERVICE_UNAVAILABLE")
        world.processes["automation"].start()
        world.wait_until_ready()
        eventually(lambda: "ann mentioned you" in bob.get("/data/sys_inbox_message").text)
        assert [column(world.stranger, *each) for each in MARKED.items()] == [[], [], []]
        ok(world.operator.post("/auth/admin/remove-user", {"userId": ann.id, "newOwnerId": bob.id}))
        assert column(bob, "sys_comment", "author_name") == [None, None]
        assert titles(bob, "collab.mention") == []
