"""What a call with the session cookie gets of items, and a program does not."""

from tests.support.approvals import furnish
from tests.support.people import new_user
from tests.support.records import define
from tests.support.stack import OPERATOR, PASSWORD, ok


def browser(stack, email=OPERATOR):
    answer = stack.client().post("/auth/sign-in/email", {"email": email, "password": PASSWORD})
    cookie = {"cookie": answer.headers["set-cookie"].partition(";")[0]}
    return lambda path, **parameters: ok(stack.client().get(path, headers=cookie, **parameters))


def names(listed):
    return [each["name"] for each in listed]


def test_the_console_is_given_the_platforms_items_and_each_objects_live_actions(start_stack):
    stack = start_stack()
    operator, read = stack.operator, browser(stack)
    define(stack, "task", {"name": "text"})
    for name in ("open", "shut"):
        action = {"name": name, "label": name, "objectName": "task", "type": "url", "target": "/x"}
        ok(operator.put(f"/meta/action/{name}", action))
    ok(operator.post("/meta/action/shut/toggle", {"enabled": False}))
    task, *others = read("/meta/object")["items"]
    assert names(task["actions"]) == ["open"]
    assert {"sys_audit_log", "sys_approval_request"} <= set(names(others))
    assert names(read("/meta/app")["items"]) == ["account", "setup"]
    member = browser(stack, new_user(stack, "ann").email)
    assert names(member("/meta/app")["items"]) == ["account"]
    assert member("/auth/me/permissions")["objects"]["sys_user"]["allowRead"] is True
    [plain] = ok(operator.get("/meta/object"))["items"]
    assert ("actions" in plain, ok(operator.get("/meta/app"))["items"]) == (False, [])


def test_studio_edits_an_item_without_the_marks_that_its_schemas_refuse(start_stack):
    stack = start_stack()
    define(stack, "task", {"name": "text"})
    define(stack, "task", {"title": "text"}, parameters={"mode": "draft"})
    read, marks = browser(stack), {"_draft", "_diagnostics"}
    assert marks.isdisjoint(read("/meta/object/task", state="draft")["item"])
    layers = read("/meta/object/task/layers")
    assert (marks & layers["effective"].keys(), layers["_diagnostics"]) == (set(), {"valid": True})
    assert marks <= ok(stack.operator.get("/meta/object/task", state="draft"))["item"].keys()


def test_an_object_gets_no_button_that_names_a_hidden_field(start_stack):
    world = furnish(start_stack(posture="isolated"))
    uses = {"kind": {"params": [{"field": "kind"}]}, "pay": {"params": [{"field": "salary"}]}}
    for name, keys in (uses | {"rich": {"visible": "record.salary > 5"}}).items():
        action = {"name": name, "label": name, "objectName": "claim", "type": "url", "target": "/x", **keys}
        ok(world.operator.put(f"/meta/action/{name}", action))
    admins, anns = (browser(world, each.email)("/meta/object")["items"][0] for each in (world.admin, world.ann))
    assert (names(admins["actions"]), names(anns["actions"])) == (["kind", "pay", "rich"], ["kind"])
    assert "salary" not in str(anns)
