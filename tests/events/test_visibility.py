import json

import pytest

from tenon_model.objects.values import MASK
from tests.support.events import feed, history, steps
from tests.support.items import add_row
from tests.support.people import activate, join, new_organization, new_user
from tests.support.records import CRUD, create_many, define, delete, holder, master, patch
from tests.support.stack import ok, refused


@pytest.mark.parametrize("posture", ["single", "isolated", "group"])
def test_a_reader_gets_only_the_rows_and_fields_of_a_read(start_stack, database_url, posture):
    stack = start_stack(database_url=database_url, posture=posture)
    fields = {"name": "text", "pay": "text", "token": "secret", "inner": {"type": "text", "internal": True}}
    define(stack, "note", fields, sharingModel="private")
    define(stack, "memo", {"name": "text"})
    boss = stack.operator if posture == "single" else new_user(stack, "boss")
    organization = None if posture == "single" else new_organization(boss, "north")
    hidden = {"note.pay": {"readable": False}, "note.updated_by": {"readable": False}}
    reader = holder(stack, {"note": CRUD}, organization, fields=hidden)

    given = add_row(boss, "note", name="given", pay="unseen", token="unseen", inner="unseen", owner_id=reader.id)
    ok(patch(boss, "note", given, pay="unseen too", token="unseen too"))
    others, gone = (add_row(boss, "note", name="unseen") for _ in range(2))
    add_row(boss, "memo", name="unseen")
    for record in (given, gone):
        ok(delete(boss, "note", record))

    events = feed(reader, pageSize=1)
    assert steps(events) == [("create", "given"), ("update", None), ("delete", "given")]
    assert (events[1]["changes"], events[1]["actorId"]) == ({"token": {"before": MASK, "after": MASK}}, None)
    assert [each["id"] for each in history(reader, "note", given)] == [each["id"] for each in reversed(events)]
    assert "unseen" not in json.dumps([events, history(reader, "note", given)])
    for record in (others, gone):
        refused(reader.get(f"/data/note/{record['id']}/history"), 404, "RECORD_NOT_FOUND")
    refused(reader.get("/events", object="memo"), 403, "PERMISSION_DENIED")
    assert len(feed(boss)) == 7
    assert feed(new_user(stack, "stranger")) == []


@pytest.mark.parametrize(("posture", "across"), [("isolated", ["south"]), ("group", ["north", "south"])])
def test_events_stay_inside_the_wall_also_where_an_id_is_used_again(start_stack, database_url, posture, across):
    stack = start_stack(database_url=database_url, posture=posture)
    define(stack, "note", {"name": "text"})
    north, south, both = (new_user(stack, name) for name in ("north", "south", "both"))
    organizations = [new_organization(north, "north"), new_organization(south, "south")]
    ok(delete(north, "note", add_row(north, "note", id="n1", name="north")))
    note = add_row(south, "note", id="n1", name="south")
    assert steps(feed(north)) == steps(history(north, "note", note))[::-1] == [("create", "north"), ("delete", "north")]
    assert steps(feed(south)) == steps(history(south, "note", note)) == [("create", "south")]
    for organization in organizations:
        join(stack, both, organization, "admin")
    activate(both, organizations[1])
    assert [name for action, name in steps(feed(both)) if action == "create"] == across


def test_access_is_that_of_the_record_now_and_never_of_a_later_one_with_its_id(stack, operator):
    define(stack, "note", {"name": "text"}, sharingModel="private")
    first, second = (holder(stack, {"note": CRUD}) for _ in range(2))
    ok(delete(first, "note", add_row(first, "note", id="n1", name="first")))
    note = add_row(second, "note", id="n1", name="second")
    assert steps(feed(second)) == steps(history(second, "note", note)) == [("create", "second")]
    assert steps(feed(first)) == [("create", "first"), ("delete", "first")]
    ok(patch(operator, "note", note, owner_id=first.id))
    assert feed(second) == []
    assert len(history(first, "note", note)) == 2


