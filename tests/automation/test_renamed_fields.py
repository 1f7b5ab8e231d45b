from tests.support.approvals import act, approval, requests
from tests.support.flows import node, region
from tests.support.items import P, add_row, an_artifact, an_object, install, put, save
from tests.support.people import new_user
from tests.support.record_flows import eventually
from tests.support.records import column
from tests.support.stack import ok, refused


def test_a_waiting_run_follows_renamed_fields(stack, operator):
    approver = new_user(stack, "approver")

    def version(number, state, memo, judge):
        fields = {
            name: {"type": "text"} | ({"renamedFrom": first} if name != first else {})
            for name, first in ((state, "state"), (memo, "memo"), (judge, "judge"))
        }
        line = region(
            node("start", "start", objectName="claim", triggerType="record-after-create"),
            approval(approver, approvalStatusField=state),
            approval({"type": "field", "value": judge}, node_id="again", approvalStatusField=state),
            node("read", "get_record", objectName="claim", filter={state: "approved"}, fields=[memo]),
            node(
                "write",
                "update_record",
                objectName="claim",
                filter={"id": "{record.id}"},
                fields={memo: f"{number} {{read.record.{memo}}} {{record.{memo}}}"},
            ),
            node("tell", "notify", recipients=approver.id, title=f"{{write.result.{memo}}}", topic="done"),
        )
        flow = {"name": "review", "label": "Review", "type": "record_change", **line}
        return an_artifact(P, f"{number}.0.0", objects=[an_object("claim", **fields)], flows=[flow])

    save(operator, "permission", {"name": "readers", "isDefault": True, "objects": {"*": {"allowRead": True}}})
    install(operator, version(1, "state", "memo", "judge"))
    add_row(operator, "claim", memo="taxi", judge=approver.id)
    [first] = eventually(lambda: requests(approver))
    install(operator, version(2, "verdict", "remark", "decider"))

    ok(act(approver, first, "approve"))
    [second] = ok(approver.get("/approvals/requests", status="pending"))["data"]
    assert (second["pending_approvers"], column(operator, "claim", "verdict")) == ([approver.id], ["pending"])
    assert "resumeError" not in ok(act(approver, second, "approve"))
    assert (column(operator, "claim", "verdict"), column(operator, "claim", "remark")) == (
        ["approved"],
        ["1 taxi taxi"],
    )
    assert [each["title"] for each in ok(approver.get("/notifications", type="done"))["notifications"]] == [
        "1 taxi taxi"
    ]


def test_a_field_in_a_triggers_condition_is_not_renamed_without_it(operator):
    save(operator, "object", an_object("claim", state="text"))
    start = node(
        "start", "start", objectName="claim", triggerType="record-after-update", condition="previous.state == ''"
    )
    save(operator, "flow", {"name": "review", "label": "Review", "type": "record_change", **region(start)})
    renamed = an_object("claim", verdict={"type": "text", "renamedFrom": "state"})
    [use] = refused(put(operator, "object", renamed), 409, "DELETE_RESTRICTED")["references"]
    assert (use["path"], use["field"]) == ("nodes[0].config.condition", "state")
