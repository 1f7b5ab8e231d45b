"""An organization whose members write claims, and the routes of its inboxes and approvals."""

from tests.support.people import grant, join, new_organization, new_user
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
