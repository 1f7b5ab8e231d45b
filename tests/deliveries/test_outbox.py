import json
import threading

from typer.testing import CliRunner

from tenon_automation import tables
from tenon_automation.deliveries import dispatcher, outbox, retention
from tenon_automation.store import Store
from tenon_cli.main import app
from tenon_model import clock, limits
from tests.support.deliveries import deliveries, redeliver, settled, stored, subscribe
from tests.support.items import add_row
from tests.support.people import new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import create_many, define
from tests.support.stack import ok, refused


def test_retries_keep_the_id_and_the_body_until_the_delivery_is_dead(stack, operator, receiver, quick_retries):
    define(stack, "note", {"name": "text"})
    statuses = {"busy": 503, "limited": 429, "gone": 410, "moved": 307}
    for name, status in statuses.items():
        receiver.answers[f"/{name}"] = (status, {"Location": "/elsewhere"}, b"")
        subscribe(operator, receiver, name)
    add_row(operator, "note", name="a")
    dead = {each["source"]: each for each in settled(operator, 4, status="dead")}
    assert {name: each["responseStatus"] for name, each in dead.items()} == statuses
    assert [len(receiver.at(f"/{name}")) for name in (*statuses, "elsewhere")] == [3, 3, 1, 1, 0]

    del receiver.answers["/busy"]
    assert ok(redeliver(operator, dead["busy"]))["status"] == "pending"
    [arrived] = settled(operator, source="busy")
    assert (arrived["status"], arrived["attempts"], arrived["error"]) == ("delivered", 4, None)
    got = receiver.at("/busy")
    assert [each.headers["x-objectstack-attempt"] for each in got] == ["1", "2", "3", "4"]
    assert {(each.headers["x-objectstack-delivery"], each.body) for each in got} == {(arrived["id"], got[0].body)}

    first = ok(operator.get("/webhooks/deliveries", limit=3))
    assert first["deliveries"] + deliveries(operator, pageToken=first["nextPageToken"]) == deliveries(operator)


def test_each_pause_follows_the_schedule_and_a_lost_attempt_is_made_again(start_stack, receiver):
    stack = start_stack(OS_OUTBOUND="off")
    define(stack, "note", {"name": "text"})
    subscribe(stack.operator, receiver)
    add_row(stack.operator, "note", name="a")
    [delivery] = eventually(lambda: deliveries(stack.operator))
    store, due = (
        Store(stack.node.database("automation"), stack.node.cipher()),
        tables.deliveries.update().values(due_at=1),
    )
    for seconds in (1, 10, 60, 600, 3_600, 21_600, 86_400):
        with store.write(None) as tx:
            tx.execute(due)
            claimed, before = outbox.claim(tx, delivery["organizationId"], delivery["id"]), clock.now()
            outbox.settle(tx, claimed, outbox.Ending(outbox.Status.PENDING))
        [row] = stored(stack, tables.deliveries.select())
        assert before + 800 * seconds <= row.due_at <= clock.now() + 1_200 * seconds

    stored(stack, due.values(lease="of a process that was killed"))
    stack.restart(OS_OUTBOUND="127.0.0.1")
    assert receiver.wait_for("/hook")[0].headers["webhook-id"] == delivery["id"]


def test_receivers_that_hang_hold_up_no_other_webhook_and_no_other_organization(start_stack, receiver):
    stack, release = start_stack(posture="isolated"), threading.Event()
    define(stack, "note", {"name": "text"})
    *stuck, other = admins = [new_user(stack, f"admin{number}") for number in range(7)]
    receiver.answers["/stuck"] = lambda _: release.wait(60) and (200, {}, b"")
    for number, admin in enumerate(admins):
        new_organization(admin, f"org{number}")
    try:
        for admin in stuck:
            subscribe(admin, receiver, "stuck")
            create_many(admin, "note", [{"name": "a"}] * 6)
        receiver.wait_for("/stuck", held := len(stuck) * dispatcher.THREADS_PER_SOURCE)
        for admin in (other, stuck[0]):
            subscribe(admin, receiver, "quick")
            add_row(admin, "note", name="b")
            assert settled(admin, source="quick")[0]["status"] == "delivered"
        assert len(receiver.at("/stuck")) == held
        under_way = next(each for each in deliveries(stuck[0], source="stuck") if each["attempts"])
        refused(redeliver(stuck[0], under_way), 409, "DELIVERY_NOT_ELIGIBLE")
    finally:
        release.set()
    assert {each["status"] for each in settled(stuck[1], 6)} == {"delivered"}


def test_the_outbox_is_held_to_its_limits(start_stack, database_url, receiver, monkeypatch):
    stack = start_stack(database_url=database_url, OS_OUTBOUND="off")
    define(stack, "note", {"name": "text"})
    subscribe(stack.operator, receiver)
    create_many(stack.operator, "note", [{"name": "a"}] * 6)
    eventually(lambda: len(deliveries(stack.operator)) == 6)
    rows = sorted(stored(stack, tables.deliveries.select()), key=lambda row: row.position)
    old = tables.deliveries.update().where(tables.deliveries.c.id == rows[-1].id)
    stored(stack, old.values(created_at=clock.now() - 31 * 86_400_000))
    monkeypatch.setattr(limits, "WAITING_DELIVERY_BYTES", 2 * rows[0].size + 100)
    monkeypatch.setattr(limits, "FINISHED_DELIVERIES", 1)
    retention.sweep(Store(stack.node.database("automation"), stack.node.cipher()))
    left = {each["id"]: each["status"] for each in deliveries(stack.operator)}
    assert [left.get(row.id) for row in rows] == [None, None, "dead", "pending", "pending", None]


def test_the_commands_subscribe_list_and_redeliver(start_stack, receiver):
    stack = start_stack()
    define(stack, "note", {"name": "text"})

    def tenon(*words):
        settings = {"TENON_SERVER": stack.grpc_address, "TENON_TOKEN": stack.operator.token}
        result = CliRunner().invoke(app, words, env=settings, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.output) if "--json" in words else result.output

    receiver.answers["/"] = (400, {}, b"")
    assert "whsec_" in tenon("webhooks", "create", "hook", "note", receiver.url, "--on", "create", "--header", "X-A: b")
    assert [(each["triggers"], each["secret"]) for each in tenon("webhooks", "list", "--json")] == [(["create"], None)]
    add_row(stack.operator, "note", name="a")
    [delivery] = settled(stack.operator)
    assert [each["id"] for each in tenon("deliveries", "list", "--status", "dead", "--json")] == [delivery["id"]]
    assert "HTTP 400" in tenon("deliveries", "show", delivery["id"])
    tenon("webhooks", "replace", "hook", f"{receiver.url}/mended")
    tenon("deliveries", "redeliver", delivery["id"])
    receiver.wait_for("/mended")
    assert [each.headers.get("x-a") for each in receiver.requests] == ["b", None]
    assert len({each.headers["x-objectstack-signature"] for each in receiver.requests}) == 1
    assert "hook" in tenon("webhooks", "list")
    assert "hook" in tenon("deliveries", "list")
    tenon("webhooks", "delete", "hook")
    assert tenon("webhooks", "list", "--json") == []
