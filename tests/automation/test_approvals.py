from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.approvals import (
    CLAIM,
    act,
    add,
    approval,
    edit,
    furnish,
    history,
    record_of,
    requests,
    save_approval,
    shown,
    submit,
    titles,
)
from tests.support.flows import edge, flow, node
from tests.support.people import ORGANIZATION, join, new_user
from tests.support.record_flows import eventually, runs_of
from tests.support.stack import Stack, ok, refused

NOBODY = {"type": "position", "value": "vacant"}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    stack = furnish(Stack(tmp_path_factory.mktemp("approvals"), posture="group"))
    yield stack
    stack.close()


def test_a_record_is_locked_until_its_approver_decides_and_the_flow_goes_on(world):
    ann, bob = world.ann, world.bob
    outputs = [{"key": "note", "required": True}]
    save_approval(world, "plain", approval(bob, approvalStatusField="status", decisionOutputs=outputs))
    request = submit(ann, "plain", name="train")
    assert (request["pending_approvers"], request["payload"]["status"]) == ([bob.id], "pending")
    assert [each["id"] for each in requests(bob, approverId=f"{bob.email},role:x", status="pending")] == [request["id"]]
    assert titles(bob, "approval.requested") == ["Approval requested: plain"]
    refused(edit(ann, request), 409, "RECORD_LOCKED")
    refused(world.admin.post(f"/automation/plain/runs/{request['flow_run_id']}/resume"), 403, "PERMISSION_DENIED")
    for body in {}, {"outputs": {"note": " "}}, {"outputs": {"note": "!", "other": 1}}, {"outputs": {"note": {"a": 1}}}:
        refused(act(bob, request, "approve", **body), 400, "VALIDATION_FAILED")

    done = ok(act(bob, request, "approve", comment="Fine", actor_id=bob.id, outputs={"note": "!"}))
    assert (done["finalized"], done["resumed"], done["request"]["status"]) == (True, True, "approved")
    assert [record_of(ann, request)[key] for key in ("name", "status")] == ["yes!", "approved"]
    assert shown(ann, request)["payload"]["name"] == "train"
    assert [(each["action"], each["actor_name"], each.get("comment")) for each in history(ann, request)] == [
        ("submit", "ann", None),
        ("approve", "bob", "Fine"),
    ]
    refused(act(bob, request, "reject"), 409, "INVALID_STATE")


