"""What automation may do with an acting credential, as a user and with system rights."""

import pytest

from tenon_model import clock
from tests.support.acting import acting
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.records import CRUD, column, define, delete, holder, master, patch
from tests.support.stack import ok, refused

HOME = "org_default"
SHARED = {"tenancy": {"enabled": False}}


def create(client, name, /, **values):
    return ok(client.post(f"/data/{name}", values), 201)["record"]


@pytest.fixture(params=["isolated", "group"])
def two(request, start_stack, database_url):
    """The operator owns both organizations, and each has one note."""
    stack = start_stack(database_url=database_url, posture=request.param)
    define(stack, "note", {"name": "text"}, sharingModel="private")
    stack.north, stack.south = (new_organization(stack.operator, name) for name in ("north", "south"))
    stack.operator_id = ok(stack.operator.get("/auth/get-session"))["user"]["id"]
    stack.theirs = create(acting(stack, stack.south, system=True), "note", name="south's")
    create(acting(stack, stack.north, system=True), "note", name="north's")
    return stack


def test_no_acting_caller_reaches_a_second_organization(two):
    for user, system in ((two.operator_id, False), (two.operator_id, True), ("", True)):
        client = acting(two, two.north, user, system=system)
        assert column(client, "note") == ["north's"]
        refused(patch(client, "note", two.theirs, name="x"), 404, "RECORD_NOT_FOUND")
        refused(delete(client, "note", two.theirs), 404, "RECORD_NOT_FOUND")
        refused(client.post("/data/note", {"organization_id": two.south}), 403, "PERMISSION_DENIED")

    define(two, "currency", {"name": "text"}, sharingModel="private", **SHARED)
    define(two, "line", {"name": "text", "note": master("note")}, sharingModel="controlled_by_parent", **SHARED)
    north, south = (acting(two, each, system=True) for each in (two.north, two.south))
    ok(patch(north, "currency", create(south, "currency", name="EUR"), name="USD"))
    line = create(south, "line", name="south's", note=two.theirs["id"])
    assert (column(north, "line"), column(south, "line")) == ([], ["south's"])
    refused(patch(north, "line", line, name="x"), 404, "RECORD_NOT_FOUND")


def test_system_rights_pass_object_row_and_field_rules_but_not_validation(start_stack):
    stack = start_stack()
    fields = {
        "name": {"type": "text", "required": True},
        "score": {"type": "number", "readonly": True},
        "pay": {"type": "number", "requiredPermissions": ["payroll"]},
    }
    define(stack, "file", fields, sharingModel="private", enable={"apiMethods": ["get", "create"]})
    member, record = holder(stack, {"file": CRUD}), create(stack.operator, "file", name="a")
    as_user, as_system = (acting(stack, HOME, member.id, system=system) for system in (False, True))

    assert column(as_user, "file") == []
    assert create(as_user, "file", name="b", score=1)["score"] is None
    changed = ok(patch(as_system, "file", record, score=2, pay=3, created_at="2001-01-01T00:00:00Z"))["record"]
    assert (changed["score"], changed["pay"], changed["updated_by"]) == (2, 3, member.id)
    assert changed["created_at"] == record["created_at"]
    refused(patch(as_system, "file", record, name=None), 400, "VALIDATION_FAILED")
    last = ok(stack.operator.get(f"/data/file/{record['id']}/history"))["entries"][0]
    assert (last["cause"].lower().removeprefix("cause_"), last["actorId"]) == ("flow", member.id)


def test_logic_may_add_to_an_append_only_object_but_not_change_it(start_stack):
    stack = start_stack()
    define(stack, "entry", {"name": "text"}, managedBy="append-only")
    system = acting(stack, HOME, system=True)
    refused(patch(system, "entry", create(system, "entry", name="a"), name="b"), 403, "PERMISSION_DENIED")


def test_claims_are_vetted_on_each_call(start_stack, monkeypatch):
    stack = start_stack(posture="isolated")
    define(stack, "note", {"name": "text"})
    north, member = new_organization(stack.operator, "north"), new_user(stack, "member")
    join(stack, member, north, "admin")
    clients = [acting(stack, north, member.id, system=system) for system in (False, True)]
    for client in clients:
        ok(client.get("/data/note"))

    ok(stack.operator.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": member.email, "organizationId": north}))
    for client in (*clients, acting(stack, north), acting(stack, "org_none", system=True)):
        refused(client.get("/data/note"), 403, "PERMISSION_DENIED")
    refused(acting(stack, north, system=True, secret="x" * 32).get("/data/note"), 401, "UNAUTHENTICATED")
    system, later = acting(stack, north, system=True), clock.now() + 6 * 60_000
    monkeypatch.setattr(clock, "now", lambda: later)
    refused(system.get("/data/note"), 401, "UNAUTHENTICATED")


def test_a_step_repeated_after_weeks_and_with_other_values_writes_once(start_stack, monkeypatch):
    stack, key = start_stack(), {"Idempotency-Key": "run-1/step-1"}
    define(stack, "note", {"name": "text"})
    member = holder(stack, {"note": CRUD})
    ok(member.post("/data/note", {"name": "own"}, headers=key), 201)
    first = ok(acting(stack, HOME, member.id).post("/data/note", {"name": "then"}, headers=key), 201)

    later = clock.now() + 20 * 86_400_000
    monkeypatch.setattr(clock, "now", lambda: later)
    client = acting(stack, HOME, member.id)
    assert ok(client.post("/data/note", {"name": "now"}, headers=key), 201) == first
    assert sorted(column(client, "note")) == ["own", "then"]
