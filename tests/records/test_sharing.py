"""Scopes in the hierarchy, sharing rules, and shares of one record."""

from types import SimpleNamespace

import pytest

from tenon_model import limits
from tenon_records.schema import directory
from tests.support.hierarchy import ROUTES, new_team, new_unit, place, share
from tests.support.items import add_row, lookup
from tests.support.people import activate, grant, join, new_organization, new_user
from tests.support.records import CRUD, column, define, delete, master, patch, save_object
from tests.support.stack import ok, refused

DEAL = {"name": "text", "stage": "text", "helpers": {"type": "user", "multiple": True}, "account": lookup("account")}


@pytest.fixture
def world(start_stack, database_url):
    """Ann owns north. Bo, Cy and Di are its members, and each has a private deal of their own name."""
    stack = start_stack(database_url=database_url, posture="group")
    define(stack, "account", {"name": "text"}, sharingModel="private")
    define(stack, "deal", DEAL, sharingModel="private")
    define(stack, "line", {"name": "text", "deal": master("deal")}, sharingModel="controlled_by_parent")
    world = SimpleNamespace(
        stack=stack, deals={}, **{name: new_user(stack, name) for name in ("ann", "bo", "cy", "di")}
    )
    world.north = new_organization(world.ann, "north")
    scope(world)
    for name in ("bo", "cy", "di"):
        user = join(stack, getattr(world, name), world.north)
        ok(grant(stack.operator, user, "seller"), 201)
        world.deals[name] = add_row(user, "deal", name=name)
    return world


def scope(world, **scopes):
    objects = {"deal": CRUD | scopes, "line": CRUD}
    ok(world.stack.operator.put("/meta/permission/seller", {"name": "seller", "objects": objects}))


def save_rule(world, kind, value, condition="record.stage == 'open'", **keys):
    body = {"object": "deal", "condition": condition, "sharedWith": {"type": kind, "value": value}, **keys}
    return world.stack.operator.put("/meta/sharing_rule/opened", body)


def seen(user, name="deal"):
    """Every way of reading must agree."""
    names, first = sorted(column(user, name)), ok(user.get(f"/data/{name}", top=1))
    assert first["total"] == len(names) == column(user, name, "count", aggregations=[{"function": "count"}])[0]
    return names


@pytest.mark.parametrize("most_listed", [100, 1], ids=["listed", "copied"])
def test_scopes_follow_managers_and_units_from_the_next_call(world, monkeypatch, most_listed):
    monkeypatch.setattr(directory, "MOST_LISTED", most_listed)
    ann, bo, cy, di, deals = world.ann, world.bo, world.cy, world.di, world.deals
    add_row(di, "line", name="di's", deal=deals["di"]["id"])
    scope(world, readScope="own_and_reports")
    assert seen(bo) == ["bo"]
    ok(place(ann, {"userId": cy.id, "managerId": bo.id}, {"userId": di.id, "managerId": cy.id}))
    assert [seen(each) for each in (bo, cy, di)] == [["bo", "cy", "di"], ["cy", "di"], ["di"]]
    assert seen(bo, "line") == ["di's"]
    refused(patch(bo, "deal", deals["di"], stage="x"), 403, "PERMISSION_DENIED")
    scope(world, readScope="own_and_reports", writeScope="own_and_reports")
    ok(patch(bo, "deal", deals["di"], stage="x"))
    assert len(ok(bo.get(f"/data/deal/{deals['di']['id']}/history"))["entries"]) == 2
    ok(place(ann, {"userId": di.id, "managerId": None}))
    assert (seen(bo), seen(bo, "line")) == (["bo", "cy"], [])
    refused(bo.get(f"/data/deal/{deals['di']['id']}/history"), 404, "RECORD_NOT_FOUND")

    new_unit(ann, "east", new_unit(ann, "sales"))
    ok(place(ann, *({"userId": u.id, "unitId": unit} for u, unit in ((bo, "east"), (cy, "sales"), (di, "sales")))))
    scope(world, readScope="unit")
    assert (seen(bo), seen(cy)) == (["bo"], ["cy", "di"])
    ok(
        world.stack.operator.put(
            "/meta/permission/boss", {"objects": {"deal": {"allowRead": True, "readScope": "own_and_reports"}}}
        )
    )
    ok(grant(world.stack.operator, bo, "boss"), 201)
    assert seen(bo) == ["bo", "cy"], "a wider scope does not replace another"
    scope(world, readScope="unit_and_below", writeScope="unit_and_below")
    assert seen(di) == ["bo", "cy", "di"]
    ok(delete(di, "deal", deals["bo"]))
    last = ok(cy.get("/events", object="deal"))["events"][-1]
    assert (last["action"], last["recordId"]) == ("delete", deals["bo"]["id"])


