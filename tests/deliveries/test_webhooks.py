import hmac
import json

import pytest
from standardwebhooks import Webhook

from tenon_automation import tables
from tenon_model.objects.values import MASK
from tests.support.artifacts import artifact, send
from tests.support.deliveries import deliveries, redeliver, settled, stored, subscribe
from tests.support.items import add_row
from tests.support.people import ORGANIZATION, grant, join, new_organization, new_user
from tests.support.processes import eventually
from tests.support.records import CRUD, define, delete, patch, save_object
from tests.support.stack import ok, refused

ORDER = {"name": "shop_order", "sharingModel": "public_read_write", "fields": {"name": {"type": "text"}}}


def shop(receiver, version="1.0.0", path="sync", **keys):
    webhook = {"name": "sync", "object": "shop_order", "triggers": ["create"], "url": f"{receiver.url}/{path}"} | keys
    return artifact("shop", version, objects=[ORDER], webhooks=[webhook])


def two_tenants(stack):
    admins = [new_user(stack, name) for name in ("north", "south")]
    for admin, name in zip(admins, ("north", "south"), strict=True):
        admin.organization_id = new_organization(admin, name)
    return admins


def test_each_later_change_arrives_signed_and_as_it_left_the_record(stack, operator, receiver):
    define(stack, "note", {"name": "text", "size": "number", "token": "secret"})
    add_row(operator, "note", name="earlier")
    made = subscribe(operator, receiver, headers={"Authorization": "Bearer hunter2", "webhook-id": "mine"})
    note = add_row(operator, "note", name="Zoë", size=1, token="hunter3")
    ok(patch(operator, "note", note, size=2))
    ok(delete(operator, "note", note))

    got = receiver.wait_for("/hook", 3)
    created, updated, deleted = bodies = [Webhook(made["secret"]).verify(each.body, each.headers) for each in got]
    assert [each["type"] for each in bodies] == [f"data.record.{each}" for each in ("created", "updated", "deleted")]
    assert (created["after"], created["after"]["token"]) == (note, MASK)
    assert (created["object"], created["recordId"], created["userId"]) == ("note", note["id"], note["created_by"])
    assert (updated["action"], updated["changes"], updated["after"]["size"]) == ("updated", {"size": 2}, 2)
    assert deleted.keys() == {"id", "type", "action", "object", "recordId", "organizationId", "userId", "timestamp"}
    headers, signature = got[0].headers, hmac.digest(made["secret"].encode(), got[0].body, "sha256").hex()
    assert (headers["x-objectstack-signature"], headers["authorization"]) == (f"sha256={signature}", "Bearer hunter2")
    assert (headers["x-objectstack-event"], headers["x-objectstack-attempt"]) == ("data.record.created", "1")
    assert {(each["id"], each["status"]) for each in settled(operator, 3)} == {
        (each.headers["webhook-id"], "delivered") for each in got
    }

    shown = json.dumps([ok(operator.get("/webhooks")), deliveries(operator)])
    kept = repr([stored(stack, table.select()) for table in (tables.webhooks, tables.deliveries)])
    assert receiver.url in shown
    assert [each for each in (made["secret"], "hunter2", "/hook", "Zoë") if each in shown + kept] == []


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_a_declared_webhook_gets_every_organization_and_a_subscribed_one_its_own(
    start_stack, database_url, receiver, posture
):
    stack = start_stack(database_url=database_url, posture=posture, artifacts=[shop(receiver, secret="hunter2")])
    north, south = two_tenants(stack)
    member = join(stack, new_user(stack, "member"), north.organization_id)
    ok(
        stack.operator.post(
            f"{ORGANIZATION}/add-member", {"userId": north.id, "organizationId": south.organization_id, "role": "admin"}
        )
    )
    subscribe(north, receiver, object_name="shop_order")
    add_row(south, "shop_order", name="south")
    add_row(north, "shop_order", name="north")

    declared = [Webhook(b"hunter2").verify(each.body, each.headers) for each in receiver.wait_for("/sync", 2)]
    assert {each["after"]["name"]: each["organizationId"] for each in declared} == {
        "north": north.organization_id,
        "south": south.organization_id,
    }
    settled(stack.operator, 3)
    assert [each.json["after"]["name"] for each in receiver.at("/hook")] == ["north"]
    assert [len(deliveries(each)) for each in (north, south)] == [2, 1]
    assert ok(south.get("/webhooks")) == {"webhooks": []}
    refused(south.delete("/webhooks/hook"), 404, "RESOURCE_NOT_FOUND")
    refused(redeliver(south, deliveries(north)[0]), 404, "RESOURCE_NOT_FOUND")
    for answer in (
        member.get("/webhooks"),
        member.get("/webhooks/deliveries"),
        redeliver(member, deliveries(north)[0]),
    ):
        refused(answer, 403, "PERMISSION_DENIED")
    refused(
        member.post("/webhooks", {"name": "a", "object": "shop_order", "url": receiver.url}), 403, "PERMISSION_DENIED"
    )


