import pytest

from tests.support.actions import run_action, save_action, script
from tests.support.people import new_user
from tests.support.records import CRUD, column, define, holder, patch
from tests.support.released import earlier_rules
from tests.support.stack import ok, refused

pytestmark = pytest.mark.parametrize("database_url", [None], ids=["sqlite"])


def test_an_action_answers_at_each_of_its_addresses(stack, member, task):
    save_action(stack, "show", "return [input, ctx.record.name ?? null]")
    save_action(stack, "ping", "return input.objectName", object_name=None)
    named = [{"recordId": task["id"], "objectName": "task"}, "Mine"]
    assert ok(member.post(f"/actions/task/show/{task['id']}")) == named
    assert ok(run_action(member, "show", task)) == ok(run_action(member, "show", recordId=task["id"])) == named
    assert ok(member.post("/actions/task/show")) == [{"objectName": "task"}, None]
    assert [ok(member.post(f"/actions/{path}")) for path in ("ping", "global/ping", "task/ping")] == [
        "global",
        "global",
        "task",
    ]
    for path in ("task/none", "audit/show", "global/show", "nothing/show"):
        refused(member.post(f"/actions/{path}"), 404, "RESOURCE_NOT_FOUND")
    refused(stack.client().post("/actions/task/show"), 401, "UNAUTHENTICATED")


def test_an_objects_own_action_comes_before_an_item_and_shares_its_switch(stack, operator):
    define(stack, "note", {"name": "text"}, actions=[{"name": "say", "body": script("return 'inner'")}])
    assert ok(operator.post("/actions/note/say")) == "inner"
    save_action(stack, "say", "return 'item'", "note")
    assert ok(operator.post("/actions/note/say")) == "inner"
    ok(operator.post("/actions/_activation/note/say", {"enabled": False}))
    refused(operator.post("/actions/note/say"), 409, "ACTION_DISABLED")


def test_a_switch_holds_for_one_objects_action_and_is_the_operators(stack, operator, member):
    save_action(stack, "task.go", "return 1")
    save_action(stack, "audit.go", "return 2", "audit")
    refused(member.post("/actions/_activation/task/go", {"enabled": False}), 403, "PERMISSION_DENIED")
    answer = ok(operator.post("/actions/_activation/task/go", {"enabled": False}))
    assert (answer["name"], answer["objectName"], answer["enabled"]) == ("go", "task", False)
    refused(member.post("/actions/task/go"), 409, "ACTION_DISABLED")
    assert ok(operator.post("/actions/audit/go")) == 2
    ok(operator.post("/actions/_activation/task/go"))
    assert ok(member.post("/actions/task/go")) == 1
    refused(operator.post("/actions/_activation/global/go"), 404, "RESOURCE_NOT_FOUND")


def test_it_needs_every_capability_the_right_to_read_and_a_membership(stack, member):
    save_action(stack, "guarded", "return 1", requiredPermissions=["export", "approve"])
    save_action(stack, "peek", "return 1", "audit")
    save_action(stack, "ping", "return 1", object_name=None)
    some, every = (
        holder(stack, {"task": CRUD}, systemPermissions=held) for held in (["export"], ["export", "approve"])
    )
    refused(some.post("/actions/task/guarded"), 403, "PERMISSION_DENIED")
    assert ok(every.post("/actions/task/guarded")) == 1
    refused(member.post("/actions/audit/peek"), 403, "PERMISSION_DENIED")
    removed = new_user(stack, "removed")
    ok(stack.operator.post("/auth/organization/remove-member", {"memberIdOrEmail": removed.email}))
    refused(removed.post("/actions/ping"), 403, "PERMISSION_DENIED")


def test_what_the_server_cannot_run_is_refused(stack, member):
    save_action(stack, "link", type="url", target="/docs")
    save_action(stack, "handled", target="someHandler")
    refused(member.post("/actions/task/link"), 400, "VALIDATION_ERROR")
    save_action(stack, "call", type="api", target="/api/v1/x", requiredPermissions=["export"])
    refused(member.post("/actions/task/call"), 403, "PERMISSION_DENIED")
    refused(member.post("/actions/task/handled"), 404, "RESOURCE_NOT_FOUND")