def test_a_rule_opens_matching_records_to_each_kind_of_recipient(world):
    ann, bo, cy, di, deal = world.ann, world.bo, world.cy, world.di, world.deals["bo"]
    ok(patch(bo, "deal", deal, stage="open", helpers=[cy.id]))
    new_team(ann, "Support", cy)
    new_unit(ann, "east", new_unit(ann, "sales"))
    ok(place(ann, {"userId": cy.id, "unitId": "east"}, {"userId": di.id, "unitId": "sales"}))
    ok(world.stack.operator.put("/meta/position/clerk", {}))
    ok(world.stack.operator.post("/data/sys_user_position", {"user_id": di.id, "position": "clerk"}), 201)
    for kind, value, readers in (
        ("user", di.id, [di]),
        ("user", cy.email, [cy]),
        ("team", "Support", [cy]),
        ("team", "Nobody", []),
        ("business_unit", "sales", [di]),
        ("unit_and_subordinates", "sales", [cy, di]),
        ("position", "clerk", [di]),
        ("field", "helpers", [cy]),
    ):
        assert not ok(save_rule(world, kind, value)).get("notRun")
        assert [each for each in (cy, di) if "bo" in seen(each)] == readers, kind
    refused(patch(cy, "deal", deal, name="x"), 403, "PERMISSION_DENIED")
    ok(save_rule(world, "team", "Support", accessLevel="edit"))
    refused(delete(cy, "deal", deal), 403, "PERMISSION_DENIED")
    refused(share(cy, "deal", deal, di.id), 403, "PERMISSION_DENIED")
    ok(patch(cy, "deal", deal, stage="won"))
    assert seen(cy) == ["cy"]

    ok(patch(ann, "deal", deal, account=add_row(ann, "account", name="Key")["id"]))
    ok(save_rule(world, "team", "Support", {"dialect": "cel", "source": "record.account.name == 'Key'"}))
    assert seen(cy) == ["bo", "cy"]
    ok(save_rule(world, "team", "Support", "true", active=False))
    assert seen(cy) == ["cy"]


def test_a_rule_that_cannot_be_followed_is_refused_and_what_it_names_stays(world):
    for kind, value, condition, keys in (
        ("team", "a", "record.missing == 1", {}),
        ("team", "a", "size(record.name) > 1", {}),
        ("team", "a", "", {}),
        ("team", "a", "true", {"enabled": False}),
        ("team", "a", "true", {"object": "line"}),
        ("team", "a", "true", {"object": "missing"}),
        ("team", "a", "true", {"accessLevel": "full"}),
        ("field", "stage", "true", {}),
        ("field", "missing", "true", {}),
    ):
        refused(save_rule(world, kind, value, condition, **keys), 422, "INVALID_METADATA")
    ok(save_rule(world, "field", "helpers", {"dialect": "cel", "source": "record.stage == 'open'"}))
    for name in ("stage", "helpers"):
        fields = {key: body for key, body in DEAL.items() if key != name}
        assert save_object(world.stack, "deal", fields, sharingModel="private").status_code == 409