def test_only_those_who_take_part_see_or_change_a_request(world):
    ann, bob, cy = world.ann, world.bob, world.cy
    leaver = join(world, new_user(world, "leaver"), world.north)
    save_approval(world, "guarded", approval(bob, leaver, world.stranger))
    request = submit(ann, "guarded")
    assert request["pending_approvers"] == [bob.id, leaver.id, f"user:{world.stranger.id}"]
    ok(world.admin.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": leaver.email}))
    for other in cy, leaver, world.stranger:
        assert requests(other, recordId=request["record_id"]) == []
        refused(other.get(f"/approvals/requests/{request['id']}/actions"), 404, "REQUEST_NOT_FOUND")
    for other in leaver, world.stranger:
        refused(act(other, request, "approve"), 404, "REQUEST_NOT_FOUND")
    for client, verb in (cy, "approve"), (ann, "approve"), (ann, "revise"), (bob, "recall"), (bob, "remind"):
        refused(act(client, request, verb), 403, "FORBIDDEN")
    refused(act(world.admin, request, "approve", actorId=bob.id), 403, "FORBIDDEN")
    ok(act(ann, request, "recall"))
    assert record_of(ann, request)["name"] == "no: recall"


def test_a_viewer_gets_only_what_they_may_read_of_the_record(world):
    save_approval(world, "paid", approval(world.bob))
    request = submit(world.admin, "paid", name="raise", salary=7)
    assert (request["payload"]["salary"], "salary" in shown(world.bob, request)["payload"]) == (7, False)

    save_approval(world, "private", approval(world.bob), "diary")
    request = submit(world.ann, "private", "diary", name="hush")
    ok(act(world.ann, request, "comment", comment="hush hush"))
    assert (request["record_title"], history(world.ann, request)[1]["comment"]) == ("hush", "hush hush")
    seen = requests(world.bob), history(world.bob, request), ok(world.bob.get("/notifications"))
    assert "hush" not in str([seen, ok(act(world.bob, request, "approve"))])


@pytest.mark.parametrize(
    ("config", "finalized"),
    [
        ({"behavior": "unanimous"}, [False, False, True]),
        ({"behavior": "quorum", "minApprovals": 2}, [False, True]),
        ({"behavior": "per_group"}, [False, False, True]),
        ({"behavior": "first_response"}, [True]),
    ],
)
def test_the_behavior_says_how_many_must_approve(world, config, finalized):
    rules = (
        {"type": "field", "value": "reviewer", "group": "peers"},
        {"type": "expression", "value": f"current.name == 'x' ? ['{world.cy.id}'] : []", "group": "peers"},
        {"type": "org_membership_level", "value": "owner"},
    )
    request = submit(
        world.ann,
        save_approval(world, config["behavior"], approval(*rules, **config)),
        name="x",
        reviewer=world.bob.email,
    )
    approvers = (world.bob, world.cy, world.admin)[: len(finalized)]
    assert [ok(act(each, request, "approve"))["finalized"] for each in approvers] == finalized
    assert record_of(world.ann, request)["name"] == "yes"


def test_without_approvers_a_request_waits_for_an_admin_fails_or_passes(world):
    ann = world.ann
    request = submit(ann, save_approval(world, "rescued", approval(NOBODY, {"type": "manager"}, behavior="unanimous")))
    assert request["pending_approvers"] == ["position:vacant", "manager:"]
    assert ok(act(world.admin, request, "approve"))["finalized"]
    assert history(ann, request)[-1]["via_override"]
    for policy, status, name in ("fail", "failed", "x"), ("auto_approve", "completed", "yes"):
        record_id = add(ann, name="x", kind=save_approval(world, policy, approval(NOBODY, onEmptyApprovers=policy)))
        eventually(lambda policy=policy, status=status: runs_of(ann, policy, status=status))
        assert ok(ann.patch(f"/data/claim/{record_id}", {"reviewer": "free"}))["record"]["name"] == name
        assert requests(ann, recordId=record_id) == []


def test_a_request_is_returned_and_resubmitted_until_its_revisions_are_used_up(world):
    ann, bob = world.ann, world.bob
    edges = edge("ask", "mend", label="revise"), edge("mend", "ask", type="back")
    ask = approval(bob, maxRevisions=1, approvalStatusField="status")
    save_approval(world, "revised", ask, more=[node("mend", "approval_revise")], more_edges=edges)
    first = submit(ann, "revised")
    assert ok(act(bob, first, "revise"))["request"]["status"] == "returned"
    assert ok(edit(ann, first))["record"]["status"] == "returned"
    refused(act(bob, first, "resubmit"), 403, "FORBIDDEN")
    ok(act(ann, first, "resubmit"))
    [second] = requests(ann, recordId=first["record_id"], status="pending")
    assert (second["round"], second["payload"]["name"]) == (2, "edited")
    refused(act(ann, first, "resubmit"), 409, "INVALID_STATE")
    assert ok(act(bob, second, "revise"))["autoRejected"]
    assert record_of(ann, first)["name"] == "no: reject"

    ok(act(bob, other := submit(ann, "revised"), "revise"))
    assert ok(act(ann, other, "recall"))["request"]["status"] == record_of(ann, other)["status"] == "recalled"
    assert [run["id"] for run in runs_of(ann, "revised", status="cancelled")] == [other["flow_run_id"]]


def test_places_are_handed_on_and_people_are_told(world):
    ann, bob, cy, admin = world.ann, world.bob, world.cy, world.admin
    request = submit(ann, save_approval(world, "handed", approval(bob, admin, behavior="unanimous")))
    assert ok(act(ann, request, "remind"))["notified"] == 2
    refused(act(ann, request, "remind"), 429, "THROTTLED")
    refused(act(bob, request, "revise"), 400, "VALIDATION_FAILED")
    ok(act(bob, request, "request-info", comment="Why?"))
    assert titles(ann, "approval.request_info") == ["An approver has a question: handed"]
    refused(act(bob, request, "reassign", to=cy.id, **{"from": admin.id}), 403, "FORBIDDEN")
    assert not ok(act(admin, request, "approve"))["finalized"]
    refused(act(admin, request, "approve"), 409, "INVALID_STATE")
    for successor in admin, world.stranger:
        refused(act(bob, request, "reassign", to=successor.id), 400, "VALIDATION_FAILED")
    assert ok(act(bob, request, "reassign", to=cy.email))["request"]["pending_approvers"] == [cy.id]
    refused(act(bob, request, "approve"), 403, "FORBIDDEN")
    assert ok(act(cy, request, "approve"))["finalized"]


@pytest.mark.parametrize(
    ("action", "status", "is_handed_on"),
    [
        ("notify", "pending", False),
        ("reassign", "pending", True),
        ("auto_approve", "approved", False),
        ("auto_reject", "rejected", False),
    ],
)
def test_an_overdue_request_escalates(world, action, status, is_handed_on):
    escalation = {"timeoutHours": 0.00001, "action": action, "escalateTo": world.cy.id}
    request = submit(world.ann, save_approval(world, f"late_{action}", approval(world.bob, escalation=escalation)))
    eventually(lambda: "escalate" in [each["action"] for each in history(world.ann, request)])
    after = shown(world.ann, request)
    assert (after["status"], after["pending_approvers"] == [world.cy.id]) == (status, is_handed_on)
    assert f"Your request is overdue: late_{action}" in titles(world.ann, "approval.sla_breached")


def test_a_rejection_never_follows_the_approve_edge(world):
    name = save_approval(world, "one_way", approval(world.bob))
    document = ok(world.operator.get(f"/automation/{name}"))
    ok(world.operator.put(f"/automation/{name}", document | {"edges": document["edges"][:2]}))
    request = submit(world.ann, name, name="x")
    ok(act(world.bob, request, "reject"))
    assert record_of(world.ann, request)["name"] == "x"


@pytest.mark.parametrize(
    "ask",
    [
        approval(NOBODY, behaviour="unanimous"),
        approval(NOBODY | {"organization": "$root"}),
        approval({"type": "expression", "value": "record.owner_id"}),
        approval(NOBODY, decisionOutputs=["decision"]),
    ],
)
def test_a_config_that_could_not_be_kept_to_is_refused_when_it_is_saved(world, ask):
    assert world.operator.put("/meta/flow/wrong", flow("wrong", ask)).status_code == 422


def test_two_decisions_at_once_settle_a_request_once(start_stack, database_url):
    world = furnish(start_stack(database_url=database_url, posture="isolated"))
    save_approval(world, "raced", approval(world.bob, world.cy))
    for _ in range(3):
        request = submit(world.ann, "raced")
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(act, (world.bob, world.cy), [request] * 2, ("approve", "reject")))
        assert sorted(each.status_code for each in answers) == [200, 409]
        assert record_of(world.ann, request)["name"] == ("yes" if answers[0].is_success else "no: reject")
        assert len(history(world.ann, request)) == 2


def test_without_a_wall_too_a_removed_member_sees_and_decides_nothing(start_stack):
    stack = start_stack()
    leaver = new_user(stack, "leaver")
    ok(stack.operator.put("/meta/object/claim", CLAIM))
    request = submit(stack.operator, save_approval(stack, "left", approval(leaver)))
    assert (len(requests(leaver)), len(titles(leaver, "approval.requested"))) == (1, 1)
    ok(stack.operator.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": leaver.email}))
    assert (requests(leaver), titles(leaver, "approval.requested")) == ([], [])
    refused(act(leaver, request, "approve"), 404, "REQUEST_NOT_FOUND")
