"""Approvers who are found through an organization's managers, teams and units."""

import pytest

from tests.support.approvals import act, approval, furnish, record_of, requests, save_approval, submit
from tests.support.hierarchy import new_team, new_unit, place
from tests.support.people import ORGANIZATION, activate, join, new_organization, new_user
from tests.support.record_flows import eventually
from tests.support.stack import Stack, ok


@pytest.fixture(scope="module", params=["isolated", "group"])
def world(request, tmp_path_factory):
    """In north, Bob manages Ann, and Cy is in a unit under `finance`. East has the same names, for other people."""
    stack = furnish(Stack(tmp_path_factory.mktemp("approvers"), posture=request.param))
    admin, ann, bob, cy = stack.admin, stack.ann, stack.bob, stack.cy
    stack.other = other = new_user(stack, "other")
    east = new_organization(other, "east")
    for user in (ann, bob, cy):
        activate(join(stack, user, east), stack.north)
    new_team(other, "auditors", ann)
    ok(place(other, {"userId": ann.id, "managerId": cy.id}, {"userId": bob.id, "unitId": new_unit(other, "finance")}))
    new_team(admin, "auditors", bob, cy)
    payables = new_unit(admin, "payables", new_unit(admin, "finance"))
    ok(
        place(
            admin, {"userId": ann.id, "managerId": bob.id}, {"userId": cy.id, "unitId": payables, "managerId": admin.id}
        )
    )
    yield stack
    stack.close()


@pytest.mark.parametrize(
    ("rule", "names"),
    [
        ({"type": "manager"}, ["bob"]),
        ({"type": "manager", "value": "reviewer"}, ["admin"]),
        ({"type": "team", "value": "auditors"}, ["bob", "cy"]),
        ({"type": "department", "value": "finance"}, ["cy"]),
        ({"type": "expression", "value": "'payables'", "resolveAs": "department"}, ["cy"]),
    ],
)
def test_the_people_of_the_records_organization_are_asked_and_decide(world, rule, names):
    save_approval(world, "chart", approval(rule))
    request, asked = submit(world.ann, "chart", reviewer=world.cy.id), [getattr(world, name) for name in names]
    assert sorted(request["pending_approvers"]) == sorted(each.id for each in asked)
    assert requests(world.other) == []
    assert act(world.ann, request, "approve").status_code == 403
    ok(act(asked[0], request, "approve"))
    eventually(lambda: record_of(world.ann, request)["name"] == "yes")


def test_the_next_manager_is_asked_once_one_has_left(world):
    boss, clerk = (join(world, new_user(world, name), world.north) for name in ("boss", "clerk"))
    ok(place(world.admin, {"userId": clerk.id, "managerId": boss.id}, {"userId": boss.id, "managerId": world.bob.id}))
    save_approval(world, "chart", approval({"type": "manager"}))
    earlier = submit(clerk, "chart")
    ok(world.admin.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": boss.email}))
    assert act(boss, earlier, "approve").status_code in (403, 404)
    assert submit(clerk, "chart")["pending_approvers"] == [world.bob.id]
