from tests.support.approvals import act, approval, requests
from tests.support.flows import node, region, wait
from tests.support.items import P, add_row, an_artifact, an_object, install, save
from tests.support.people import new_user
from tests.support.record_flows import eventually
from tests.support.records import column, patch
from tests.support.stack import ok, refused


def test_a_run_asks_for_approval_and_gets_it_across_renames_of_its_object(stack, operator):
    approver = new_user(stack, "approver")

    def version(number, name, **keys):
        start = node("start", "start", objectName=name, triggerType="record-after-create")
        done = node("done", "update_record", objectName=name, filter={"id": "{record.id}"}, fields={"name": "approved"})
        line = region(start, wait("hold"), approval(approver), done)
        line["edges"][-1]["label"] = "approve"
        flow = {"name": "review", "label": "Review", "type": "record_change", **line}
        return an_artifact(P, f"{number}.0.0", objects=[an_object(name) | keys], flows=[flow])

    everything = {"*": {"allowRead": True, "allowEdit": True}}
    save(operator, "permission", {"name": "editors", "isDefault": True, "objects": everything})
    install(operator, version(1, "claim"))
    record = add_row(operator, "claim", name="new")
    [run] = eventually(lambda: ok(operator.get("/automation/review/runs", status="paused"))["runs"])
    install(operator, version(2, "expense", renamedFrom="claim"))
    ok(operator.post(f"/automation/review/runs/{run['id']}/resume"))
    install(operator, version(3, "cost", renamedFrom="expense"))
    [request] = eventually(lambda: requests(approver))
    assert request["object_name"] == "cost"
    refused(patch(approver, "cost", record, name="edited"), 409, "RECORD_LOCKED")
    ok(act(approver, request, "approve"))
    eventually(lambda: column(operator, "cost") == ["approved"])
