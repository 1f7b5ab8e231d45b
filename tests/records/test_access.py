import pytest

from tests.support.items import add_row, lookup
from tests.support.people import grant, new_user
from tests.support.records import (
    CRUD,
    column,
    define,
    delete,
    holder,
    master,
    patch,
    query,
    read,
    summary,
)
from tests.support.stack import ok, refused

READ = {"allowRead": True}


def denied(answer):
    return refused(answer, 403, "PERMISSION_DENIED")


def statuses(user, name, record):
    """Of a read, an update and a delete."""
    answers = user.get(f"/data/{name}/{record['id']}"), patch(user, name, record), delete(user, name, record)
    return [answer.status_code for answer in answers]


def test_each_operation_needs_its_permission_from_the_very_next_call(stack, operator):
    define(stack, "note", {"name": "text"})
    note, member = add_row(operator, "note", name="secret"), new_user(stack, "member")
    assert statuses(member, "note", note) == statuses(member, "note", {"id": "none"}) == [403] * 3
    denied(member.get("/data/note"))
    given = ok(grant(operator, member, "viewer_readonly"), 201)
    assert statuses(member, "note", note) == [200, 403, 403]
    denied(member.post("/data/note", {}))
    ok(operator.delete(f"/data/sys_user_permission_set/{given['id']}"))
    denied(member.get("/data/note"))

    blind = holder(stack, {"note": {"allowEdit": True}})
    assert ok(patch(blind, "note", note))["record"] == {"id": note["id"]}
    stale = blind.patch(f"/data/note/{note['id']}", {}, headers={"If-Match": note["updated_at"]})
    assert "secret" not in str(refused(stale, 409, "CONCURRENT_UPDATE"))


@pytest.mark.parametrize(
    ("model", "expected"),
    [("private", [404, 404, 404]), ("public_read", [200, 403, 403]), ("public_read_write", [200, 200, 403])],
)
def test_the_sharing_model_narrows_what_a_member_may_do_with_anothers_record(stack, operator, model, expected):
    define(stack, "note", {"name": "text"}, sharingModel=model)
    user = holder(stack, {"note": CRUD})
    assert statuses(user, "note", add_row(operator, "note")) == expected
    assert statuses(user, "note", add_row(user, "note")) == [200] * 3
    assert statuses(user, "note", add_row(operator, "note", owner_id=user.id)) == [200] * 3
    for wider, reach in [
        ({"viewAllRecords": True}, [200, expected[1] if model == "public_read_write" else 403, 403]),
        ({"readScope": "unit"}, expected),
        ({"readScope": "org", "writeScope": "org"}, [200] * 3),
        ({"modifyAllRecords": True}, [200] * 3),
    ]:
        assert statuses(holder(stack, {"note": CRUD | wider}), "note", add_row(operator, "note")) == reach


def test_naming_another_owner_needs_the_right_to_transfer(stack):
    define(stack, "note", {"name": "text"}, sharingModel="private")
    user, giver = holder(stack, {"note": CRUD}), holder(stack, {"note": CRUD | {"allowTransfer": True}})
    denied(user.post("/data/note", {"owner_id": giver.id}))
    note = add_row(user, "note", owner_id=user.id)
    for owner in giver.id, None:
        denied(patch(user, "note", note, owner_id=owner))
    ok(patch(giver, "note", add_row(giver, "note"), owner_id=user.id))
    assert (len(column(user, "note")), column(giver, "note")) == (2, [])


def test_a_detail_follows_its_masters_to_the_top(stack, operator):
    define(stack, "bill", {"name": "text"}, sharingModel="private")
    define(stack, "line", {"bill": master("bill")}, sharingModel="controlled_by_parent")
    define(stack, "part", {"line": master("line")}, sharingModel="controlled_by_parent")
    details = {"line": CRUD, "part": CRUD}
    user, viewer = (
        holder(stack, details | {"bill": CRUD}),
        holder(stack, details | {"bill": CRUD | {"viewAllRecords": True}}),
    )
    mine, other = (add_row(operator, "line", bill=add_row(owner, "bill")["id"]) for owner in (user, operator))

    assert statuses(user, "part", add_row(operator, "part", line=mine["id"])) == [200] * 3
    part = add_row(operator, "part", line=other["id"])
    assert statuses(user, "part", part) == [404] * 3
    assert statuses(viewer, "part", part) == [200, 403, 403]
    assert column(holder(stack, details), "part", "id") == []
    denied(viewer.post("/data/part", {"line": other["id"]}))
    denied(patch(viewer, "line", add_row(viewer, "line", bill=add_row(viewer, "bill")["id"]), bill=other["bill"]))
    ok(delete(user, "bill", {"id": mine["bill"]}))