def test_all_problems_with_params_are_told_at_once(stack, member):
    params = [
        {"name": "reason", "type": "text", "required": True},
        {"field": "points"},
        {"field": "size"},
        {"name": "tags", "type": "select", "multiple": True, "options": ["a"]},
        {"name": "sure", "type": "boolean"},
    ]
    save_action(stack, "ask", "return input.points", params=params)
    bad = run_action(member, "ask", points="2", size="huge", tags="a", sure=1, other=1)
    fields = refused(bad, 400, "VALIDATION_ERROR")["details"]["fields"]
    assert [(each["field"], each["code"]) for each in fields] == [
        ("reason", "required"),
        ("points", "invalid_type"),
        ("size", "invalid_option"),
        ("tags", "invalid_type"),
        ("sure", "invalid_type"),
        ("other", "unknown_field"),
    ]
    assert ok(run_action(member, "ask", reason="x", points=2, size="small", tags=["a"], sure=False)) == 2


def test_every_record_that_a_request_names_must_be_readable(stack, operator, member, task):
    save_action(stack, "touch", "return 1")
    other = ok(operator.post("/data/task", {"name": "Theirs"}), 201)["record"]
    refused(run_action(member, "touch", other), 404, "RECORD_NOT_FOUND")
    refused(run_action(member, "touch", recordId=other["id"]), 404, "RECORD_NOT_FOUND")
    refused(run_action(member, "touch", _selectedIds=[task["id"], other["id"]]), 404, "RECORD_NOT_FOUND")
    refused(run_action(member, "touch", task, recordId=other["id"]), 400, "VALIDATION_ERROR")
    for ids in ("x", [{}], ["a\0"]):
        refused(run_action(member, "touch", _selectedIds=ids), 400, "VALIDATION_ERROR")


def test_visible_and_disabled_hold_on_the_server(stack, member, task):
    visible = {"dialect": "cel", "source": "has(record.done) && !record.done && record.owner_id == os.user.id"}
    save_action(stack, "finish", "return 1", visible=visible, disabled="record.points > 5")
    assert ok(run_action(member, "finish", task)) == 1
    refused(run_action(member, "finish"), 403, "PERMISSION_DENIED")
    ok(patch(member, "task", task, points=6))
    refused(run_action(member, "finish", task), 409, "ACTION_DISABLED")
    refused(run_action(member, "finish", _selectedIds=[task["id"]]), 409, "ACTION_DISABLED")
    ok(patch(member, "task", task, done=True))
    refused(run_action(member, "finish", task), 403, "PERMISSION_DENIED")


def test_a_condition_that_cannot_be_evaluated_refuses(stack, member, task):
    save_action(stack, "odd", "return 1", disabled="record.name > 5")
    refused(run_action(member, "odd", task), 403, "PERMISSION_DENIED")


def test_a_hidden_field_counts_in_a_condition_and_is_not_given_to_the_body(stack, operator):
    user = holder(stack, {"task": CRUD}, fields={"task.points": {"readable": False, "editable": False}})
    task = ok(user.post("/data/task", {"name": "Mine"}), 201)["record"]
    save_action(stack, "show", "return 'points' in ctx.record", disabled="has(record.points) && record.points == 1")
    assert ok(run_action(user, "show", task)) is False
    ok(patch(operator, "task", task, points=1))
    refused(run_action(user, "show", task), 409, "ACTION_DISABLED")


@pytest.mark.parametrize(
    ("kind", "item", "path"),
    [
        ("action", {"body": script("1\n2\n)")}, "body.source"),
        ("action", {"body": script("", ["fs"])}, "body.capabilities[0]"),
        ("action", {"body": script("", timeoutMs=30_001)}, "body.timeoutMs"),
        ("action", {"requiredPermissions": "export"}, "requiredPermissions"),
        ("hook", {"object": "task", "events": ["beforeInsert"], "body": script("}; x = {")}, "body.source"),
        (
            "object",
            {"sharingModel": "private", "fields": {}, "actions": [{"name": "a", "body": script("(")}]},
            "actions[0].body.source",
        ),
    ],
)
def test_a_save_refuses_what_could_not_run(operator, kind, item, path):
    error = refused(operator.put(f"/meta/{kind}/broken", item), 422, "INVALID_METADATA")
    assert [issue["path"] for issue in error["issues"]] == [path]


def test_a_stored_action_that_breaks_the_rules_fails_closed(stack):
    write = "await ctx.api.object('audit').insert({name: 'ran'});"
    with earlier_rules(stack):
        save_action(stack, "typo", write + "\n)")
        save_action(stack, "loose", write, requiredPermissions="export")
    error = refused(stack.operator.post("/actions/task/typo"), 422, "SCRIPT_FAILED")
    assert error["details"]["line"] == 2
    refused(stack.operator.post("/actions/task/loose"), 422, "INVALID_METADATA")
    assert column(stack.operator, "audit") == []
