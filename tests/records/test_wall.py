import random

import pytest

from tenon_records.access.rules import ObjectAccess
from tenon_store.sql.fragments import TRUE
from tests.support.items import add_row, an_object, lookup, save
from tests.support.people import activate, grant, join, new_key, new_organization, new_user
from tests.support.records import CRUD, column, create_many, define, delete, master, patch, query, read, summary
from tests.support.stack import ok, refused


def test_unique_values_and_autonumbers_are_per_organization(walled):
    fields = {"code": {"type": "text", "unique": True}, "site": {"type": "text", "unique": "global"}, "n": "autonumber"}
    define(walled, "item", fields | {"a": "text", "b": "text"}, indexes=[{"fields": ["a", "b"], "unique": True}])
    theirs = add_row(walled.north, "item", code="A", site="x", a="1", b="2")
    assert add_row(walled.south, "item", code="A", a="1", b="2")["n"] == theirs["n"] == "0001"
    for values, field in ({"code": "A"}, "code"), ({"a": "1", "b": "2"}, "a, b"), ({"site": "x"}, "site"):
        error = refused(walled.south.post("/data/item", values), 409, "UNIQUE_VIOLATION")
        assert error["field"] == field
        assert theirs["id"] not in str(error)
        assert walled.north.organization not in str(error)
    refused(patch(walled.south, "item", add_row(walled.south, "item"), code="A"), 409, "UNIQUE_VIOLATION")


def test_a_record_is_neither_made_in_nor_moved_to_another_organization(walled):
    define(walled, "item", {"name": "text"})
    north, south = walled.north, walled.south
    refused(north.post("/data/item", {"organization_id": south.organization}), 403, "PERMISSION_DENIED")
    record = add_row(north, "item", organization_id=north.organization)
    for organization in south.organization, None, [], "":
        refused(patch(north, "item", record, organization_id=organization), 403, "PERMISSION_DENIED")
    ok(patch(north, "item", record, organization_id=north.organization))
    assert column(south, "item") == []


def test_the_operator_and_a_removed_member_have_no_organization_and_reach_no_row(walled):
    define(walled, "item", {"name": "text"})
    record, operator = add_row(walled.north, "item"), walled.operator
    assert ok(operator.get("/data/item")) == {"object": "item", "records": [], "total": 0, "hasMore": False}
    refused(operator.get(f"/data/item/{record['id']}"), 404, "RECORD_NOT_FOUND")
    refused(delete(operator, "item", record), 404, "RECORD_NOT_FOUND")
    refused(patch(operator, "item", record), 403, "PERMISSION_DENIED")
    refused(operator.post("/data/item", {"organization_id": walled.north.organization}), 403, "PERMISSION_DENIED")

    admin = join(walled, new_user(walled, "admin"), walled.north.organization, "admin")
    assert read(admin, "item", record) == record
    removal = {"memberIdOrEmail": admin.email, "organizationId": walled.north.organization}
    ok(walled.north.post("/auth/organization/remove-member", removal))
    refused(admin.get("/data/item"), 403, "PERMISSION_DENIED")


def test_under_group_a_session_reaches_all_its_organizations_and_a_key_only_one(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="group")
    define(stack, "item", {"name": "text", "next": lookup("item")})
    user, stranger = new_user(stack, "user"), new_user(stack, "stranger")
    first, second, third = (
        new_organization(user, "first"),
        new_organization(user, "second"),
        new_organization(stranger, "third"),
    )
    activate(user, first)
    add_row(stranger, "item", name="c")
    a, b = add_row(user, "item", name="a"), add_row(user, "item", name="b", organization_id=second)
    assert (a["organization_id"], b["organization_id"]) == (first, second)
    assert (column(user, "item"), column(new_key(stack, user), "item")) == (["a", "b"], ["a"])
    refused(user.post("/data/item", {"organization_id": third}), 403, "PERMISSION_DENIED")
    refused(patch(user, "item", b, next=a["id"]), 400, "VALIDATION_FAILED")
    assert ok(patch(user, "item", b, next=b["id"]))["record"]["organization_id"] == second