def test_a_hidden_field_shows_through_nothing(stack, operator):
    formula = {"type": "formula", "expression": "record.pay * 12"}
    define(stack, "team", {"name": "text"})
    fields = {
        "name": "text",
        "pay": "number",
        "memo": "text",
        "team": lookup("team"),
        "yearly": formula,
        "told": formula,
    }
    define(
        stack,
        "person",
        fields | {"boss": lookup("person"), "loud": {"type": "formula", "expression": "upper(record.name)"}},
    )
    totals = {"pay": summary("person", "sum", "pay"), "rich": summary("person", "count", filter={"pay": {"$gt": 1}})}
    define(stack, "team", {"name": "text", "size": summary("person", "count"), **totals})
    team = add_row(operator, "team")
    boss = add_row(operator, "person", name="boss", pay=100, memo="leaving", team=team["id"])
    rules = {"person.pay": {"readable": False}, "person.memo": {"readable": False}, "person.told": {"readable": True}}
    user = holder(stack, {"person": CRUD, "team": READ}, fields=rules | {"person.team": {"editable": False}})

    seen = {name: value for name, value in boss.items() if name not in ("pay", "memo")} | {"yearly": None}
    assert (seen["told"], seen["loud"]) == (1200, "BOSS")
    assert read(user, "person", boss) == seen
    assert read(user, "person", add_row(user, "person", boss=boss["id"]), expand="boss")["boss"] == seen
    assert read(user, "person", boss, select="name,pay") == {"name": "boss"}
    assert "pay" not in ok(patch(user, "person", boss))["record"]
    assert read(user, "team", team, select="size,pay,rich") == {"size": 1, "pay": None, "rich": None}
    assert column(user, "person", search="leaving") == column(user, "team", where={"pay": 100}) == []
    for body in [
        *({"where": {"$not": {"pay": 1}}}, {"orderBy": "pay"}, {"groupBy": ["pay"]}),
        {"search": "x", "searchFields": ["memo"]},
        *({"aggregations": [{"function": "count", **part}]} for part in ({"field": "pay"}, {"filter": {"pay": 1}})),
    ]:
        denied(query(user, "person", **body))
    for name in "pay", "team":
        assert denied(patch(user, "person", boss, **{name: None}))["field"] == name
        denied(user.post("/data/person", {name: None}))


def test_rows_that_a_caller_may_not_see_are_not_expanded_counted_or_pointed_to(stack, operator):
    define(stack, "team", {"name": "text"})
    define(stack, "note", {"team": lookup("team"), "size": "number"}, sharingModel="private")
    define(stack, "team", {"name": "text", "size": summary("note", "sum", "size"), "best": lookup("note")})
    user, outsider = holder(stack, {"team": CRUD, "note": CRUD}), holder(stack, {"team": CRUD})
    team = add_row(operator, "team")
    hidden, own = add_row(operator, "note", team=team["id"], size=10), add_row(user, "note", team=team["id"], size=1)
    ok(patch(operator, "team", team, best=hidden["id"]))

    assert [read(reader, "team", team)["size"] for reader in (operator, user, outsider)] == [11, 1, 0]
    assert [read(reader, "team", team, expand="best")["best"] for reader in (user, outsider)] == [hidden["id"]] * 2
    assert ok(query(user, "note", limit=0))["total"] == 1
    assert column(user, "note", "sum_size", aggregations=[{"function": "sum", "field": "size"}]) == [1]
    errors = [
        refused(user.post("/data/team", {"best": one}), 400, "VALIDATION_FAILED") for one in (hidden["id"], "none")
    ]
    assert errors[0] == errors[1]
    refused(outsider.post("/data/team", {"best": own["id"]}), 400, "VALIDATION_FAILED")
    ok(patch(user, "team", team, name="kept", best=hidden["id"]))


def test_an_object_or_a_field_can_demand_capabilities_or_close_its_api(stack, operator):
    fields = {"name": "text", "pay": {"type": "number", "requiredPermissions": ["manage_users"]}}
    fields["card"] = {"type": "text", "maskingRule": "bank_account"}
    define(stack, "note", fields, requiredPermissions={"delete": ["manage_users"]})
    user, note = holder(stack, {"*": CRUD}), add_row(operator, "note", pay=1, card="4111")
    assert (note["pay"], read(user, "note", note, select="name,pay,card")) == (1, {"name": None})
    denied(patch(user, "note", note, pay=2))
    assert "manage_users" in denied(delete(user, "note", add_row(user, "note")))["error"]

    define(stack, "note", fields, access={"default": "private"}, enable={"apiMethods": ["list", "create"]})
    denied(user.get("/data/note"))
    assert statuses(operator, "note", note) == [405] * 3
    refused(operator.post("/data/note/createMany", []), 405, "METHOD_NOT_ALLOWED")
    define(stack, "note", fields, enable={"apiEnabled": False})
    refused(operator.get("/data/note"), 404, "OBJECT_NOT_FOUND")
