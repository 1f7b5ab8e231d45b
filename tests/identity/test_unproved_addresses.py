"""Anyone may found an organization, invite any address and sign up with it."""

import pytest

from tenon_client import Client
from tests.support.people import (
    ORGANIZATION,
    accept,
    invite,
    invited_member,
    join,
    new_key,
    new_user,
    permissions,
    signed_up,
)
from tests.support.stack import OPERATOR, PASSWORD, ok, refused

ADDRESS, CHOSEN = "ada@example.com", "the squatter's choice"
ACCOUNT = {"email": ADDRESS, "password": PASSWORD, "mustChangePassword": False}


@pytest.fixture
def squatter(walled, south):
    return invited_member(walled, south.owner, ADDRESS, CHOSEN)


def add(stack, user, organization_id):
    return stack.operator.post(f"{ORGANIZATION}/add-member", {"userId": user.id, "organizationId": organization_id})


def organizations(user):
    return [each["slug"] for each in ok(user.get(f"{ORGANIZATION}/list"))]


def test_an_unproved_account_joins_another_organization_only_with_its_invitation(walled, north, squatter):
    refused(add(walled, squatter, north.id), 403, "PERMISSION_DENIED")
    invitation_id = invite(north.owner, ADDRESS)
    refused(add(walled, squatter, north.id), 403, "PERMISSION_DENIED")
    assert organizations(squatter) == ["south"]
    assert sorted(organizations(accept(squatter, invitation_id))) == ["north", "south"]


def test_it_may_be_added_to_the_organization_whose_invitation_it_signed_up_with(walled, south):
    user = signed_up(walled, ADDRESS, invite(south.owner, ADDRESS))
    assert organizations(join(walled, user, south.id)) == ["south"]


def test_the_operator_takes_the_address_and_the_account_keeps_the_rest(walled, north, squatter):
    key = new_key(walled, squatter)
    made = ok(walled.operator.post("/auth/admin/create-user", ACCOUNT))
    assert made["displacedUser"]["id"] == squatter.id != made["user"]["id"]
    assert not permissions(squatter)["authenticated"]
    assert not permissions(key)["authenticated"]
    attempt = walled.client().post("/auth/sign-in/email", {"email": ADDRESS, "password": CHOSEN})
    refused(attempt, 401, "INVALID_EMAIL_OR_PASSWORD")

    holder = walled.sign_in(ADDRESS)
    holder.id = made["user"]["id"]
    assert organizations(join(walled, holder, north.id)) == ["north"]
    assert organizations(walled.sign_in(made["displacedUser"]["email"], CHOSEN)) == ["south"]
    [entry] = ok(walled.operator.get("/audit", action="address_reclaimed"))["entries"]
    assert (entry["userId"], entry["details"]) == (squatter.id, {"email": ADDRESS})
    refused(walled.operator.post("/auth/admin/create-user", ACCOUNT), 409, "RESOURCE_CONFLICT")


def test_the_python_client_tells_of_the_account_that_gave_up_its_address(walled, squatter):
    with Client(walled.grpc_address, walled.operator.token) as tenon:
        assert tenon.users.provision(ADDRESS, PASSWORD).displaced_user.id == squatter.id
        assert tenon.users.provision("other@example.com", PASSWORD).displaced_user is None


def test_no_one_but_the_operator_takes_an_address(start_stack, database_url):
    stack = start_stack(database_url=database_url)
    member, manager = invited_member(stack, stack.operator, ADDRESS), new_user(stack, "manager")
    granted = {"user_id": manager.id, "permission_set_id": "admin_full_access"}
    ok(stack.operator.post("/data/sys_user_permission_set", granted), 201)
    refused(manager.post("/auth/admin/create-user", ACCOUNT), 409, "RESOURCE_CONFLICT")
    assert permissions(member)["authenticated"]


def test_listing_the_address_as_an_operators_makes_a_new_account(walled, squatter):
    walled.restart(OS_PLATFORM_OWNER_EMAIL=f"{OPERATOR},{ADDRESS}")
    assert not permissions(squatter)["authenticated"]
    listed = walled.sign_in(ADDRESS)
    assert "platform_admin" in permissions(listed)["positions"]
    assert (permissions(listed)["userId"] != squatter.id, organizations(listed)) == (True, [])


@pytest.mark.parametrize(
    "other", ["rene\u0301@example.com", "RENE\u0301@example.com", "\uff52en\u00e9@example.com"], ids=ascii
)
def test_an_address_is_the_same_in_every_unicode_form(walled, south, other):
    user = new_user(walled, "ren\u00e9")
    refused(walled.operator.post("/auth/admin/create-user", ACCOUNT | {"email": other}), 409, "RESOURCE_CONFLICT")
    invitation_id = invite(south.owner, other)
    again = ACCOUNT | {"email": other, "name": "Again", "invitationId": invitation_id}
    del again["mustChangePassword"]
    refused(walled.client().post("/auth/sign-up/email", again), 409, "RESOURCE_CONFLICT")
    assert permissions(accept(walled.sign_in(other), invitation_id))["userId"] == user.id
    assert (
        ok(south.owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": other}))["member"]["userId"] == user.id
    )


def test_wrong_passwords_count_together_for_every_form_of_an_address(time, walled):
    forms = ["ren\u00e9@example.com", "rene\u0301@example.com", "\uff52en\u00e9@example.com"] * 2
    attempts = (walled.client().post("/auth/sign-in/email", {"email": form, "password": "a guess"}) for form in forms)
    assert [each.status_code for each in attempts] == [401] * 5 + [429]