def test_under_group_founding_an_organization_gives_nothing_in_the_others(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="group")
    save(stack.operator, "object", an_object("item") | {"sharingModel": "private"})
    owner, founder = new_user(stack, "owner"), new_user(stack, "founder")
    theirs = new_organization(owner, "theirs")
    secret = add_row(owner, "item", name="secret")
    join(stack, founder, theirs)
    new_organization(founder, "own")
    add_row(founder, "item", name="own")

    def creates(**values):
        return founder.post("/data/item", {"name": "made there", "organization_id": theirs, **values}).status_code

    assert (column(founder, "item"), creates()) == (["own"], 403)
    refused(patch(founder, "item", secret, name="changed"), 404, "RECORD_NOT_FOUND")
    refused(delete(founder, "item", secret), 404, "RECORD_NOT_FOUND")

    save(stack.operator, "permission", {"name": "clerk", "objects": {"item": {"allowRead": True, "allowCreate": True}}})
    ok(grant(stack.operator, founder, "clerk"), 201)
    assert (creates(owner_id=owner.id), creates()) == (403, 201)
    assert sorted(column(founder, "item")) == ["made there", "own"]


@pytest.mark.parametrize("sharing", ["private", "public_read_write"])
def test_founding_an_organization_gives_no_hold_on_the_rows_that_others_share(walled, sharing):
    define(walled, "rate", {"name": "text"}, tenancy={"enabled": False}, sharingModel=sharing)
    north, operator = walled.north, walled.operator
    others = [add_row(author, "rate", name="kept") for author in (operator, walled.south)]
    for record in others:
        refused(patch(north, "rate", record, name="changed"), 403, "PERMISSION_DENIED")
        refused(delete(north, "rate", record), 403, "PERMISSION_DENIED")
    refused(north.post("/data/rate", {"owner_id": walled.south.id}), 403, "PERMISSION_DENIED")
    own = add_row(north, "rate")
    ok(patch(north, "rate", own, name="changed"))
    ok(delete(north, "rate", own))
    assert column(north, "rate") == ["kept", "kept"]

    save(operator, "permission", {"name": "clerk", "objects": {"rate": CRUD}})
    ok(grant(operator, north, "clerk"), 201)
    assert patch(north, "rate", others[0], name="changed").status_code == (403 if sharing == "private" else 200)
    refused(delete(north, "rate", others[0]), 403, "PERMISSION_DENIED")
    save(operator, "permission", {"name": "clerk", "objects": {"rate": {"modifyAllRecords": True}}})
    ok(delete(north, "rate", others[0]))
    ok(delete(operator, "rate", others[1]))


def test_details_outside_the_wall_stay_with_their_master_inside_it(walled):
    define(walled, "order", {"name": "text"})
    define(walled, "line", {"order": master("order")}, systemFields=False, sharingModel="controlled_by_parent")
    order = add_row(walled.north, "order")
    line = add_row(walled.north, "line", order=order["id"])
    assert (column(walled.north, "line", "id"), column(walled.south, "line", "id")) == ([line["id"]], [])
    refused(delete(walled.south, "line", line), 404, "RECORD_NOT_FOUND")
    ok(delete(walled.north, "order", order))


def test_row_level_security_alone_holds_the_wall(start_stack, database_url, monkeypatch):
    """With the first wall taken out, SQLite leaks, and PostgreSQL must not."""
    monkeypatch.setattr(ObjectAccess, "_wall", lambda _: TRUE)
    stack = start_stack(database_url=database_url, posture="isolated")
    define(stack, "item", {"name": "text"})
    north, south = new_user(stack, "north"), new_user(stack, "south")
    new_organization(north, "north")
    new_organization(south, "south")
    record = add_row(north, "item", name="north's")
    seen = [column(reader, "item") for reader in (south, stack.operator)]
    statuses = [patch(south, "item", record).status_code, delete(south, "item", record).status_code]
    assert (seen, statuses) == (([[], []], [404, 404]) if database_url else ([["north's"]] * 2, [200, 200]))


