"""Managers, business units and teams."""

from types import SimpleNamespace

import pytest

from tenon.identity.v1 import tenants_pb2
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_model import limits
from tests.support.hierarchy import ROUTES, new_team, new_unit, place
from tests.support.people import activate, join, new_organization, new_user
from tests.support.stack import ok, refused


@pytest.fixture
def world(start_stack, database_url):
    """Ann owns north, with Bo, Cy and Di. Sam owns south, where Bo is a member too."""
    stack = start_stack(database_url=database_url, posture="group")
    people = {name: new_user(stack, name) for name in ("ann", "bo", "cy", "di", "sam")}
    world = SimpleNamespace(stack=stack, **people)
    world.north, world.south = new_organization(world.ann, "north"), new_organization(world.sam, "south")
    join(stack, world.bo, world.south)
    for user in (world.bo, world.cy, world.di):
        join(stack, user, world.north)
        activate(user, world.north)
    return world


def placements(client):
    listed = ok(client.get(f"{ROUTES}/list-placements"))["placements"]
    return {
        each["userId"]: (each["managerId"], each["unitId"]) for each in listed if each["managerId"] or each["unitId"]
    }


def found(world, organization_id, **by):
    request = tenants_pb2.FindMembersRequest(organization_id=organization_id, selectors=[by])
    return {member.user_id for member in world.stack.peer(TenantServiceStub).FindMembers(request).found[0].members}


def test_managers_form_no_cycle_and_a_refused_call_places_nobody(world):
    ann, bo, cy, di = world.ann, world.bo, world.cy, world.di
    ok(place(ann, {"userId": cy.email.upper(), "managerId": bo.email}, {"userId": di.id, "managerId": cy.id}))
    before = {cy.id: (bo.id, None), di.id: (cy.id, None)}
    for manager in (bo, di):
        cycle = place(ann, {"userId": ann.id, "managerId": cy.id}, {"userId": bo.id, "managerId": manager.id})
        refused(cycle, 400, "VALIDATION_ERROR")
    refused(place(ann, {"userId": bo.id, "managerId": world.sam.id}), 404, "RESOURCE_NOT_FOUND")
    refused(place(ann, {"userId": bo.id}, {"userId": bo.email}), 400, "VALIDATION_ERROR")
    refused(place(bo, {"userId": ann.id, "managerId": bo.id}), 403, "FORBIDDEN")
    assert (placements(di), placements(world.sam)) == (before, {})
    assert (found(world, world.north, manager_of=cy.id), found(world, world.south, manager_of=cy.id)) == (
        {bo.id},
        set(),
    )

    ok(place(ann, {"userId": bo.id, "managerId": cy.id}, {"userId": cy.id, "managerId": None}))
    assert placements(di) == {bo.id: (cy.id, None), di.id: (cy.id, None)}
    entries = ok(world.stack.operator.get("/audit", action="member_placed", userId=cy.id))["entries"]
    assert [each["details"]["managerId"] for each in entries] == [None, bo.id]


def test_units_are_a_tree_of_one_organization(world):
    ann, bo, cy = world.ann, world.bo, world.cy
    sales, abroad = new_unit(ann, "sales"), new_unit(world.sam, "sales")
    east = new_unit(ann, "east", "sales")
    ok(place(ann, {"userId": bo.id, "unitId": sales}, {"userId": cy.id, "unitId": "east"}))
    assert [found(world, world.north, department=each) for each in ("sales", east, abroad)] == [
        {bo.id, cy.id},
        {cy.id},
        set(),
    ]
    assert found(world, world.south, department=sales) == set()
    for route, body, status, code in (
        ("create-unit", {"code": "sales"}, 409, "RESOURCE_CONFLICT"),
        ("create-unit", {"code": "a b"}, 400, "VALIDATION_ERROR"),
        ("create-unit", {"code": "far", "parentId": abroad}, 404, "RESOURCE_NOT_FOUND"),
        ("update-unit", {"unitId": "sales", "parentId": "east"}, 400, "VALIDATION_ERROR"),
        ("update-unit", {"unitId": abroad, "name": "Mine"}, 404, "RESOURCE_NOT_FOUND"),
        ("remove-unit", {"unitId": "sales"}, 409, "RESOURCE_CONFLICT"),
    ):
        refused(ann.post(f"{ROUTES}/{route}", body), status, code)
        refused(bo.post(f"{ROUTES}/{route}", body), 403, "FORBIDDEN")
    ok(ann.post(f"{ROUTES}/update-unit", {"unitId": "east", "parentId": "", "name": "East"}))
    ok(ann.post(f"{ROUTES}/remove-unit", {"unitId": "sales"}))
    assert [(each["name"], each["parentId"]) for each in ok(bo.get(f"{ROUTES}/list-units"))["units"]] == [
        ("East", None)
    ]
    assert placements(ann) == {cy.id: (None, east)}


def test_teams_are_their_organizations_alone_and_bounded(world, monkeypatch):
    ann, bo, sam = world.ann, world.bo, world.sam
    team = new_team(ann, "Support", bo, bo)
    new_team(sam, "Support", sam)
    assert [found(world, world.north, team=each) for each in (team, "Support")] == [{bo.id}] * 2
    assert found(world, world.south, team=team) == set()
    for route, body in (
        ("update-team", {"data": {"name": "Mine"}}),
        ("add-team-member", {"userId": bo.id}),
        ("remove-team-member", {"userId": bo.id}),
        ("remove-team", {}),
    ):
        refused(sam.post(f"{ROUTES}/{route}", body | {"teamId": team}), 404, "RESOURCE_NOT_FOUND")
        refused(bo.post(f"{ROUTES}/{route}", body | {"teamId": team}), 403, "FORBIDDEN")
    refused(sam.get(f"{ROUTES}/list-team-members", teamId=team), 404, "RESOURCE_NOT_FOUND")
    refused(ann.post(f"{ROUTES}/add-team-member", {"teamId": team, "userId": sam.id}), 404, "RESOURCE_NOT_FOUND")
    refused(ann.post(f"{ROUTES}/create-team", {"name": " Support"}), 409, "RESOURCE_CONFLICT")
    assert [each["id"] for each in ok(bo.get(f"{ROUTES}/get-full-organization"))["teams"]] == [team]
    monkeypatch.setattr(limits, "TEAMS", 1)
    refused(ann.post(f"{ROUTES}/create-team", {"name": "Second"}), 403, "QUOTA_EXCEEDED")


def test_a_member_who_leaves_leaves_them_all_and_their_reports_move_up(world):
    ann, bo, cy, di = world.ann, world.bo, world.cy, world.di
    team, unit = new_team(ann, "Support", cy, di), new_unit(ann, "sales")
    ok(place(ann, {"userId": cy.id, "managerId": bo.id, "unitId": unit}, {"userId": di.id, "managerId": cy.id}))
    ok(cy.post(f"{ROUTES}/leave", {}))
    join(world.stack, cy, world.north)
    assert placements(ann) == {di.id: (bo.id, None)}
    assert [each["userId"] for each in ok(ann.get(f"{ROUTES}/list-team-members", teamId=team))] == [di.id]
    ok(ann.post(f"{ROUTES}/remove-member", {"memberIdOrEmail": bo.email}))
    assert placements(ann) == {}
