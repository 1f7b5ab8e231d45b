from tests.support.approvals import CLAIM, act, approval, edit, record_of, requests, save_approval, submit, titles
from tests.support.stack import ok, refused


def test_a_restore_brings_a_request_back_with_its_lock_and_takes_a_later_one_away_with_its(place, serve, file):
    stack = serve(place)
    operator = stack.operator
    ok(operator.put("/meta/object/claim", CLAIM))
    save_approval(stack, "held", approval({"type": "org_membership_level", "value": "owner"}))
    request = submit(operator, "held")
    place.run("backup", file)
    ok(act(operator, request, "reject"))
    later = submit(operator, "held", id="later")
    place.run("restore", file, "--replace")

    operator = stack.sign_in()
    assert [(each["id"], each["status"]) for each in requests(operator)] == [(request["id"], "pending")]
    assert len(titles(operator, "approval.requested")) == 1
    refused(edit(operator, request), 409, "RECORD_LOCKED")
    ok(act(operator, request, "approve"))
    assert record_of(operator, request)["name"] == "yes"
    ok(operator.post("/data/claim", {"id": "later"}), 201)
    ok(edit(operator, later))
