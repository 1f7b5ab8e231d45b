import pytest

from tests.support.people import ORGANIZATION, join, permissions
from tests.support.stack import ok, refused


def invite(inviter, email, role="member"):
    return inviter.post(f"{ORGANIZATION}/invite-member", {"email": email, "role": role})


def answer(client, verb, invitation):
    return client.post(f"{ORGANIZATION}/{verb}-invitation", {"invitationId": invitation["id"]})


def test_only_the_addressee_accepts_and_only_once(north, south):
    invitation = ok(invite(north.owner, south.owner.email.upper(), "admin"))
    refused(answer(north.member, "accept", invitation), 404, "RESOURCE_NOT_FOUND")
    accepted = ok(answer(south.owner, "accept", invitation))
    assert (accepted["invitation"]["status"], accepted["member"]["role"]) == ("accepted", "admin")
    assert permissions(south.owner)["tenantId"] == north.id
    ok(south.owner.post(f"{ORGANIZATION}/leave", {}))
    refused(answer(south.owner, "accept", invitation), 404, "RESOURCE_NOT_FOUND")


@pytest.mark.parametrize("end", ["rejected", "canceled", "expired", "inviter removed", "inviter demoted", "added"])
def test_an_invitation_that_has_ended_admits_nobody(time, walled, north, south, end):
    invitation = ok(invite(north.admin, south.owner.email, "admin"))
    if end == "rejected":
        assert ok(answer(south.owner, "reject", invitation))["member"] is None
    elif end == "canceled":
        assert ok(answer(north.owner, "cancel", invitation))["status"] == "canceled"
    elif end == "expired":
        time.passes(48 * 3600)
    elif end == "inviter removed":
        ok(north.owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": north.admin.email}))
    elif end == "inviter demoted":
        demotion = {"memberId": north.admin.email, "role": "delegated_admin"}
        ok(north.owner.post(f"{ORGANIZATION}/update-member-role", demotion))
    else:
        join(walled, south.owner, north.id)
        ok(north.owner.post(f"{ORGANIZATION}/remove-member", {"memberIdOrEmail": south.owner.email}))
    refused(answer(south.owner, "accept", invitation), 404, "RESOURCE_NOT_FOUND")


def test_each_role_makes_sees_and_cancels_only_the_invitations_within_its_power(north, south):
    everything = ("owner", "admin", "delegated_admin", "member")
    made = {role: ok(invite(north.owner, f"new.{role}@example.com", role)) for role in everything}
    powers = {"owner": everything, "admin": everything[1:], "delegated_admin": ("member",), "member": ()}
    for actor, allowed in powers.items():
        client = getattr(north, actor)
        shown = ok(client.get(f"{ORGANIZATION}/get-full-organization"))["invitations"]
        assert {each["role"] for each in shown} == set(allowed)
        listed = client.get(f"{ORGANIZATION}/list-invitations")
        assert ok(listed) == shown if allowed else refused(listed, 403, "FORBIDDEN")
        for role in everything:
            if role in allowed:
                ok(answer(client, "cancel", ok(invite(client, "other@example.com", role))))
            else:
                refused(invite(client, "other@example.com", role), 403, "FORBIDDEN")
                refused(answer(client, "cancel", made[role]), 404, "RESOURCE_NOT_FOUND")
    refused(answer(south.owner, "cancel", made["member"]), 404, "RESOURCE_NOT_FOUND")


def test_a_member_or_an_invited_address_is_not_invited_again(north):
    ok(invite(north.owner, "new@example.com"))
    for email in ("NEW@example.com", north.member.email):
        refused(invite(north.owner, email), 409, "RESOURCE_CONFLICT")


def test_resending_replaces_an_invitation_and_keeps_what_it_gives(north, south):
    route, address = f"{ORGANIZATION}/invite-member", {"email": south.owner.email}
    first = ok(north.owner.post(route, address | {"role": "admin", "permissionSets": ["viewer_readonly"]}))
    refused(north.admin.post(route, address), 409, "RESOURCE_CONFLICT")
    second = ok(north.admin.post(route, address | {"resend": True}))
    assert (second["role"], second["permissionSets"], second["inviterId"]) == (
        "admin",
        ["viewer_readonly"],
        north.admin.id,
    )
    refused(answer(south.owner, "accept", first), 404, "RESOURCE_NOT_FOUND")
    assert ok(answer(south.owner, "accept", second))["member"]["role"] == "admin"


def test_an_invitation_to_a_higher_role_is_neither_resent_nor_cancelled_by_its_address(north, south):
    address = ok(invite(north.owner, "boss@example.com", "owner"))["email"]
    refused(
        north.admin.post(f"{ORGANIZATION}/invite-member", {"email": address, "resend": True}), 409, "RESOURCE_CONFLICT"
    )
    for other in (north.admin, north.member, south.owner):
        refused(answer(other, "cancel", {"id": address}), 404, "RESOURCE_NOT_FOUND")
    assert ok(answer(north.owner, "cancel", {"id": address.upper()}))["status"] == "canceled"