def test_a_policy_judges_a_deleted_record_as_it_judged_the_live_one(stack, operator):
    fields = {"name": "text", "size": "number", "open": "boolean"}
    define(stack, "note", fields)
    using = "size > 9.5 && open == true && name < 'a' && name != 'No'"
    policy = {"name": "p", "object": "note", "operation": "select", "using": using}
    reader = holder(stack, {"note": CRUD}, rowLevelSecurity=[policy])
    rows = [("Z", 10, True), ("Y", 9, True), ("X", 100, False), ("b", 100, True), ("W", None, True), ("No", 10, True)]
    records = create_many(operator, "note", [dict(zip(fields, row, strict=True)) for row in rows])
    assert steps(feed(reader)) == [("create", "Z")]
    for record in records:
        ok(delete(operator, "note", record))
    assert steps(feed(reader)) == [("create", "Z"), ("delete", "Z")]


def test_a_deleted_record_stays_closed_once_the_field_that_closed_it_changes_type(stack, operator):
    define(stack, "note", {"name": "text", "level": "text"})
    ok(delete(operator, "note", add_row(operator, "note", name="closed", level="3")))
    define(stack, "note", {"name": "text", "level": "number"})
    policy = {"name": "p", "object": "note", "operation": "select", "using": "level != 3"}
    reader = holder(stack, {"note": CRUD}, rowLevelSecurity=[policy])
    add_row(operator, "note", name="open")
    assert steps(feed(reader)) == [("create", "open")]


@pytest.mark.parametrize("returning", [False, True])
def test_a_deleted_record_is_closed_by_a_policy_on_a_field_that_it_did_not_have(stack, operator, returning):
    with_level = {"name": "text", "level": "text"}
    define(stack, "note", with_level if returning else {"name": "text"})
    closed = add_row(operator, "note", name="closed", **({"level": "top"} if returning else {}))
    define(stack, "note", {"name": "text"}, parameters={"force": "true"})
    ok(delete(operator, "note", closed))
    define(stack, "note", with_level)
    policy = {"name": "p", "object": "note", "operation": "select", "using": "level != 'top'"}
    reader = holder(stack, {"note": CRUD}, rowLevelSecurity=[policy])
    ok(delete(operator, "note", add_row(operator, "note", name="open")))
    events = feed(reader)
    assert steps(events) == [("create", "open"), ("delete", "open")]
    assert "level" not in events[1]["changes"]
    refused(reader.get(f"/data/note/{closed['id']}/history"), 404, "RECORD_NOT_FOUND")
    assert len(feed(operator)) == 4


def test_deleted_details_follow_the_masters_that_they_had(stack):
    define(stack, "folder", {"name": "text"}, sharingModel="private")
    define(stack, "note", {"name": "text", "folder": master("folder")}, sharingModel="controlled_by_parent")
    define(stack, "line", {"name": "text", "note": master("note")}, sharingModel="controlled_by_parent")
    users = {name: holder(stack, dict.fromkeys(("folder", "note", "line"), CRUD)) for name in ("a", "b", "c")}
    for name, user in users.items():  # each takes the same ids in turn
        folder = add_row(user, "folder", id="f", name=name)
        add_row(user, "note", id="n", name=name, folder="f")
        ok(delete(user, "line", add_row(user, "line", name=name, note="n")))
        add_row(user, "line", name=name, note="n")
        if name != "c":
            ok(delete(user, "folder", folder))
    for (name, user), count in zip(users.items(), (8, 8, 5), strict=True):
        assert [value for _, value in steps(feed(user))] == [name] * count


def test_an_object_that_is_closed_to_the_api_has_no_events_there(notes, operator):
    note = add_row(operator, "note", name="a")
    define(notes, "note", {"name": "text", "size": "number"}, enable={"apiMethods": ["create"]})
    assert feed(operator) == []
    refused(operator.get(f"/data/note/{note['id']}/history"), 405, "METHOD_NOT_ALLOWED")
