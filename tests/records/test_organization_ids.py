"""Under `isolated`, record ids are each organization's own. Under `group` they are unique across organizations."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.backups import Place
from tests.support.events import feed, history, steps
from tests.support.items import add_row, an_artifact, install, lookup, problems
from tests.support.people import new_key, new_organization, new_user
from tests.support.records import (
    column,
    create_many,
    define,
    delete,
    master,
    patch,
    query,
    read,
    save_object,
    summary,
)
from tests.support.stack import Stack, ok, refused

OUTSIDE = {"tenancy": {"enabled": False}}


def founders(stack, *names):
    users = [new_user(stack, name) for name in names]
    for user, name in zip(users, names, strict=True):
        user.organization = new_organization(user, name)
    return users


def test_two_organizations_bring_one_id_and_each_has_its_own_record_and_history(walled):
    define(walled, "item", {"name": "text"})
    north, south = walled.north, walled.south
    record = add_row(north, "item", id="1001", name="north")
    add_row(south, "item", id=1001, name="south")
    assert refused(south.post("/data/item", {"id": "1001"}), 409, "UNIQUE_VIOLATION")["field"] == "id"
    ok(patch(south, "item", record, name="changed"))
    ok(delete(south, "item", record))
    assert read(north, "item", record) == record
    assert steps(feed(north)) == steps(history(north, "item", record)) == [("create", "north")]
    assert steps(feed(south)) == [("create", "south"), ("update", "changed"), ("delete", "changed")]
    assert steps(history(south, "item", record)) == steps(feed(south))[::-1]


def test_a_tree_has_no_cycle_through_another_organization(walled):
    define(walled, "node", {"up": lookup("node")})
    create_many(walled.north, "node", [{"id": "a"}, {"id": "b", "up": "a"}])
    create_many(walled.south, "node", [{"id": "b"}, {"id": "a", "up": "b"}])
    define(walled, "node", {"up": "tree"})
    ok(patch(walled.south, "node", {"id": "a"}, up=None))
    ok(patch(walled.south, "node", {"id": "a"}, up="b"))
    refused(patch(walled.south, "node", {"id": "b"}, up="a"), 400, "VALIDATION_FAILED")
    assert problems(walled) == []


def test_a_conversion_judges_and_fills_each_organizations_record_apart(walled):
    north, south = walled.north, walled.south
    define(walled, "order", {"name": "text"})
    define(walled, "line", {"order": master("order"), "next": "text"})
    define(walled, "order", {"lines": summary("line", "count")})
    for user, count in (north, 2), (south, 1):
        add_row(user, "order", id="o")
        create_many(user, "line", [{"id": str(n), "order": "o", "next": "1" if n == 0 else None} for n in range(count)])
    define(walled, "order", {"lines": "number"})
    assert [column(user, "order", "lines") for user in (north, south)] == [[2], [1]]

    fields = {"order": master("order"), "next": lookup("line")}
    [issue] = refused(save_object(walled, "line", fields), 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert (issue["recordIds"], issue["organizationIds"]) == (["0"], [south.organization])
    ok(save_object(walled, "line", fields, {"force": "true"}))
    assert [column(user, "line", "next") for user in (north, south)] == [["1", None], [None]]


def test_the_ids_that_a_lookup_outside_the_wall_names_do_not_repeat(walled):
    north, south = walled.north, walled.south
    define(walled, "order", {"name": "text"})
    order, _ = (add_row(user, "order", id="1001") for user in (north, south))
    fields, keys = {"order": master("order")}, OUTSIDE | {"sharingModel": "controlled_by_parent"}
    define(walled, "line", fields)
    [issue] = refused(save_object(walled, "line", fields, **keys), 409, "DESTRUCTIVE_CHANGE")["issues"]
    assert (issue["code"], issue["object"], issue["count"]) == ("duplicate_values", "order", 2)

    ok(delete(south, "order", order))
    define(walled, "line", fields, **keys)
    add_row(north, "line", order="1001")
    refused(south.post("/data/order", {"id": "1001"}), 409, "UNIQUE_VIOLATION")
    assert column(south, "line", "id") == []


def test_an_empty_object_leaves_and_enters_the_wall_with_the_key_of_each_side(walled):
    fields = {"name": {"type": "text", "unique": True}}
    define(walled, "item", fields)
    define(walled, "item", fields, **OUTSIDE)
    record = add_row(walled.north, "item", id="1001")
    refused(walled.south.post("/data/item", {"id": "1001"}), 409, "UNIQUE_VIOLATION")
    ok(delete(walled.north, "item", record))
    assert problems(walled) == []
    define(walled, "item", fields)
    assert [add_row(user, "item", id="1001")["id"] for user in (walled.north, walled.south)] == ["1001"] * 2
    assert problems(walled) == []


def test_each_organization_gets_the_ids_that_a_seed_asks_for(walled):
    item = {"name": "item", "sharingModel": "public_read_write", "fields": {"name": {"type": "text"}}}
    seed = {"object": "item", "records": [{"id": "first", "name": "a"}]}
    for name in "east", "west":
        new_organization(walled.operator, name)
        if name == "east":
            install(walled.operator, an_artifact("com.example.shop", objects=[item], data=[seed]))
        ok(walled.operator.post("/marketplace/install-local/com.example.shop/reseed-sample-data", {}))
        assert column(walled.operator, "item", "id") == ["first"]


def test_under_group_an_id_is_stored_once_even_in_a_race_until_the_posture_is_isolated(tmp_path, database_url):
    place = Place(tmp_path, database_url)
    with closing(Stack(place.folder, posture="group", **place.settings)) as stack:
        define(stack, "item", {"name": "text"})
        users = founders(stack, "north", "south")
        with ThreadPoolExecutor(2) as pool:
            for n in range(15):
                answers = pool.map(lambda user, n=n: user.post("/data/item", {"id": str(n)}).status_code, users)
                assert sorted(answers) == [201, 409]
        both = [
            {"id": "x", "organization_id": each} for each in (users[0].organization, new_organization(users[0], "b"))
        ]
        refused(users[0].post("/data/item/createMany", both), 409, "UNIQUE_VIOLATION")
    with closing(Stack(place.folder, posture="isolated", **place.settings)) as stack:
        assert add_row(*founders(stack, "late"), "item", id="0")["id"] == "0"


class Expected:
    """What one organization has written, as if it were alone."""

    def __init__(self, user):
        self.user, self.orders, self.lines = user, {}, {}

    def step(self, chance):
        user, key, order = self.user, chance.choice("1234"), chance.choice("1234")
        match chance.choice(["order", "order", "line", "line", "change", "delete"]):
            case "order":
                size = chance.randrange(1_000)
                answer = user.post("/data/order", {"id": key, "size": self.spelled(size)})
                assert answer.status_code == (409 if key in self.orders else 201)
                self.orders.setdefault(key, size)
            case "line":
                status = 400 if order not in self.orders else 409 if key in self.lines else 201
                assert user.post("/data/line", {"id": key, "order": order}).status_code == status
                self.lines |= {key: order} if status == 201 else {}
            case "change":
                size = chance.randrange(1_000)
                answer = patch(user, "order", {"id": key}, size=self.spelled(size))
                assert answer.status_code == (200 if key in self.orders else 404)
                self.orders |= {key: size} if key in self.orders else {}
            case "delete":
                assert delete(user, "order", {"id": key}).status_code == (200 if key in self.orders else 404)
                self.orders.pop(key, None)
                self.lines = {line: owner for line, owner in self.lines.items() if owner != key}

    def verify(self):
        orders, lines = ok(query(self.user, "order")), ok(query(self.user, "line", expand="order"))
        assert [(each["id"], each["size"], each["lines"]) for each in orders["records"]] == [
            (key, self.spelled(size), list(self.lines.values()).count(key)) for key, size in sorted(self.orders.items())
        ]
        assert {each["id"]: each["order"]["size"] for each in lines["records"]} == {
            key: self.spelled(self.orders[order]) for key, order in self.lines.items()
        }
        assert {event["recordId"] for event in feed(self.user, object="order")} >= self.orders.keys()


@pytest.mark.parametrize("seed", [1, 2])
def test_colliding_ids_stay_apart_through_writes_conversions_rollbacks_and_a_backup(
    tmp_path, database_url, monkeypatch, seed
):
    monkeypatch.setattr("tenon_store.tables.bulk._ROWS", 2)  # so that batches end among equal ids
    chance, place, restored = random.Random(seed), Place(tmp_path / "a", database_url), Place(tmp_path / "b")
    with closing(Stack(place.folder, posture="isolated", **place.settings)) as stack:
        define(stack, "order", {"size": "text"})
        define(stack, "line", {"order": master("order", deleteBehavior="cascade")})
        fields = {"size": "text", "lines": summary("line", "count")}
        define(stack, "order", fields)
        models = list(map(Expected, founders(stack, "north", "south", "west")))
        for phase, spelled in enumerate((str, int, str)):
            if phase == 1:
                define(stack, "order", fields | {"size": "number"})
            elif phase == 2:
                ok(stack.operator.post("/meta/object/order/rollback", {"toVersion": 2}))
            for model in models:
                model.spelled = spelled
                model.verify()
            for _ in range(45):
                chance.choice(models).step(chance)
        assert sum(len(model.orders) for model in models) > 4, "no ids collided"
        keys = [new_key(stack, model.user) for model in models]
        place.run("backup", tmp_path / "a.tenon")
    restored.run("restore", tmp_path / "a.tenon")
    assert place.run("check")["problems"] == restored.run("check")["problems"] == []
    with closing(Stack(restored.folder, posture="isolated", **restored.settings)) as stack:
        for model, key in zip(models, keys, strict=True):
            model.user = stack.client(key.token)
            model.verify()
