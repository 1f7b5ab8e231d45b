import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon.records.v1.scripts_pb2 import RunScriptRequest, ScriptData
from tenon.records.v1.scripts_pb2_grpc import ScriptServiceStub
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_rpc.messages import to_json
from tests.support.acting import acting
from tests.support.actions import run_action, save_action, script
from tests.support.people import join, new_organization
from tests.support.records import CRUD, column, define, holder, patch, read
from tests.support.stack import ok, refused

AUDIT = "await ctx.api.object('audit').insert({name: 'ran'});"
FINISH = AUDIT + "return await ctx.api.object('task').update({id: ctx.recordId, done: true})"
ONCE = {"Idempotency-Key": "once"}


def test_a_script_has_system_rights_and_knows_its_caller(stack, operator, member, task):
    save_action(
        stack,
        "finish",
        AUDIT + "return [ctx.user, ctx.session, await ctx.api.object('audit').findOne({orderBy: 'name'})]",
    )
    user, session, audit = ok(run_action(member, "finish", task))
    assert user["id"] == session["userId"] == audit["created_by"] == task["owner_id"]
    assert (user["isPlatformAdmin"], session["organizationId"]) == (False, DEFAULT_ORGANIZATION_ID)
    assert column(operator, "audit") == ["ran"]


def test_a_script_that_fails_stores_nothing(stack, operator, member):
    endings = {
        "throw new Error('No')": (400, "VALIDATION_ERROR"),
        "throw Object.assign(new Error('No'), {status: 409})": (409, "RESOURCE_CONFLICT"),
        "null.x": (422, "SCRIPT_FAILED"),
        "for (;;) {}": (422, "SCRIPT_FAILED"),
        "const f = () => f() + 1; f()": (422, "SCRIPT_FAILED"),
        "new Uint8Array(1e9)": (422, "SCRIPT_FAILED"),
    }
    for ending, refusal in endings.items():
        save_action(stack, "fail", body=script(AUDIT + ending, timeoutMs=20))
        assert refused(member.post("/actions/task/fail"), *refusal)["details"]["action"] == "fail"
    assert column(operator, "audit") == []


def test_of_two_clicks_at_once_one_finds_the_condition_false(stack, operator, member, task):
    save_action(stack, "finish", FINISH, visible="!record.done")
    with ThreadPoolExecutor(4) as threads:
        statuses = threads.map(lambda _: run_action(member, "finish", task).status_code, range(4))
    assert sorted(statuses) == [200, 403, 403, 403]
    assert column(operator, "audit") == ["ran"]


def test_a_repeat_gives_the_first_result_while_its_record_may_be_read(stack, operator, member, task):
    save_action(stack, "finish", FINISH, visible="!record.done")
    first = ok(run_action(member, "finish", task, headers=ONCE))
    assert first["done"] is True
    assert ok(run_action(member, "finish", task, headers=ONCE)) == first
    refused(run_action(member, "finish", task, headers=ONCE, other=1), 422, "REQUEST_ID_REUSED")
    ok(patch(operator, "task", task, owner_id=holder(stack, {}).id))
    assert ok(run_action(member, "finish", task, headers=ONCE)) == {"success": True}
    assert column(operator, "audit") == ["ran"]


def test_an_update_writes_its_patch_under_the_params_and_says_how_to_undo_it(stack, member, task):
    save_action(stack, "close", operation="update", patch={"done": True, "points": 1}, undoable=True)
    result = ok(run_action(member, "close", task, points=3))
    assert result["record"] == read(member, "task", task)
    assert (result["operation"], result["object"], result["id"]) == ("update", "task", task["id"])
    assert result["undo"] == {
        "type": "update",
        "objectName": "task",
        "recordId": task["id"],
        "undoData": {"done": False, "points": None},
        "redoData": {"done": True, "points": 3},
    }
    refused(run_action(member, "close"), 400, "VALIDATION_ERROR")
    refused(run_action(holder(stack, {"task": {"allowRead": True}}), "close", task), 403, "PERMISSION_DENIED")


def test_a_script_that_cannot_write_runs_while_another_holds_the_writer(stack, member, task):
    save_action(stack, "count", body=script("return ctx.api.object('task').count()", ["api.read"]))
    with stack.node.database("environment").write():
        assert ok(run_action(member, "count", task, headers=ONCE)) == 1


@pytest.mark.parametrize("posture", ["group", "isolated"])
def test_a_script_sees_one_organization(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    define(stack, "task", {"name": "text"})
    source = "await ctx.api.object('task').insert({name: 'new'}); return ctx.api.object('task').find({orderBy: 'name'})"
    save_action(stack, "list", source)
    first, second = (new_organization(stack.operator, name) for name in ("first", "second"))
    ann, bob = (holder(stack, {"task": CRUD}, organization) for organization in (first, second))
    _, theirs = (ok(user.post("/data/task", {"name": name}), 201)["record"] for user, name in ((ann, "a"), (bob, "b")))
    assert [each["name"] for each in ok(run_action(ann, "list"))] == ["a", "new"]
    refused(run_action(ann, "list", theirs), 404, "RECORD_NOT_FOUND")
    if posture == "group":
        join(stack, ann, second)
        ok(ann.post("/auth/organization/set-active", {"organizationId": first}))
        found = ok(run_action(ann, "list", theirs))
        assert [(each["name"], each["organization_id"]) for each in found] == [("b", second), ("new", second)]


def run_script(stack, client, source, request_id="step", **given):
    data = ScriptData(input=to_json(given), variables=to_json({"total": 2}))
    request = RunScriptRequest(name="tested.node", body=to_json(script(source)), data=data)
    metadata = [("authorization", f"Bearer {client.token}"), ("idempotency-key", request_id)]
    answer = ScriptServiceStub(stack.grpc).RunScript(request, metadata=metadata)
    return json.loads(answer.result.text or "null")


def test_a_nodes_script_runs_once_with_the_rights_of_its_run(stack, operator, task):
    system = acting(stack, DEFAULT_ORGANIZATION_ID, system=True)
    source = AUDIT + "return input.n + ctx.variables.total"
    assert [run_script(stack, system, source, n=n) for n in (1, 5)] == [3, 3]
    assert [run_script(stack, system, "", "nothing") for _ in range(2)] == [None, None]
    with pytest.raises(TenonError) as caught:
        run_script(stack, acting(stack, DEFAULT_ORGANIZATION_ID, task["owner_id"]), source, "other", n=1)
    assert caught.value.reason is Reason.PERMISSION_DENIED
    assert column(operator, "audit") == ["ran"]


@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
def test_a_script_that_holds_sqlites_writer_gets_less_cpu(stack, operator, monkeypatch):
    monkeypatch.setattr(limits, "SOLE_WRITER_CPU_MS", 1)
    for name, capabilities in (("reader", []), ("writer", ["api.write"])):
        save_action(stack, name, body=script("for (let i = 0; i < 1e6; i++); return 1", capabilities))
    assert ok(run_action(operator, "reader")) == 1
    assert refused(run_action(operator, "writer"), 422, "SCRIPT_FAILED")["limit"] == "cpu"
