import pytest

from tenon.identity.v1.directory_pb2 import ListAllOrganizationsRequest, ListAllUsersRequest
from tenon.identity.v1.directory_pb2_grpc import DirectoryServiceStub
from tenon_model.errors import Reason, TenonError
from tests.support.people import new_key, new_organization, new_user
from tests.support.stack import ok, refused


def test_the_operator_finds_users_and_organizations_that_they_have_no_tie_to(walled, south):
    loner, directory = new_user(walled, "loner"), walled.operator.stub(DirectoryServiceStub)
    [found] = directory.ListAllUsers(ListAllUsersRequest(email="Loner@Example.com")).users
    assert found.id == loner.id
    page = directory.ListAllUsers(ListAllUsersRequest(window={"top": 1, "skip": 1}))
    assert ([user.id for user in page.users], page.has_more) == ([south.owner.id], True)
    assert south.id in [each.id for each in directory.ListAllOrganizations(ListAllOrganizationsRequest()).organizations]


def test_neither_an_owner_nor_the_operators_key_sees_across_the_wall(walled, south):
    new_organization(walled.operator, "own")
    for caller in (south.owner, new_key(walled, walled.operator)):
        directory = caller.stub(DirectoryServiceStub)
        for rpc, request in (
            (directory.ListAllUsers, ListAllUsersRequest()),
            (directory.ListAllOrganizations, ListAllOrganizationsRequest()),
        ):
            with pytest.raises(TenonError) as refusal:
                rpc(request)
            assert refusal.value.reason is Reason.PERMISSION_DENIED


def test_the_operator_lists_one_users_organizations_and_sees_who_is_banned_over_rest(walled, south):
    other = new_user(walled, "elsewhere")
    theirs = new_organization(other, "elsewhere")
    ok(walled.operator.post("/auth/admin/ban-user", {"userId": other.id}))
    found = ok(walled.operator.get("/organizations", userId=other.id))["organizations"]
    assert [each["id"] for each in found] == [theirs]
    banned = {each["id"]: each.get("banned", False) for each in ok(walled.operator.get("/users"))["users"]}
    assert (banned[other.id], banned[south.owner.id]) == (True, False)
    refused(south.owner.get("/users"), 403, "PERMISSION_DENIED")
