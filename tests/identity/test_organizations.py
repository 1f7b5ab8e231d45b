import pytest

from tests.support.people import ORGANIZATION, activate, new_organization, new_user, permissions
from tests.support.stack import ok, refused

OUTSIDER = "USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION"


def test_without_a_wall_there_is_one_organization(operator):
    refused(operator.post(f"{ORGANIZATION}/create", {"name": "Second"}), 403, "FORBIDDEN")
    assert [each["id"] for each in ok(operator.get(f"{ORGANIZATION}/list"))] == ["org_default"]
    assert "state" not in ok(operator.get(f"{ORGANIZATION}/get-full-organization"))


def test_under_a_wall_any_user_creates_an_organization_and_owns_it(walled):
    user = new_user(walled, "user")
    made = ok(user.post(f"{ORGANIZATION}/create", {"name": "Åland", "metadata": {"plan": "pro"}}))
    assert (made["metadata"], [member["role"] for member in made["members"]]) == ({"plan": "pro"}, ["owner"])
    held = permissions(user)
    assert (held["tenantId"], "organization_admin" in held["permissionSets"]) == (made["id"], True)
    full = ok(user.get(f"{ORGANIZATION}/get-full-organization"))
    assert (full["name"], full["metadata"], full["members"]) == ("Åland", '{"plan":"pro"}', made["members"])


def test_an_admin_changes_only_the_parts_that_they_send(north, south):
    def update(client, **data):
        return client.post(f"{ORGANIZATION}/update", {"organizationId": north.id, "data": data})

    changed = ok(update(north.admin, name="North Ltd", slug="North"))
    assert (changed["name"], changed["slug"]) == ("North Ltd", "north")
    assert ok(update(north.admin, logo="/n.png")) == changed | {"logo": "/n.png"}
    refused(update(north.member, name="Mine"), 403, "FORBIDDEN")
    refused(update(north.admin, slug="south"), 409, "RESOURCE_CONFLICT")
    refused(update(north.admin, slug="a b"), 400, "VALIDATION_ERROR")
    refused(update(north.admin, metadata=[1]), 400, "INVALID_REQUEST")
    refused(update(north.admin, metadata={"a": "x" * 20_000}), 400, "VALIDATION_ERROR")


def test_a_session_acts_only_for_an_organization_of_its_user(walled, north, south):
    second = new_organization(north.member, "second")
    assert permissions(north.member)["tenantId"] == second
    for client in (north.member, walled.operator):
        refused(client.post(f"{ORGANIZATION}/set-active", {"organizationId": south.id}), 403, OUTSIDER)
    assert permissions(north.member)["tenantId"] == second
    assert permissions(walled.sign_in(north.member.email))["tenantId"] == north.id
    activate(north.member, None)
    assert permissions(north.member)["tenantId"] is None
    refused(north.member.get(f"{ORGANIZATION}/list-members"), 400, "VALIDATION_ERROR")


@pytest.mark.parametrize("exists", [True, False])
def test_an_outsider_learns_and_changes_nothing(north, south, exists):
    target = {"organizationId": north.id if exists else "org_none"}
    before = ok(north.owner.get(f"{ORGANIZATION}/get-full-organization"))
    for route in ("get-full-organization", "list-members", "list-invitations", "get-active-member"):
        refused(south.owner.get(f"{ORGANIZATION}/{route}", **target), 403, OUTSIDER)
    for route, body in {
        "update": {"data": {"name": "Mine"}},
        "invite-member": {"email": south.owner.email},
        "remove-member": {"memberIdOrEmail": north.member.email},
        "update-member-role": {"memberId": north.member.email, "role": "owner"},
        "leave": {},
    }.items():
        refused(south.owner.post(f"{ORGANIZATION}/{route}", body | target), 403, OUTSIDER)
    foreign_member = {"organizationId": south.id, "memberIdOrEmail": before["members"][-1]["id"]}
    refused(south.owner.post(f"{ORGANIZATION}/remove-member", foreign_member), 404, "RESOURCE_NOT_FOUND")
    assert ok(north.owner.get(f"{ORGANIZATION}/get-full-organization")) == before
