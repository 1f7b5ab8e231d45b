import pytest

from tests.support.flows import NOTE, create, flow, node, note_names, save, trigger, wait
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.stack import Stack, ok, refused


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("access"), posture="group")
    ok(stack.operator.put("/meta/object/note", NOTE))
    rights = {"note": dict.fromkeys(("allowRead", "allowCreate", "allowEdit"), True)}
    ok(stack.operator.put("/meta/permission/notes", {"name": "notes", "isDefault": True, "objects": rights}))
    stack.admin, stack.stranger = new_user(stack, "admin"), new_user(stack, "stranger")
    stack.north = new_organization(stack.admin, "north")
    new_organization(stack.stranger, "south")
    stack.member, stack.colleague = (
        join(stack, new_user(stack, name), stack.north) for name in ("member", "colleague")
    )
    yield stack
    stack.close()


def read(**keys):
    return node("read", "get_record", objectName="note", filter={"id": "{id}"}, outputVariable="found", **keys)


def test_a_run_is_for_its_starter_and_its_organizations_admins(world):
    run_id = ok(trigger(world.member, save(world.operator, flow("held", wait("hold")))))["runId"]
    path = f"/automation/held/runs/{run_id}"
    for other in world.colleague, world.stranger:
        assert ok(other.get("/automation/held/runs"))["runs"] == []
        refused(other.get(path), 404, "RESOURCE_NOT_FOUND")
        for verb in "resume", "cancel", "retry":
            refused(other.post(f"{path}/{verb}"), 404, "RESOURCE_NOT_FOUND")
    refused(world.member.post(f"/automation/other/runs/{run_id}/resume"), 404, "RESOURCE_NOT_FOUND")
    assert [run["id"] for run in ok(world.admin.get("/automation/_runs", status="paused"))["runs"]] == [run_id]
    assert ok(world.admin.post(f"{path}/resume"))["status"] == "completed"


def test_a_system_flow_stays_in_one_organization_and_shows_a_member_only_what_it_asks(world):
    secret = ok(world.admin.post("/data/note", {"name": "the plan"}), 201)["id"]
    save(world.operator, flow("direct", read(), inputs=["id"], outputs=["found"], runAs="system"))
    refused(trigger(world.member, "direct", id=secret), 403, "PERMISSION_DENIED")
    assert ok(trigger(world.admin, "direct", id=secret))["output"]["found"]["name"] == "the plan"
    assert ok(trigger(world.stranger, "direct", id=secret))["output"] == {"found": None}

    nodes = (
        read(),
        node("ask", "screen", waitForInput=True),
        node("no", "end", outcome="refused", message="{found.name}"),
    )
    save(world.operator, flow("guided", *nodes, inputs=["id"], runAs="system", type="screen"))
    path = f"/automation/guided/runs/{ok(trigger(world.member, 'guided', id=secret))['runId']}"
    assert ok(world.admin.get(path))["variables"]["found"]["name"] == "the plan"
    refused(world.member.post(f"{path}/resume", {"inputs": {"id": "another"}}), 400, "VALIDATION_ERROR")
    answers = [world.member.get(path), world.member.post(f"{path}/resume"), world.member.get("/automation/guided/runs")]
    assert [(answer.status_code, "the plan" in answer.text) for answer in answers] == [
        (200, False),
        (400, False),
        (200, False),
    ]
    assert "the plan" in ok(world.admin.get(path))["error"]


def test_a_log_follows_the_access_to_the_records_that_its_run_read(world):
    own = ok(world.member.post("/data/note", {"name": "mine"}), 201)["id"]
    result = ok(
        trigger(world.member, save(world.operator, flow("peek", read(), inputs=["id"], outputs=["found"])), id=own)
    )
    path = f"/automation/peek/runs/{result['runId']}"
    assert ok(world.member.get(path))["output"] == result["output"]
    ok(world.admin.patch(f"/data/note/{own}", {"owner_id": world.colleague.id}))
    run = ok(world.member.get(path))
    assert (run["valuesWithheld"], "output" in run, len(run["steps"])) == (True, False, 2)


def test_the_run_of_a_removed_member_fails(world):
    leaver = join(world, new_user(world, "leaver"), world.north)
    run_id = ok(trigger(leaver, save(world.operator, flow("late", wait("hold"), create("add", "late")))))["runId"]
    ok(world.admin.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": leaver.email}))
    refused(world.admin.post(f"/automation/late/runs/{run_id}/resume"), 400, "FLOW_FAILED")
    assert "late" not in note_names(world.admin)


def test_a_screen_shows_its_starter_a_record_only_while_they_can_read_it(world):
    own = ok(world.member.post("/data/note", {"name": "quoted"}), 201)["id"]
    titles = {"first": "{found.name}", "second": "Still {found.name}", "third": "Nearly done"}
    screens = (node(name, "screen", title=title, waitForInput=True) for name, title in titles.items())
    save(world.operator, flow("wizard", read(), *screens, inputs=["id"], outputs=["found"]))
    path = f"/automation/wizard/runs/{ok(trigger(world.member, 'wizard', id=own))['runId']}"
    assert ok(world.member.get(f"{path}/screen"))["screen"]["title"] == "quoted"
    ok(world.admin.patch(f"/data/note/{own}", {"owner_id": world.colleague.id}))
    refused(world.member.get(f"{path}/screen"), 403, "PERMISSION_DENIED")
    second, third, end = (ok(world.member.post(f"{path}/resume")) for _ in titles)
    assert ("screen" in second, third["screen"]["title"]) == (False, "Nearly done")
    assert (end["status"], "output" in end) == ("completed", False)


def test_a_screen_may_tell_of_a_record_that_its_run_has_just_deleted(world):
    own = ok(world.admin.post("/data/note", {"name": "old"}), 201)["id"]
    drop = node("drop", "delete_record", objectName="note", filter={"id": "{id}"})
    ask, done = (node(name, "screen", title="{found.name}", waitForInput=True) for name in ("ask", "done"))
    save(world.operator, flow("dropping", read(), ask, drop, done, inputs=["id"]))
    run_id = ok(trigger(world.admin, "dropping", id=own))["runId"]
    assert ok(world.admin.post(f"/automation/dropping/runs/{run_id}/resume"))["screen"]["title"] == "old"
