import pytest

from tenon_model.items.rewrites import rewrite_references
from tests.support.artifacts import artifact, send
from tests.support.records import define, save_object
from tests.support.stack import ok, refused

USES = [
    {"filter": {"customer.region.name": "North"}},
    {"filter": {"customer": {"$or": [{"region": {"name": "North"}}]}}},
    {"filter": [{"field": "title", "operator": "equals", "value": {"$field": "customer.region.name"}}]},
    {"filter": {"customer": {"tier": {"$gt": {"$field": "region.name"}}}}},
    {"sort": "title, -customer.region.name"},
]
TARGETS = {("ticket", "customer"): "customer", ("customer", "region"): "region"}


def view(settings):
    return {
        "name": "ticket.north",
        "object": "ticket",
        "viewKind": "list",
        "config": {"columns": ["title"], **settings},
    }


def lookup(reference):
    return {"type": "lookup", "reference": reference}


def test_each_step_of_a_stored_path_is_a_reference(stack):
    define(stack, "region", {"name": "text"})
    define(stack, "other", {"title": "text"})
    define(stack, "customer", {"tier": "text", "region": lookup("region")})
    define(stack, "ticket", {"title": "text", "customer": lookup("customer")})
    renamed, force = {"title": {"type": "text", "renamedFrom": "name"}}, {"force": "true"}
    for settings in USES:
        ok(stack.operator.put("/meta/view/ticket.north", view(settings)))
        refused(save_object(stack, "region", renamed), 409, "DELETE_RESTRICTED")
        refused(save_object(stack, "customer", {"tier": "text"}, force), 409, "DELETE_RESTRICTED")
        assert save_object(stack, "customer", {"tier": "text", "region": lookup("other")}, force).status_code == 422
    assert stack.operator.put("/meta/view/ticket.north", view({"sort": "customer.nope"})).status_code == 422
    ok(stack.operator.put("/meta/view/ticket.north", view({"sort": "customer.tier, owner_id.name"})))
    ok(save_object(stack, "region", renamed))


def test_an_overlays_path_follows_an_upgrades_rename(operator):
    def version(number, **fields):
        customer = {"name": "desk_customer", "fields": fields}
        ticket = {"name": "desk_ticket", "fields": {"title": {"type": "text"}, "customer": lookup("desk_customer")}}
        return artifact("desk", number, objects=[customer, ticket], viewItems=[shipped])

    shipped = view({}) | {"name": "desk_ticket.all", "object": "desk_ticket"}
    ok(send(operator, version("1.0.0", tier={"type": "text"})))
    ok(operator.put("/meta/view/desk_ticket.all", shipped | {"config": view({"sort": "-customer.tier"})["config"]}))
    ok(send(operator, version("2.0.0", level={"type": "text", "renamedFrom": "tier"})))
    assert ok(operator.get("/meta/view/desk_ticket.all"))["item"]["config"]["sort"] == "-customer.level"


def rewritten(kind, body, fields):
    return rewrite_references(kind, body, fields=fields, target_of=lambda *step: TARGETS.get(step))


@pytest.mark.parametrize("settings", USES)
def test_a_path_follows_the_renames_of_its_steps(settings):
    moves = {("region", "name"): "label", ("customer", "region"): "area"}
    expected = repr(settings).replace("region", "area").replace("name", "label")
    assert repr(rewritten("view", view(settings), moves)["config"])[23:] == expected[1:]


def test_a_policys_path_follows_them_too():
    def body(using):
        return {"name": "set", "rowLevelSecurity": [{"object": "ticket", "using": using}]}

    given = body("record.customer.region.name.startsWith('name') && name == current_user.email")
    expected = body("record.customer.region.label.startsWith('name') && name == current_user.email")
    assert rewritten("permission", given, {("region", "name"): "label"}) == expected
