"""A record's lock never outlives its request."""

import pytest
import sqlalchemy as sa

from tenon_automation import tables
from tenon_automation.approvals import holds
from tenon_automation.approvals.holds import RecordHolds
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.upkeep import Upkeep
from tenon_automation.purges import PurgeFollower
from tenon_automation.store import Store
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tests.automation.test_run_upkeep import chores  # noqa: F401
from tests.support.approvals import CLAIM, act, add, approval, edit, record_of, requests, save_approval, shown, submit
from tests.support.record_flows import eventually, runs_of
from tests.support.stack import ok, refused


@pytest.fixture
def operator(stack, monkeypatch):
    monkeypatch.setattr(holds, "_SOON", 50)
    monkeypatch.setattr(holds, "_OBJECT_MAY_RETURN", 50)
    ok(stack.operator.put("/meta/object/claim", CLAIM))
    save_approval(
        stack, "held", approval({"type": "org_membership_level", "value": "owner"}, approvalStatusField="status")
    )
    return stack.operator


def cut_short(monkeypatch, method, *, after):
    """While the returned list is empty, each call ends as if the process had died before or after it."""
    real, calls, mended = getattr(RecordHolds, method), [], []

    def failing(*arguments):
        if mended or after:
            real(*arguments)
        if not mended:
            calls.append(arguments)
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "Cut short.")

    monkeypatch.setattr(RecordHolds, method, failing)
    return calls, mended


def stored(stack):
    store = Store(stack.node.database_of("automation"), stack.node.cipher())
    with store.read(None) as tx:
        return RequestRows(store.cipher).find(tx, sa.true()), tx.execute(tables.approval_actions.select()).all()


def test_cancelling_the_run_or_deleting_the_record_ends_the_request(operator):
    request = submit(operator, "held")
    ok(operator.post(f"/automation/held/runs/{request['flow_run_id']}/cancel"))
    assert (ok(edit(operator, request))["record"]["status"], shown(operator, request)["status"]) == (
        "recalled",
        "cancelled",
    )

    request = submit(operator, "held")
    ok(operator.delete(f"/data/claim/{request['record_id']}"))
    assert eventually(lambda: shown(operator, request).get("cancel_reason")) == "record_deleted"
    assert len(runs_of(operator, "held", status="cancelled")) == 2
    refused(act(operator, request, "approve"), 409, "INVALID_STATE")


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_an_opening_that_is_cut_short_is_finished_once_or_undone(operator, monkeypatch, is_cancelled):
    calls, mended = cut_short(monkeypatch, "lock", after=True)
    record = {"object_name": "claim", "record_id": add(operator, kind="held")}
    eventually(lambda: calls)
    refused(edit(operator, record), 409, "RECORD_LOCKED")
    if is_cancelled:
        ok(operator.post(f"/automation/held/runs/{runs_of(operator, 'held')[0]['id']}/cancel"))
        eventually(lambda: edit(operator, record).is_success)
        assert requests(operator) == []
    else:
        mended.append(True)
        [request] = eventually(lambda: requests(operator))
        ok(act(operator, request, "approve"))
        assert record_of(operator, request)["name"] == "yes"


def test_a_release_that_is_cut_short_is_finished_after_a_restart_though_the_flow_is_gone(stack, operator, monkeypatch):
    request = submit(operator, "held")
    ok(operator.delete("/automation/held"))
    _, mended = cut_short(monkeypatch, "_unlock", after=False)
    assert ok(act(operator, request, "reject"))["resumeError"]
    stack.restart()
    refused(edit(operator, request), 409, "RECORD_LOCKED")
    mended.append(True)
    eventually(lambda: edit(operator, request).is_success)
    assert record_of(operator, request)["status"] == "rejected"


def test_purges_and_the_limit_reach_requests(chores, stack, operator, monkeypatch):  # noqa: F811
    ended, request = submit(operator, "held"), submit(operator, "held", reviewer="DESTROY ME")
    ok(act(operator, ended, "approve"))
    monkeypatch.setattr(limits, "STORED_APPROVAL_BYTES", 1)
    chores[Upkeep]()
    assert [each["id"] for each in requests(operator)] == [request["id"]]

    fields = {name: field for name, field in CLAIM["fields"].items() if name != "reviewer"}
    ok(operator.put("/meta/object/claim", CLAIM | {"fields": fields}, force="true"))
    ok(operator.post("/meta/_purge", {"all": True}))
    assert "DESTROY ME" in repr(stored(stack))
    chores[PurgeFollower]()
    assert "DESTROY ME" not in repr(stored(stack))
    assert shown(operator, request)["status"] == "pending"

    ok(operator.delete("/automation/held"))
    ok(operator.delete("/meta/object/claim", force="true"))
    ok(operator.post("/meta/_purge", {"all": True}))
    chores[PurgeFollower]()
    assert stored(stack) == ([], [])
