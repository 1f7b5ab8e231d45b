"""A record write that is repeated with its request id gives the first answer, and writes nothing."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from tenon_model import clock, limits
from tenon_store.tables.catalog import requests
from tests.support.items import add_row, stored
from tests.support.people import activate, new_organization
from tests.support.records import CRUD, column, define, delete, holder, patch, save_object
from tests.support.stack import ok, refused

FIELDS = {"name": {"type": "text", "unique": True}, "pay": "text"}
ANVIL = {"name": "Anvil", "pay": "a fortune"}


def key(value="one"):
    return {"Idempotency-Key": value}


def create(client, value="one", body=ANVIL):
    return ok(client.post("/data/gadget", body, headers=key(value)), 201)


def kept(stack):
    with stack.node.database("environment").read() as tx:
        return tx.execute(sa.select(requests)).all()


def test_every_kind_of_write_is_repeated_with_its_first_answer(stack, operator):
    define(stack, "gadget", FIELDS | {"serial": "autonumber"})
    stale = {"id": "a", "data": {"pay": "3"}, "expectedVersion": "2020-01-01T00:00:00Z"}
    mixed = {"records": [{"id": "b", "data": {"pay": "2"}}, stale, {"id": "x"}], "options": {"continueOnError": True}}
    several = [{"object": "gadget", "data": {"name": "E"}}, {"object": "gadget", "action": "delete", "id": "c"}]
    writes = [
        ("POST", "/data/gadget", {"id": "a", "name": "A", "serial": "dropped"}),
        ("POST", "/data/gadget/createMany", [{"id": "b", "name": "B"}, {"id": "c", "name": "C"}]),
        ("PATCH", "/data/gadget/a", {"pay": "1"}),
        ("POST", "/data/gadget/batch", {"operation": "upsert", "records": [{"data": {"name": "D"}}]}),
        ("POST", "/data/gadget/updateMany", mixed),
        ("POST", "/batch", {"operations": several}),
        ("POST", "/data/gadget/deleteMany", {"ids": ["b"]}),
        ("DELETE", "/data/gadget/a", None),
    ]
    for number, write in enumerate(writes):
        first = operator.request(*write, headers=key(f"id-{number}"))
        before = stored(stack)
        again = operator.request(*write, headers=key(f"id-{number}"))
        assert first.is_success, first.text
        assert (again.status_code, again.text, stored(stack)) == (first.status_code, first.text, before)


def test_a_repeat_neither_shows_nor_undoes_later_changes(stack, operator):
    define(stack, "gadget", FIELDS)
    changed, deleted = create(operator), create(operator, "two", {"name": "Bell"})
    ok(patch(operator, "gadget", changed, pay="less"))
    ok(patch(operator, "gadget", deleted, pay="none"))
    ok(delete(operator, "gadget", deleted))
    assert (create(operator), create(operator, "two", {"name": "Bell"})) == (changed, deleted)
    assert column(operator, "gadget", "pay") == ["less"]


def test_an_id_is_for_one_request_and_a_refusal_does_not_use_it_up(stack, operator):
    define(stack, "gadget", FIELDS)
    refused(operator.post("/data/gadget", {"size": 1}, headers=key()), 400, "INVALID_FIELD")
    create(operator)
    refused(operator.post("/data/gadget", {"name": "Bell"}, headers=key()), 422, "REQUEST_ID_REUSED")
    refused(operator.post("/data/gadget/createMany", [ANVIL], headers=key()), 422, "REQUEST_ID_REUSED")
    for bad in ("", "a b", "x" * 256):
        refused(operator.post("/data/gadget", {"name": "Bell"}, headers=key(bad)), 400, "INVALID_REQUEST")
    assert column(operator, "gadget") == ["Anvil"]
    refused(operator.post("/keys", {}, headers=key()), 400, "INVALID_REQUEST")
    ok(operator.post("/data/gadget/query", {}, headers=key()))


def test_each_user_and_organization_has_ids_of_its_own(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    define(stack, "gadget", {"name": "text", "pay": "text"})
    north, south = (new_organization(stack.operator, name) for name in ("north", "south"))
    answers = [create(stack.operator), create(holder(stack, {"gadget": CRUD}, south))]
    activate(stack.operator, north)
    answers.append(create(stack.operator))
    assert len({answer["id"] for answer in answers}) == 3


def race(clients):
    with ThreadPoolExecutor(len(clients)) as pool:
        for number in range(5):
            body = {"name": f"No. {number}"}
            first, *others = pool.map(create, clients, [f"id-{number}"] * len(clients), [body] * len(clients))
            assert others == [first] * len(others)
    assert len(column(clients[0], "gadget")) == 5


def test_repeats_that_race_get_one_answer(stack, operator):
    define(stack, "gadget", FIELDS)
    race([operator] * 6)


def test_repeats_that_race_on_two_postgres_replicas_get_one_answer(start_stack, postgres):
    settings = {"database_url": postgres.create_database(), "OS_SECRET_KEY": "k" * 32}
    one, other = start_stack(**settings), start_stack(**settings)
    define(one, "gadget", FIELDS)
    race([one.operator, other.operator] * 3)


def test_a_repeat_shows_only_what_its_caller_may_still_read(stack, operator):
    define(stack, "gadget", FIELDS | {"loud": {"type": "formula", "expression": "record.pay"}}, sharingModel="private")
    user = holder(stack, {"gadget": CRUD})
    first = create(user)["record"]
    assert first["loud"] == first["pay"] == "a fortune"

    name = user.email.partition("@")[0]
    hiding = {"name": name, "objects": {"gadget": CRUD}, "fields": {"gadget.pay": {"readable": False}}}
    ok(operator.put(f"/meta/permission/{name}", hiding))
    assert create(user)["record"] == {name: first[name] for name in first if name != "pay"} | {"loud": None}

    ok(patch(operator, "gadget", first, owner_id=add_row(operator, "gadget", name="Bell")["owner_id"]))
    assert create(user)["record"] == {"id": first["id"]}


def test_a_record_that_was_given_away_and_deleted_does_not_return_through_a_repeat(stack, operator):
    define(stack, "gadget", FIELDS, sharingModel="private")
    user = holder(stack, {"gadget": CRUD})
    first = create(user)["record"]
    ok(patch(operator, "gadget", first, owner_id=add_row(operator, "gadget", name="Bell")["owner_id"]))
    assert create(user)["record"] == {"id": first["id"]}
    ok(delete(operator, "gadget", first))
    assert create(user)["record"] == {"id": first["id"]}


def test_a_caller_who_may_only_create_gets_the_first_answer(stack):
    define(stack, "gadget", FIELDS, sharingModel="private", access={"default": "private"})
    user = holder(stack, {"gadget": {"allowCreate": True, "allowRead": False}})
    first = create(user)
    assert (user.get(f"/data/gadget/{first['id']}").status_code, create(user)) == (403, first)


def test_a_purge_reaches_what_is_kept(stack, operator):
    define(stack, "gadget", FIELDS)
    first = create(operator)["record"]
    assert "fortune" not in str(kept(stack))
    ok(save_object(stack, "gadget", {"name": FIELDS["name"]}, {"force": "true"}))
    rest = {name: value for name, value in first.items() if name != "pay"}
    assert create(operator)["record"] == rest
    ok(operator.post("/meta/_purge", {"all": True}))
    assert (create(operator)["record"], [row.contents for row in kept(stack)]) == (rest, [None])


def test_an_answer_that_is_too_large_to_keep_is_read_again(stack, operator, monkeypatch):
    define(stack, "gadget", FIELDS)
    monkeypatch.setattr(limits, "STORED_ANSWER_BYTES", 10)
    assert create(operator) == create(operator)
    assert [row.contents for row in kept(stack)] == [None]


def test_an_id_expires_and_later_writes_delete_it(stack, operator, monkeypatch):
    define(stack, "gadget", {"name": "text", "pay": "text"})
    first, _, now = create(operator), create(operator, "two"), clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + limits.REQUEST_ID_HOURS * 3_600_000)
    assert create(operator)["id"] != first["id"]
    for number in range(500):
        if all(row.expires_at > clock.now() for row in kept(stack)):
            return
        create(operator, f"id-{number}")
    pytest.fail("the expired id is still stored")


def test_a_browser_may_send_a_request_id(start_stack):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "idempotency-key"}
    client = start_stack(OS_CORS_ORIGINS="https://app.example.com").client()
    answer = client.request("OPTIONS", "/data/gadget", headers=asking | {"Origin": "https://app.example.com"})
    assert answer.headers["Access-Control-Allow-Headers"] == "idempotency-key"
