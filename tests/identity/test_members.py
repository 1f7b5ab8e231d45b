import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest

from tenon_identity import store
from tenon_identity.organizations import memberships
from tenon_store.database import Database
from tests.support.people import ORGANIZATION, grant, join, new_organization, new_user, permissions
from tests.support.stack import ok, refused

ONLY_OWNER = "YOU_CANNOT_LEAVE_THE_ORGANIZATION_AS_THE_ONLY_OWNER"


def roles(client, **parameters):
    listed = ok(client.get(f"{ORGANIZATION}/list-members", **parameters))["members"]
    return {member["user"]["name"]: member["role"] for member in listed}


def set_role(actor, user, role):
    return actor.post(f"{ORGANIZATION}/update-member-role", {"memberId": user.email, "role": role})


def remove(actor, user):
    return actor.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": user.email.upper()})


def test_a_role_gives_its_position_and_sets_on_the_next_call(north):
    ok(set_role(north.admin, north.member, "admin"))
    held = permissions(north.member)
    assert set(held["positions"]) == {"org_admin", "everyone"}
    assert set(held["permissionSets"]) == {"organization_admin", "member_default"}
    assert set(permissions(north.delegated_admin)["positions"]) == {"org_member", "everyone"}
    refused(set_role(north.owner, north.member, "emperor"), 400, "VALIDATION_ERROR")


def test_nobody_gives_or_takes_a_role_above_their_own(walled, north):
    ok(set_role(north.owner, join(walled, new_user(walled, "co_owner"), north.id), "owner"))
    before = roles(north.member)
    for answer in (
        set_role(north.admin, north.admin, "owner"),
        set_role(north.admin, north.member, "owner"),
        set_role(north.admin, north.owner, "member"),
        remove(north.admin, north.owner),
        set_role(north.delegated_admin, north.member, "delegated_admin"),
        remove(north.delegated_admin, north.member),
        set_role(north.member, north.member, "admin"),
    ):
        refused(answer, 403, "FORBIDDEN")
    assert roles(north.member) == before


def test_the_only_owner_stays_until_there_is_another(north):
    for answer in (
        north.owner.post(f"{ORGANIZATION}/leave", {}),
        remove(north.owner, north.owner),
        set_role(north.owner, north.owner, "admin"),
    ):
        refused(answer, 400, ONLY_OWNER)
    ok(set_role(north.owner, north.admin, "owner"))
    assert ok(north.owner.post(f"{ORGANIZATION}/leave", {"organizationId": north.id}))["userId"] == north.owner.id
    assert "owner" not in roles(north.member)


@pytest.mark.parametrize(("guarded", "statuses"), [(False, [200, 200]), (True, [200, 400])])
def test_of_two_owners_who_leave_at_once_the_lock_keeps_one(start_stack, postgres, monkeypatch, guarded, statuses):
    stack = start_stack(database_url=postgres.create_database(), posture="isolated")
    first = new_user(stack, "first")
    second = join(stack, new_user(stack, "second"), new_organization(first, "pair"), "owner")
    both_checked, keep_an_owner = threading.Barrier(2, timeout=0.5 if guarded else 30), memberships._keep_an_owner

    def check_then_wait(*given):
        keep_an_owner(*given)
        with suppress(threading.BrokenBarrierError):
            both_checked.wait()

    monkeypatch.setattr(memberships, "_keep_an_owner", check_then_wait)
    monkeypatch.setattr(Database, "queued_for", lambda *_: nullcontext())  # as if each had called another replica
    if not guarded:
        monkeypatch.setattr(store, "lock", lambda *_: None)
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda owner: owner.post(f"{ORGANIZATION}/leave", {}).status_code, (first, second))
        assert sorted(answers) == statuses


def test_under_a_wall_only_the_operator_adds_a_member(walled, north, south):
    ok(grant(walled.operator, north.owner, "admin_full_access", north.id), 201)
    body = {"userId": south.owner.id, "organizationId": north.id}
    refused(north.owner.post(f"{ORGANIZATION}/add-member", body), 403, "PERMISSION_DENIED")
    assert ok(walled.operator.post(f"{ORGANIZATION}/add-member", body))["member"]["role"] == "member"
    refused(walled.operator.post(f"{ORGANIZATION}/add-member", body), 409, "RESOURCE_CONFLICT")
    refused(walled.operator.post(f"{ORGANIZATION}/add-member", body | {"userId": "none"}), 404, "RESOURCE_NOT_FOUND")


def test_without_a_wall_the_capability_adds_a_member_but_no_owner(stack, operator):
    holder, other = new_user(stack, "holder"), new_user(stack, "other")
    ok(grant(operator, holder, "admin_full_access"), 201)
    ok(remove(operator, other))
    refused(holder.post(f"{ORGANIZATION}/add-member", {"userId": other.id, "role": "owner"}), 403, "FORBIDDEN")
    ok(holder.post(f"{ORGANIZATION}/add-member", {"userId": other.id}))
    assert ok(other.get(f"{ORGANIZATION}/get-active-member"))["role"] == "member"


def test_members_are_listed_a_page_at_a_time(north):
    assert list(roles(north.member, limit=2, offset=1)) == ["admin", "delegated_admin"]
    assert ok(north.member.get(f"{ORGANIZATION}/list-members", limit=1))["total"] == 4
    for window in ({"limit": 1001}, {"limit": -1}, {"offset": -1}):
        refused(north.member.get(f"{ORGANIZATION}/list-members", **window), 400, "INVALID_REQUEST")