@pytest.mark.parametrize("loss", ["update-member-role", "remove-member", "ban-user"])
def test_a_webhook_shows_what_its_admin_may_read_and_stops_when_they_are_none(start_stack, receiver, loss):
    stack = start_stack(posture="isolated")
    define(stack, "note", {"name": "text", "pay": "text", "twice": {"type": "formula", "expression": "record.pay"}})
    owner = new_user(stack, "owner")
    admin = join(stack, new_user(stack, "admin"), organization_id := new_organization(owner, "north"), "admin")
    policy = {"name": "open", "object": "note", "operation": "select", "using": "name != 'closed'"}
    narrow = {"objects": {"note": CRUD}, "fields": {"note.pay": {"readable": False}}, "rowLevelSecurity": [policy]}
    ok(stack.operator.put("/meta/permission/narrow", {"name": "narrow"} | narrow))
    ok(grant(stack.operator, admin, "narrow", organization_id), 201)
    subscribe(admin, receiver)
    notes = [add_row(owner, "note", name=name, pay="unseen") for name in ("closed", "open")]
    ok(admin.post("/data/note", {"name": "closed"}), 201)  # their own write is no exception
    readable = ok(admin.get("/data/note"))["records"]
    settled(owner, len(readable))
    assert sorted(json.dumps(each.json["after"], sort_keys=True) for each in receiver.requests) == sorted(
        json.dumps(each, sort_keys=True) for each in readable
    )
    assert [(each["name"], "pay" in each) for each in readable] == [("open", False)]

    member_id = ok(admin.get(f"{ORGANIZATION}/get-active-member"))["id"]
    change = {"memberIdOrEmail": member_id} if loss == "remove-member" else {"memberId": member_id, "role": "member"}
    if loss == "ban-user":
        ok(stack.operator.post("/auth/admin/ban-user", {"userId": admin.id}))
    else:
        ok(owner.post(f"{ORGANIZATION}/{loss}", change))
    ok(patch(owner, "note", notes[1], name="later"))
    eventually(lambda: ok(owner.get("/webhooks"))["webhooks"][0]["stoppedBecause"])
    assert len(receiver.requests) == len(readable)
    refused(redeliver(owner, deliveries(owner, status="cancelled")[0]), 409, "DELIVERY_NOT_ELIGIBLE")

    assert ok(owner.put("/webhooks/hook", {"url": f"{receiver.url}/again"}))["createdBy"] == owner.id
    ok(patch(owner, "note", notes[1], name="again"))
    assert [each.json["changes"] for each in receiver.wait_for("/again")] == [{"name": "again"}]


def test_a_delivery_that_waited_holds_no_purged_value_and_goes_where_the_declaration_says(start_stack, receiver):
    stack = start_stack(artifacts=[shop(receiver, path="wrong")], OS_OUTBOUND="off")
    operator = stack.operator
    define(stack, "note", {"name": "text", "pay": "text"})
    subscribe(operator, receiver)
    subscribe(operator, receiver, "dropped")
    add_row(operator, "note", name="kept", pay="unseen")
    add_row(operator, "shop_order", name="waited")
    eventually(lambda: len(deliveries(operator)) == 3)
    ok(operator.delete("/webhooks/dropped"))
    ok(save_object(stack, "note", {"name": "text"}, {"force": "true"}))
    ok(operator.post("/meta/_purge", {"all": True}))
    ok(send(operator, shop(receiver, "1.1.0")))
    assert (receiver.requests, {each["attempts"] for each in deliveries(operator)}) == ([], {0})

    stack.restart(OS_OUTBOUND="127.0.0.1")
    statuses = {each["source"]: each["status"] for each in settled(operator, 3)}
    assert statuses == {"hook": "delivered", "sync": "delivered", "dropped": "cancelled"}
    assert {each.path: each.json["after"]["name"] for each in receiver.requests} == {"/hook": "kept", "/sync": "waited"}
    assert b"unseen" not in receiver.at("/hook")[0].body


def test_a_declared_webhook_gets_nothing_from_seeds_or_from_while_it_was_off(start_stack, receiver):
    seeds = {"data": [{"object": "shop_order", "records": [{"name": "seeded"}]}]}
    stack = start_stack(artifacts=[shop(receiver) | seeds])
    ok(send(stack.operator, shop(receiver, "1.1.0", isActive=False)))
    add_row(stack.operator, "shop_order", name="while off")
    ok(send(stack.operator, shop(receiver, "1.2.0")))
    add_row(stack.operator, "shop_order", name="on")
    settled(stack.operator)
    assert [each.json["after"]["name"] for each in receiver.requests] == ["on"]


def test_a_webhook_that_could_never_send_is_refused_or_named(start_stack, receiver):
    stack = start_stack()
    define(stack, "note", {"name": "text"})
    good = {"name": "hook", "object": "note", "url": receiver.url}
    faults = [{"url": "ftp://127.0.0.1"}, {"url": "http://other.test"}, {"name": "A b"}, {"triggers": ["read"]}]
    for fault in [*faults, {"headers": {"X": "a\nb"}}, {"timeoutMs": 1}, {"method": "TRACE"}]:
        refused(stack.operator.post("/webhooks", good | fault), 400, "INVALID_REQUEST")
    refused(stack.operator.post("/webhooks", good | {"object": "other"}), 404, "OBJECT_NOT_FOUND")
    made = subscribe(stack.operator, receiver, secret="mine", triggers=["delete"])
    assert (made["triggers"], "secret" in made) == (["delete"], False)
    refused(stack.operator.post("/webhooks", good), 409, "RESOURCE_CONFLICT")

    assert "webhooks" not in send(stack.operator, shop(receiver), dryRun="true").text
    assert "webhooks[0].timeoutMs" in send(stack.operator, shop(receiver, timeoutMs=1), dryRun="true").text