def test_a_share_gives_what_it_says_to_whom_it_says_until_it_is_revoked(world):
    ann, bo, cy, di, deal = world.ann, world.bo, world.cy, world.di, world.deals["bo"]
    path = f"/data/deal/{deal['id']}/shares"
    add_row(bo, "line", name="bo's", deal=deal["id"])
    refused(share(cy, "deal", deal, cy.id), 404, "RECORD_NOT_FOUND")
    made = ok(share(bo, "deal", deal, cy.email), 201)
    assert (seen(cy), seen(cy, "line"), seen(di)) == (["bo", "cy"], ["bo's"], ["di"])
    refused(patch(cy, "deal", deal, stage="x"), 403, "PERMISSION_DENIED")
    assert ok(share(bo, "deal", deal, cy.id, level="edit"), 201)["id"] == made["id"]
    once = {"headers": {"Idempotency-Key": "first"}}
    assert ok(cy.patch(f"/data/deal/{deal['id']}", {"stage": "x"}, **once))["record"]["name"] == "bo"
    for answer in (
        delete(cy, "deal", deal),
        share(cy, "deal", deal, di.id),
        cy.get(path),
        cy.delete(f"{path}/{made['id']}"),
    ):
        refused(answer, 403, "PERMISSION_DENIED")
    assert [(each["recipient_id"], each["access_level"]) for each in ok(ann.get(path))["data"]] == [(cy.id, "edit")]
    ok(bo.delete(f"{path}/{made['id']}"))
    assert seen(cy) == ["cy"]
    assert ok(cy.patch(f"/data/deal/{deal['id']}", {"stage": "x"}, **once))["record"] == {"id": deal["id"]}
    refused(bo.delete(f"{path}/{made['id']}"), 404, "RESOURCE_NOT_FOUND")


def test_a_share_ends_with_its_recipient_and_no_successor_gets_it(world):
    ann, bo, cy, operator, deal = world.ann, world.bo, world.cy, world.stack.operator, world.deals["bo"]

    def hold_position():
        ok(operator.put("/meta/position/clerk", {}))
        ok(operator.post("/data/sys_user_position", {"user_id": cy.id, "position": "clerk"}), 201)

    def rejoin():
        ok(cy.post(f"{ROUTES}/leave", {}))
        join(world.stack, cy, world.north)

    def seat():
        ok(place(ann, {"userId": cy.id, "unitId": new_unit(ann, "sales")}))

    team = new_team(ann, "Support", cy)
    seat()
    hold_position()
    for kind, name, replace in (
        (
            "team",
            "Support",
            lambda: (ann.post(f"{ROUTES}/remove-team", {"teamId": team}), new_team(ann, "Support", cy)),
        ),
        ("business_unit", "sales", lambda: (ann.post(f"{ROUTES}/remove-unit", {"unitId": "sales"}), seat())),
        ("position", "clerk", lambda: (ok(operator.delete("/meta/position/clerk")), hold_position())),
        ("user", cy.id, rejoin),
    ):
        ok(share(bo, "deal", deal, name, kind), 201)
        assert seen(cy) == ["bo", "cy"], kind
        replace()
        assert seen(cy) == ["cy"], kind
    assert [each["live"] for each in ok(bo.get(f"/data/deal/{deal['id']}/shares"))["data"]] == [False] * 4


def test_a_share_goes_with_its_record_and_opens_no_earlier_one_of_that_id(world):
    bo, cy, di = world.bo, world.cy, world.di
    first = add_row(bo, "deal", id="same", name="first")
    ok(share(bo, "deal", first, cy.id), 201)
    ok(delete(bo, "deal", first))
    second = add_row(bo, "deal", id="same", name="second")
    ok(share(bo, "deal", second, di.id), 201)
    ok(delete(bo, "line", add_row(bo, "line", name="gone", deal="same")))
    assert (seen(cy), seen(di)) == (["cy"], ["di", "second"])
    events = di.get("/events").text
    assert ("second" in events, "gone" in events, '"first"' in events) == (True, True, False)


