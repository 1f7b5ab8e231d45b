import pytest

from tenon.automation.v1.actions_pb2 import RunFlowActionRequest
from tenon.automation.v1.actions_pb2_grpc import FlowActionServiceStub
from tenon.records.v1.actions_pb2 import RunActionRequest
from tenon_model.errors import Reason, TenonError
from tests.support import flows
from tests.support.actions import run_action, save_action, script
from tests.support.records import column, read
from tests.support.stack import ok, refused

ONCE = {"Idempotency-Key": "once"}


@pytest.fixture
def finish(stack):
    """An action whose flow has system rights."""
    audit = flows.node("audit", "create_record", objectName="audit", fields={"name": "{record.name}: {why}"})
    close = flows.node("close", "update_record", objectName="task", filter={"id": "{taskId}"}, fields={"done": True})
    flow = flows.flow("finishing", audit, close, inputs=["taskId", "why"], outputs=["taskId"], runAs="system")
    save_action(stack, "finish", type="flow", target=flows.save(stack.operator, flow), visible="!record.done")


def test_a_member_starts_a_system_flow_by_its_action_once_and_on_the_checked_record(operator, member, task, finish):
    other = ok(operator.post("/data/task", {"name": "Theirs", "done": False}), 201)["record"]
    refused(flows.trigger(member, "finishing", taskId=task["id"]), 403, "PERMISSION_DENIED")
    refused(run_action(member, "finish", other), 404, "RECORD_NOT_FOUND")
    first, repeat = (ok(run_action(member, "finish", task, headers=ONCE, why="ok", taskId=other["id"])) for _ in "12")
    assert (first["success"], first["status"], first["output"]) == (True, "completed", {"taskId": task["id"]})
    assert repeat["runId"] == first["runId"]
    assert [read(operator, "task", each)["done"] for each in (task, other)] == [True, False]
    refused(run_action(member, "finish", task), 403, "PERMISSION_DENIED")
    assert column(operator, "audit") == ["Mine: ok"]


@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
def test_the_checks_hold_for_one_who_calls_automation_directly(stack, operator, member, task, finish):
    ok(operator.post("/actions/_activation/task/finish", {"enabled": False}))
    save_action(stack, "scripted", "return 1", target="finishing")
    for name, reason in (("finish", Reason.ACTION_DISABLED), ("scripted", Reason.VALIDATION_ERROR)):
        request = RunFlowActionRequest(action=RunActionRequest(object="task", name=name, record_id=task["id"]))
        with pytest.raises(TenonError) as caught:
            member.stub(FlowActionServiceStub).RunFlowAction(request)
        assert caught.value.reason is reason


def test_a_script_node_gets_its_inputs_and_gives_its_result(operator):
    source = "await ctx.api.object('audit').insert({name: ctx.variables.who}); return {twice: input.n * 2}"
    node = flows.node("double", "script", body=script(source), inputs={"n": "{n}"}, outputVariable="out")
    flows.save(operator, flows.flow("doubling", node, inputs=["n", "who"], outputs=["out"]))
    assert ok(flows.trigger(operator, "doubling", n=21, who="Ann"))["output"] == {"out": {"twice": 42}}
    assert column(operator, "audit") == ["Ann"]


@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"body": script("await ctx.api.object('audit').insert({}); throw new Error('Not today')")}, "Not today"),
        ({"function": "fromAModule"}, "`body`"),
    ],
)
def test_a_script_node_that_fails_fails_its_run_and_stores_nothing(operator, config, cause):
    flows.save(operator, flows.flow("failing", flows.node("fail", "script", **config)))
    assert cause in refused(flows.trigger(operator, "failing"), 400, "FLOW_FAILED")["message"]
    assert column(operator, "audit") == []