def random_request(draw, ids, organization):
    """One that is as likely to name the other organization's records as the caller's own."""
    name, one = draw.choice(["item", "item", "kind"]), draw.choice(ids)
    links = {"up": draw.choice(ids), "all": draw.sample(ids, 2), "kind": draw.choice(ids), "id": draw.choice(ids)}
    extra = draw.choice([{}, {}, {"organization_id": organization}, *({key: value} for key, value in links.items())])
    data = {"name": "mine", "size": 1, **extra} if name == "item" else {"name": "mine"}
    where = draw.choice([{}, {"$not": {"name": "mine"}}, {"$or": [{"id": one}, {"organization_id": organization}, {}]}])
    records, options = [{"id": key, "data": data} for key in draw.sample(ids, 3)], {"continueOnError": True}
    return draw.choice(
        [
            ("GET", f"/data/{name}/{one}", None),
            ("POST", "/data/item/query", {"where": where, "expand": "up.all,kind", "orderBy": "-below"}),
            ("POST", "/data/item/query", {"search": "theirs"}),
            ("POST", f"/data/{name}", data),
            ("POST", f"/data/{name}/createMany", [data, {"name": "mine"}]),
            ("PATCH", f"/data/{name}/{one}", data),
            ("DELETE", f"/data/{name}/{one}", None),
            ("POST", f"/data/{name}/batch", {"operation": "upsert", "records": records, "options": options}),
            ("POST", f"/data/{name}/deleteMany", {"ids": draw.sample(ids, 2), "options": options}),
            ("POST", "/batch", {"operations": [{"object": name, "action": "update", "id": one, "data": data}]}),
        ]
    )


@pytest.mark.parametrize("posture", ["isolated", "group"])
def test_no_request_of_one_organization_returns_counts_or_changes_a_row_of_another(start_stack, database_url, posture):
    stack, draw = start_stack(database_url=database_url, posture=posture), random.Random(posture)
    define(stack, "kind", {"name": "text"}, tenancy={"enabled": False})
    links = {
        "up": lookup("item", deleteBehavior="cascade"),
        "all": lookup("item", multiple=True),
        "kind": lookup("kind"),
    }
    define(
        stack,
        "item",
        {"name": "text", "size": "number", **links, "below": summary("item", "count", relationshipField="up")},
    )
    define(stack, "kind", {"name": "text", "size": summary("item", "sum", "size")}, tenancy={"enabled": False})
    north, south = new_user(stack, "north"), new_user(stack, "south")
    new_organization(north, "north")
    organization = new_organization(south, "south")
    kinds = [record["id"] for record in create_many(stack.operator, "kind", [{}] * 4)]
    rows = [{"name": "theirs", "size": 1000, "kind": kind} for kind in kinds[:2]]
    create_many(south, "item", rows + [row | {"up": {"$ref": 0}, "all": [{"$ref": 1}]} for row in rows])
    theirs = ok(south.get("/data/item"))
    foreign, written = [record["id"] for record in theirs["records"]], 0

    for _ in range(200):
        page = ok(north.get("/data/item", top=1))
        mine = ok(north.get("/data/item"))["records"]
        assert page["total"] == len(mine) == column(north, "item", "count", aggregations=[{"function": "count"}])[0]
        assert sum(column(north, "kind", "size")) == sum(record["size"] or 0 for record in mine if record["kind"])
        assert {record["name"] for record in mine} <= {"mine"}
        own = {record["id"] for record in mine}
        assert {key for record in mine for key in (record["up"], *(record["all"] or ()))} <= {*own, None}
        assert posture == "isolated" or own.isdisjoint(foreign)

        verb, path, body = random_request(draw, foreign + kinds + [record["id"] for record in mine[-5:]], organization)
        answer = draw.choice([north, north, north, stack.operator]).request(verb, path, body)
        assert answer.status_code < 500
        assert "theirs" not in answer.text
        assert south.id not in answer.text
        written += verb != "GET" and not path.endswith("query") and answer.is_success
        assert ok(query(south, "item")) == theirs
    assert written > 40