def test_what_cannot_be_shared_is_refused(world, monkeypatch):
    stack, ann, bo, deal = world.stack, world.ann, world.bo, world.deals["bo"]
    sam = new_user(stack, "sam")
    new_organization(sam, "south")
    for kind, name in (("user", sam.id), ("user", "nobody"), ("team", new_team(sam, "Far")), ("position", "none")):
        refused(share(bo, "deal", deal, name, kind), 400, "VALIDATION_FAILED")
    define(stack, "open", {"name": "text"})
    define(stack, "rate", {"name": "text"}, sharingModel="private", tenancy={"enabled": False})
    for name, values in (("open", {}), ("rate", {}), ("line", {"deal": deal["id"]})):
        refused(share(ann, name, add_row(ann, name, **values), bo.id), 422, "SHARING_NOT_ENABLED")
    scope(world, allowEdit=False)
    refused(share(bo, "deal", deal, ann.id, level="edit"), 403, "PERMISSION_DENIED")
    ok(share(bo, "deal", deal, ann.id), 201)
    monkeypatch.setattr(limits, "SHARES_OF_A_RECORD", 1)
    refused(share(bo, "deal", deal, world.cy.id), 403, "QUOTA_EXCEEDED")


def test_under_group_a_place_in_one_organization_opens_nothing_in_another(world):
    stack, bo, cy = world.stack, world.bo, world.cy
    define(stack, "rate", {"name": "text"}, sharingModel="private", tenancy={"enabled": False})
    scopes = CRUD | {"readScope": "own_and_reports"}
    ok(stack.operator.put("/meta/permission/seller", {"objects": {"deal": scopes, "rate": scopes}}))
    add_row(bo, "rate", name="bo")
    ok(share(bo, "deal", world.deals["bo"], "org_owner", "position"), 201)
    ok(save_rule(world, "team", "Support", "true"))
    south = new_organization(cy, "south")
    for user in (bo, world.di):
        join(stack, user, south)
        activate(user, world.north)
    ok(place(cy, {"userId": bo.id, "managerId": world.di.id}, {"userId": world.di.id, "managerId": cy.id}))
    new_team(cy, "Support", cy)
    add_row(bo, "deal", name="south", organization_id=south)
    assert (seen(cy), seen(world.di), seen(world.di, "rate")) == (["cy", "south"], ["di", "south"], [])


def test_explain_says_what_opens_a_record_and_only_to_those_who_may_know(world):
    stack, ann, bo, cy, deal = world.stack, world.ann, world.bo, world.cy, world.deals["bo"]

    def explain(asker, **body):
        return asker.post("/security/explain", {"object": "deal", "operation": "update", **body})

    hidden, missing = (ok(explain(cy, recordId=each)) for each in (deal["id"], "missing"))
    assert hidden == missing | {"record": {"recordId": deal["id"], "visible": False}}
    ok(share(bo, "deal", deal, cy.id), 201)
    answer = ok(explain(ann, userId=cy.email, recordId=deal["id"]))
    assert answer == ok(explain(cy, recordId=deal["id"]))
    assert (answer["allowed"], answer["record"]) == (
        True,
        {"recordId": deal["id"], "visible": False, "decidedBy": "sharing"},
    )
    [sharing] = (each["record"] for each in answer["layers"] if each["layer"] == "sharing")
    admitting = [(each["kind"], each["forReading"]) for each in sharing["rules"] if each["effect"] == "admits"]
    assert admitting == [("record_share", True)]
    assert ok(explain(cy, object="account"))["allowed"] is False

    sam = new_user(stack, "sam")
    south = new_organization(sam, "south")
    refused(explain(bo, userId=cy.id), 403, "PERMISSION_DENIED")
    refused(explain(sam, userId=cy.id), 404, "RESOURCE_NOT_FOUND")
    refused(explain(sam, userId=cy.id, organizationId=world.north), 403, "PERMISSION_DENIED")
    unknown = [{"recordId": deal["id"], "visible": None}]
    assert (
        ok(explain(stack.operator, userId=bo.id, organizationId=world.north, recordIds=[deal["id"]]))["records"]
        == unknown
    )
    join(stack, bo, south)
    assert ok(explain(sam, userId=bo.id, recordIds=[deal["id"]]))["records"] == unknown
    refused(explain(cy, recordIds=["a"] * 201), 400, "VALIDATION_FAILED")
