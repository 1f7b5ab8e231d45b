import pytest

from tests.support.events import feed
from tests.support.records import CRUD, column, create_many, define, delete, holder, master, patch, save_object
from tests.support.stack import ok, refused

CUSTOMER = {"tier": "text", "region": {"type": "lookup", "reference": "region"}}


def define_all(stack, **keys):
    define(stack, "region", {"name": "text"})
    define(stack, "customer", CUSTOMER)
    links = {"customer": {"type": "lookup", "reference": "customer", **keys}, "parent": {"type": "tree"}}
    define(
        stack,
        "ticket",
        {"name": "text", "watchers": {"type": "lookup", "reference": "customer", "multiple": True}} | links,
    )


def fill(client):
    create_many(client, "region", [{"id": "north", "name": "North"}])
    create_many(client, "customer", [{"id": "plain", "tier": "plain", "region": "north"}, {"id": "vip", "tier": "vip"}])
    given = [{"id": name, "name": name, "customer": name} for name in ("plain", "vip")]
    create_many(client, "ticket", [*given, {"id": "none", "name": "none", "parent": "vip"}])


def policy(using, operation="all", name="ticket"):
    return [{"name": "through", "object": name, "operation": operation, "using": using}]


def bound_by(stack, using, objects=None, operation="all", organization=None):
    return holder(stack, {"ticket": CRUD} | (objects or {}), organization, rowLevelSecurity=policy(using, operation))


def events(client, name="ticket"):
    return {event["recordId"] for event in feed(client, object=name)}


@pytest.fixture
def filled(stack):
    define_all(stack)
    fill(stack.operator)


def test_a_policy_follows_lookups_that_its_holder_may_not(stack, filled):
    for using, expected in {
        "customer.tier != 'vip'": ["none", "plain"],
        "record.customer.region.name == 'North'": ["plain"],
        "customer.region.name == null": ["none", "vip"],
        "parent.customer.tier in ['vip']": ["none"],
        "customer.tier == name": ["plain", "vip"],
    }.items():
        user = bound_by(stack, using, {"customer": {"allowRead": False}})
        assert column(user, "ticket") == expected, using
        assert column(user, "ticket", where={"customer.tier": {"$exists": True}}) == []


def test_it_binds_writes_and_follows_the_target_as_it_changes(stack, filled):
    user = bound_by(stack, "customer.tier != 'vip'", {"customer": CRUD})
    ok(user.post("/data/ticket", {"customer": "plain"}), 201)
    refused(user.post("/data/ticket", {"customer": "vip"}), 403, "PERMISSION_DENIED")
    refused(patch(user, "ticket", {"id": "plain"}, customer="vip"), 403, "PERMISSION_DENIED")
    refused(patch(user, "ticket", {"id": "vip"}, name="x"), 404, "RECORD_NOT_FOUND")
    ok(patch(stack.operator, "customer", {"id": "plain"}, tier="vip"))
    assert column(user, "ticket") == ["none"]


def test_a_batch_is_judged_as_its_operations_would_be_in_turn(stack, filled):
    user = bound_by(stack, "parent.name != 'closed'", operation="update")
    records = [{"id": "vip", "data": {"name": "closed"}}, {"id": "none", "data": {"parent": None}}]
    report = ok(user.post("/data/ticket/updateMany", {"records": records}))
    assert [result["success"] for result in report["results"]] == [True, False]


def test_who_may_clear_a_lookup_is_judged_before_its_target_goes(stack, filled):
    everything = {"customer": CRUD | {"modifyAllRecords": True}}
    refused(
        delete(bound_by(stack, "customer.tier != 'vip'", everything), "customer", {"id": "vip"}),
        403,
        "PERMISSION_DENIED",
    )
    ok(delete(bound_by(stack, "customer.tier == 'vip'", everything), "customer", {"id": "vip"}))
    assert column(stack.operator, "ticket", "customer") == [None, "plain", None]


@pytest.mark.parametrize("deleted", [[], ["ticket"], ["customer"], ["ticket", "customer"]])
def test_events_and_history_follow_the_policy_after_deletes_too(stack, deleted):
    define_all(stack, deleteBehavior="cascade")
    fill(stack.operator)
    create_many(stack.operator, "ticket", [{"id": "child", "name": "child", "parent": "plain"}])
    expected = {
        "customer.tier != 'vip'": {"plain", "none", "child"},
        "customer.region.name == 'North'": {"plain"},
        "parent.name == 'plain'": {"child"},
    }
    users = {using: bound_by(stack, using) for using in expected}
    ok(delete(stack.operator, "ticket", {"id": "child"}))
    for name in deleted:
        for record in ("plain", "vip"):
            ok(delete(stack.operator, name, {"id": record}))
    assert {using: events(user) for using, user in users.items()} == expected
    user = users["customer.tier != 'vip'"]
    refused(user.get("/data/ticket/vip/history"), 404, "RECORD_NOT_FOUND")


def test_a_detail_follows_its_masters_policy_through_lookups(stack, filled):
    define(stack, "note", {"ticket": master("ticket")}, sharingModel="controlled_by_parent")
    create_many(stack.operator, "note", [{"id": name, "ticket": name} for name in ("plain", "vip")])
    user = bound_by(stack, "customer.tier != 'vip'", {"note": CRUD})
    assert column(user, "note", "id") == ["plain"]
    for name in ("ticket", "customer"):
        for record in ("plain", "vip"):
            ok(delete(stack.operator, name, {"id": record}))
    assert events(user, "note") == {"plain"}


def test_a_policy_sees_no_other_organizations_record_of_the_same_id(walled):
    define_all(walled)
    fill(walled.north)
    create_many(walled.south, "customer", [{"id": "plain", "tier": "vip"}])
    assert column(bound_by(walled, "customer.tier == 'vip'", organization=walled.north.organization), "ticket") == [
        "vip"
    ]


def test_a_path_that_cannot_be_enforced_is_refused(stack, filled):
    too_far = "parent.parent.parent.parent.name == 'x'"
    for using in ("customer.nope == 1", "name.x == 1", "watchers.tier == 'a'", "owner_id.name == 'a'", too_far):
        body = {"name": "bad", "objects": {}, "rowLevelSecurity": policy(using)}
        assert stack.operator.put("/meta/permission/bad", body).status_code == 422, using


@pytest.mark.parametrize("bound", ["ticket", "*"])
def test_what_a_policy_follows_cannot_be_changed_under_it(stack, filled, bound):
    holder(stack, {}, rowLevelSecurity=policy("customer.region.name == 'North'", name=bound))
    for name, fields in (
        ("region", {"title": {"type": "text", "renamedFrom": "name"}}),
        ("region", {"name": "boolean"}),
        ("customer", {"tier": "text"}),
    ):
        refused(save_object(stack, name, fields, {"force": "true"}), 409, "DELETE_RESTRICTED")
