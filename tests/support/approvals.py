"""An organization whose members write claims, and the routes of its inboxes and approvals."""

from tests.support.flows import edge, node, save
from tests.support.people import grant, join, new_organization, new_user
from tests.support.record_flows import eventually
from tests.support.stack import ok

CLAIM = {
    "name": "claim",
    "label": "Claim",
    "sharingModel": "public_read_write",
    "fields": {
        "name": {"type": "text", "label": "Purpose"},
        "kind": {"type": "text"},
        "salary": {"type": "number"},
        "reviewer": {"type": "text"},
        "status": {"type": "text", "readonly": True},
    },
}


def furnish(stack):
    """`north` has an admin and three members, who may not read a claim's salary. `stranger` has another."""
    operator = stack.operator
    ok(operator.put("/meta/object/claim", CLAIM))
    ok(operator.put("/meta/object/diary", {**CLAIM, "name": "diary", "sharingModel": "private"}))
    everything = dict.fromkeys(("allowRead", "allowCreate", "allowEdit", "allowDelete"), True)
    rights = {
        "objects": {"claim": everything, "diary": everything},
        "fields": {"claim.salary": {"readable": False, "editable": False}},
    }
    ok(operator.put("/meta/permission/claims", {"name": "claims", "isDefault": True, **rights}))
    stack.admin, stack.stranger = new_user(stack, "admin"), new_user(stack, "stranger")
    stack.north = new_organization(stack.admin, "north")
    new_organization(stack.stranger, "south")
    stack.ann, stack.bob, stack.cy = (join(stack, new_user(stack, name), stack.north) for name in ("ann", "bob", "cy"))
    payroll = {"objects": {"claim": everything}, "fields": {"claim.salary": {"readable": True, "editable": True}}}
    ok(operator.put("/meta/permission/payroll", {"name": "payroll", **payroll}))
    ok(grant(operator, stack.admin, "payroll"), 201)
    return stack


def add(client, object_name="claim", **values):
    return ok(client.post(f"/data/{object_name}", values), 201)["id"]


def titles(client, topic, **parameters):
    return [each["title"] for each in ok(client.get("/notifications", type=topic, **parameters))["notifications"]]


def approval(*approvers, node_id="ask", **config):
    """An approver is a client, or a rule."""
    rules = [each if isinstance(each, dict) else {"type": "user", "value": each.id} for each in approvers]
    return node(node_id, "approval", approvers=rules, **config)


def save_approval(stack, kind, ask, object_name="claim", more=(), more_edges=()):
    """For new records of that `kind`. The flow then writes its outcome into `name`, as the submitter."""
    trigger = {"objectName": object_name, "triggerType": "record-after-create", "condition": f"record.kind == '{kind}'"}
    outcomes = [
        node(label, "update_record", objectName=object_name, filter={"id": "{record.id}"}, fields={"name": text})
        for label, text in (("approve", "yes{ask.note}"), ("reject", "no: {ask.decision}"))
    ]
    edges = [edge("start", "ask"), *(edge("ask", each["id"], label=each["id"]) for each in outcomes), *more_edges]
    nodes = [node("start", "start", **trigger), ask, *outcomes, *more]
    return save(stack.operator, {"name": kind, "label": kind, "type": "record_change", "nodes": nodes, "edges": edges})


def requests(client, **parameters):
    return ok(client.get("/approvals/requests", **parameters))["data"]


def submit(client, kind, object_name="claim", **values):
    """The request that a new record opens."""
    record_id = add(client, object_name, kind=kind, **values)
    return eventually(lambda: requests(client, object=object_name, recordId=record_id))[0]


def act(client, request, verb, **body):
    return client.post(f"/approvals/requests/{request['id']}/{verb}", body)


def shown(client, request):
    return ok(client.get(f"/approvals/requests/{request['id']}"))


def history(client, request):
    return ok(client.get(f"/approvals/requests/{request['id']}/actions"))["data"]


def record_of(client, request):
    return ok(client.get(f"/data/{request['object_name']}/{request['record_id']}"))["record"]


def edit(client, request, **values):
    return client.patch(f"/data/{request['object_name']}/{request['record_id']}", values or {"name": "edited"})
