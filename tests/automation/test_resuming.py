"""What a member may change by resuming a run that they started."""

import pytest

from tests.support.approvals import add, furnish
from tests.support.flows import flow, node, save, trigger, wait
from tests.support.record_flows import eventually, on_change, runs_of
from tests.support.stack import Stack, ok, refused


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    stack = furnish(Stack(tmp_path_factory.mktemp("resuming"), posture="isolated"))
    yield stack
    stack.close()


@pytest.mark.parametrize("run_as", ["user", "system"])
def test_a_member_cannot_cut_short_the_timer_that_their_write_has_set(world, run_as):
    on_change(world, run_as, "claim", "after-create", wait("hold", "P1D"), run_as=run_as)
    add(world.ann)
    path = f"/automation/{run_as}/runs/{eventually(lambda: runs_of(world.ann, run_as, status='paused'))[0]['id']}"
    refused(world.ann.post(f"{path}/resume"), 403, "PERMISSION_DENIED")
    assert ok(world.admin.post(f"{path}/resume"))["status"] == "completed"


def test_a_member_sets_no_variable_of_the_authors_for_a_node_that_has_more_rights_than_they(world):
    price = node("price", "assignment", assignments={"amount": 5})
    save(world.operator, flow("pay", inputs=["amount"], outputs=["amount"], runAs="system"))
    pay = node("pay", "subflow", flowName="pay", input={"amount": "{amount}"}, outputVariable="paid")
    save(world.operator, flow("own", price, wait("hold", "P1D"), outputs=["amount"]))
    save(world.operator, flow("order", price, wait("hold"), pay, outputs=["paid"]))
    own, order = (
        f"/automation/{name}/runs/{ok(trigger(world.ann, name))['runId']}/resume" for name in ("own", "order")
    )
    assert ok(world.ann.post(own, {"inputs": {"amount": 999}}))["output"] == {"amount": 999}
    answer = world.ann.post(order, {"inputs": {"amount": 999}})
    assert (answer.status_code, "unknown_field" in answer.text) == (400, True)
    assert ok(world.ann.post(order))["output"] == {"paid": {"amount": 5}}


def test_no_input_poses_as_the_caller(world):
    who = node("who", "assignment", assignments={"caller": "{$User.Id}"})
    save(world.operator, flow("who", who, inputs=["userId"], outputs=["caller"], runAs="system", type="screen"))
    posed = {"userId": world.bob.id, "$User": {"Id": world.bob.id}, "$User.Id": world.bob.id}
    assert ok(trigger(world.ann, "who", **posed))["output"] == {"caller": world.ann.id}
