import json
import threading
from itertools import pairwise

import pytest
from standardwebhooks import Webhook

from tenon_automation import tables
from tenon_model.objects.values import MASK
from tests.support.deliveries import deliveries, redeliver, settled, stored
from tests.support.items import add_row
from tests.support.people import new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import create_many, define, save_object
from tests.support.stack import ok, refused

JSON = {"Content-Type": "application/json"}


def save_flow(stack, config, *before, name="call", start=None):
    """Its input is `word`, and its output `answer` has the node's outputs."""
    keep = {"answer": {key: f"{{call.{key}}}" for key in ("status", "response", "deliveryId")}}
    steps = [
        ("start", "start", start or {}),
        *before,
        ("call", "http", config),
        ("keep", "assignment", {"assignments": keep}),
    ]
    flow = {
        "name": name,
        "label": name,
        "type": "autolaunched",
        "variables": [
            {"name": "word", "type": "text", "isInput": True},
            {"name": "answer", "type": "object", "isOutput": True},
        ],
        "nodes": [{"id": key, "type": kind, "label": key, "config": keys} for key, kind, keys in steps],
        "edges": [{"id": one[0], "source": one[0], "target": other[0]} for one, other in pairwise(steps)],
    }
    ok(stack.operator.put(f"/meta/flow/{name}", flow))


def trigger(stack, word="a"):
    return stack.operator.post("/automation/call/trigger", {"params": {"word": word}})


def answer(stack, word="a"):
    return ok(trigger(stack, word))["output"]["answer"]


@pytest.fixture
def stack(start_stack):
    return start_stack()


def test_values_stay_data_and_each_run_has_an_idempotency_key(stack, receiver):
    config = {"url": receiver.url + "/in/{word}?q={word}", "method": "put", "headers": {"X-Word": "{word}"}}
    save_flow(stack, config | {"body": {"word": "{word}"}})
    assert answer(stack, 'a/b?c=d&"e') == answer(stack) == {"status": 200, "response": None}
    got, other = receiver.requests
    assert (got.method, got.path) == ("PUT", "/in/a%2Fb%3Fc%3Dd%26%22e?q=a%2Fb%3Fc%3Dd%26%22e")
    assert (got.json, got.headers["content-type"]) == ({"word": 'a/b?c=d&"e'}, "application/json")
    assert got.headers["idempotency-key"] != other.headers["idempotency-key"]
    for word in ("..", "a\r\nX-Other: b"):
        refused(trigger(stack, word), 400, "FLOW_FAILED")
    assert len(receiver.requests) == 2


def test_an_answer_is_json_or_text_or_a_failure(stack, receiver):
    save_flow(stack, {"url": "{word}"})
    receiver.answers = {
        "/json": (201, JSON, b'{"rate": [0.1234567890123456789]}'),
        "/text": (200, {"Content-Type": "text/plain; charset=latin-1"}, "Zoë".encode("latin-1")),
        "/broken": (200, JSON, b'{"rate'),
        "/binary": (200, {}, b"\xff\xfe"),
        "/large": (200, {}, b"a" * 1_100_000),
        "/refused": (503, {}, b""),
    }
    assert answer(stack, f"{receiver.url}/json") == {"status": 201, "response": {"rate": [0.1234567890123456789]}}
    assert answer(stack, f"{receiver.url}/text")["response"] == "Zoë"
    for path in ("broken", "binary", "large", "refused"):
        error = refused(trigger(stack, f"{receiver.url}/{path}"), 400, "FLOW_FAILED")
    assert "HTTP 503" in error["message"]

    for setting in ("off", "other.test"):
        stack.restart(OS_OUTBOUND=setting)
        assert "OS_OUTBOUND" in refused(trigger(stack, receiver.url), 400, "FLOW_FAILED")["message"]
    assert receiver.at("/") == []


