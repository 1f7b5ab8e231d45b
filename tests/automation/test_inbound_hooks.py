import hmac

from tenon_model import limits
from tests.support.flows import NOTE, create, ended, flow, node, note_names, save
from tests.support.people import join, new_organization, new_user
from tests.support.record_flows import runs_of
from tests.support.stack import ok, refused

BODY = b'\xef\xbb\xbf { "title" : "Zo\xc3\xab" }\r\n'


def hook(operator, name, *nodes, **start):
    document = flow(name, *nodes or [create("add", "{title}")], type="api", runAs="system")
    document["nodes"][0]["config"] = start
    save(operator, document)


def post(stack, path, body=BODY, secret=None, **headers):
    if secret:
        headers["X-Objectstack-Signature"] = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    return stack.http.post(f"/automation/hooks/{path}", content=body, headers=headers)


def test_a_signed_message_starts_one_run_in_the_organization_that_it_names(start_stack, database_url):
    stack = start_stack(posture="isolated", database_url=database_url)
    north, south, member = (new_user(stack, name) for name in ("north", "south", "member"))
    home, other = new_organization(north, "north"), new_organization(south, "south")
    join(stack, member, home)
    ok(stack.operator.put("/meta/object/note", NOTE))
    hook(stack.operator, "intake", hookId="in", secret="hunter2")

    first = ok(post(stack, "north/intake/in", secret="hunter2", **{"X-Idempotency-Key": "k"}), 202)
    assert ok(post(stack, f"{home}/intake/in", secret="hunter2", **{"Idempotency-Key": "k"}), 202) == first
    refused(post(stack, "north/intake/in", b"{}", "hunter2", **{"Idempotency-Key": "k"}), 422, "REQUEST_ID_REUSED")
    assert ended(north, "intake", first["messageId"])["trigger"]["type"] == "api"
    assert (note_names(north), note_names(south), len(runs_of(north, "intake"))) == (["Zoë"], [], 1)

    own = ok(north.get("/automation/intake/hook"))
    assert own["path"] == f"/api/v1/automation/hooks/{home}/intake/in"
    ok(post(stack, f"{home}/intake/in", secret=own["secret"]), 202)
    refused(member.get("/automation/intake/hook"), 403, "PERMISSION_DENIED")
    wrong = [
        post(stack, f"{name}/intake/in", secret=key) for name in (other, "nobody") for key in (None, own["secret"])
    ]
    refused(wrong[0], 401, "INVALID_SIGNATURE")
    assert len({each.text for each in wrong}) == 1

    hook(stack.operator, "intake", hookId="in", secret="hunter3")
    refused(post(stack, "north/intake/in", secret="hunter2"), 401, "INVALID_SIGNATURE")
    refused(post(stack, "north/intake/in", b"[]", "hunter3"), 400, "INVALID_REQUEST")
    refused(post(stack, "north/intake/in", b" " * 70_000, "hunter3"), 413, "PAYLOAD_TOO_LARGE")

    hook(stack.operator, "open")
    ok(post(stack, f"{other}/open/default"), 202)
    paths = ["south/open/default", "nobody/open/default", f"{other}/open/x", f"{other}/none/default", "open/default"]
    missing = [post(stack, path) for path in paths]
    ok(stack.operator.post("/automation/open/toggle", {"enabled": False}))
    missing.append(post(stack, f"{other}/open/default"))
    refused(missing[0], 404, "RESOURCE_NOT_FOUND")
    assert len({each.text for each in missing}) == 1


def test_a_body_cannot_pose_as_a_nodes_output_and_senders_are_throttled(start_stack, monkeypatch):
    monkeypatch.setattr(limits, "INBOUND_HOOKS", 2)
    monkeypatch.setattr(limits, "REFUSED_HOOKS", 1)
    operator = (stack := start_stack()).operator
    ok(operator.put("/meta/object/note", NOTE))
    rename = node("set", "update_record", objectName="note", filter={"id": "{add.id}"}, fields={"name": "renamed"})
    hook(operator, "intake", create("add", "new"), rename)
    kept = ok(operator.post("/data/note", {"name": "kept"}), 201)["id"]
    accepted = ok(post(stack, "intake/default", f'{{"add": {{"id": "{kept}"}}}}'.encode()), 202)
    ended(operator, "intake", accepted["messageId"])
    assert note_names(operator) == ["kept", "renamed"]

    guesser = {"X-Forwarded-For": "192.0.2.1"}
    refused(post(stack, "intake/a", **guesser), 404, "RESOURCE_NOT_FOUND")
    refused(post(stack, "intake/default", **guesser), 429, "TOO_MANY_REQUESTS")
    ok(post(stack, "intake/default"), 202)
    refused(post(stack, "intake/default"), 429, "TOO_MANY_REQUESTS")