def test_credentials_reach_the_request_and_no_run_log(start_stack, database_url, receiver):
    stack = start_stack(database_url=database_url)
    receiver.answers["/echo"] = lambda handler: (200, {}, f"{handler.path} {handler.headers['authorization']}".encode())
    save_flow(stack, {"url": f"{receiver.url}/echo?token=hunter2", "headers": {"Authorization": "Bearer hunter3"}})
    assert answer(stack)["response"] == f"/echo?token={MASK} {MASK}"
    [got] = receiver.requests
    assert (got.path, got.headers["authorization"]) == ("/echo?token=hunter2", "Bearer hunter3")
    [run] = ok(stack.operator.get("/automation/call/runs"))["runs"]
    states = [stack.node.cipher().unseal(row.state) for row in stored(stack, tables.runs.select())]
    kept = repr([states, stored(stack, tables.flow_versions.select())])
    assert "hunter" not in json.dumps(ok(stack.operator.get(f"/automation/call/runs/{run['id']}"))) + kept


def test_a_run_that_waited_uses_the_newest_secret_of_its_own_address(stack, receiver):
    def save(path, secret):
        config = {"url": f"{receiver.url}/{path}", "headers": {"X-Api-Key": secret}}
        save_flow(stack, config, ("ask", "screen", {"waitForInput": True}))

    save("old", "first")
    run_id = ok(trigger(stack))["runId"]
    save("old", "rotated")
    save("new", "another")
    ok(stack.operator.post(f"/automation/call/runs/{run_id}/resume", {}))
    assert [(each.path, each.headers["x-api-key"]) for each in receiver.requests] == [("/old", "rotated")]


def test_a_durable_request_is_signed_and_retried_under_its_id(start_stack, database_url, receiver, quick_retries):
    stack = start_stack(database_url=database_url)
    statuses = [200, 500]
    receiver.answers["/"] = lambda _: (statuses.pop(), {}, b"")
    save_flow(stack, {"url": receiver.url, "durable": True, "signingSecret": "hunter2", "body": {"word": "{word}"}})
    delivery_id = answer(stack, "unseen")["deliveryId"]
    [delivery] = settled(stack.operator)
    assert [delivery[key] for key in ("id", "kind", "source", "status")] == [delivery_id, "http", "call", "delivered"]
    assert [Webhook(b"hunter2").verify(each.body, each.headers) for each in receiver.requests] == [
        {"word": "unseen"}
    ] * 2
    assert {(each.method, each.headers["webhook-id"]) for each in receiver.requests} == {("POST", delivery_id)}
    assert [word for word in ("hunter2", "unseen") if word in repr(stored(stack, tables.deliveries.select()))] == []


def test_a_purge_destroys_the_bodies_that_may_hold_its_values(start_stack, database_url, receiver):
    stack = start_stack(database_url=database_url, OS_OUTBOUND="off")
    define(stack, "note", {"name": "text", "pay": "text"})
    add_row(stack.operator, "note", name="a", pay="unseen")
    config = {"url": receiver.url, "durable": True, "body": "{found}"}
    save_flow(stack, config)
    other = answer(stack)["deliveryId"]
    save_flow(stack, config, ("get", "get_record", {"objectName": "note", "outputVariable": "found"}))
    answer(stack)
    ok(save_object(stack, "note", {"name": "text"}, {"force": "true"}))
    ok(stack.operator.post("/meta/_purge", {"all": True}))
    [cancelled] = eventually(lambda: deliveries(stack.operator, status="cancelled"), 30)
    assert [row.id for row in stored(stack, tables.deliveries.select()) if row.payload] == [other]
    refused(redeliver(stack.operator, cancelled), 409, "DELIVERY_NOT_ELIGIBLE")


def test_requests_that_hang_hold_up_no_other_organizations_runs(start_stack, receiver):
    stack, release = start_stack(posture="isolated"), threading.Event()
    define(stack, "note", {"name": "text"})
    on_create = {"objectName": "note", "triggerType": "record-after-create"}
    save_flow(stack, {"url": receiver.url + "/{record.name}"}, start=on_create)
    receiver.answers["/stuck"] = lambda _: release.wait(60) and (200, {}, b"")
    *stuck, other = admins = [new_user(stack, f"admin{number}") for number in range(4)]
    for number, admin in enumerate(admins):
        new_organization(admin, f"org{number}")
    try:
        for admin in stuck:
            create_many(admin, "note", [{"name": "stuck"}] * 8)
        receiver.wait_for("/stuck", 24)
        add_row(other, "note", name="quick")
        receiver.wait_for("/quick")
    finally:
        release.set()
