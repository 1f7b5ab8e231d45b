"""An organization's time zone, and how it reaches a caller."""

import pytest

from tenon.identity.v1.resolver_pb2 import ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tests.support.people import ORGANIZATION, join, new_organization, new_user
from tests.support.stack import ok


def set_zone(user, zone):
    return user.post(f"{ORGANIZATION}/update", {"data": {"timezone": zone}})


def resolved(stack, user):
    caller = stack.peer(ResolverServiceStub).Resolve(ResolveRequest(credential=user.token))
    return caller.timezone, dict(caller.timezones)


def test_a_time_zone_is_kept_as_iana_spells_it_and_an_unknown_one_is_refused(stack, operator):
    assert ok(operator.get(f"{ORGANIZATION}/get-full-organization"))["timezone"] == "UTC"
    assert ok(set_zone(operator, "europe/BERLIN"))["timezone"] == "Europe/Berlin"
    for unknown in ("Mars/Olympus", "../../etc/passwd", "+02:00", "Factory", "localtime"):
        assert ok(set_zone(operator, unknown), 400)["code"] == "VALIDATION_ERROR"
    assert resolved(stack, operator) == ("Europe/Berlin", {})
    assert ok(set_zone(operator, ""))["timezone"] == "UTC"
    assert resolved(stack, operator) == ("", {})


@pytest.mark.parametrize("posture", ["group", "isolated"])
def test_a_caller_has_the_zones_of_the_organizations_that_they_reach_and_only_an_admin_sets_one(start_stack, posture):
    stack = start_stack(posture=posture)
    ann, bob = new_user(stack, "ann"), new_user(stack, "bob")
    north, south = new_organization(ann, "north"), new_organization(bob, "south")
    ok(set_zone(ann, "Asia/Tokyo"))
    assert resolved(stack, bob) == ("", {})
    ok(set_zone(bob, "America/Lima"))
    join(stack, bob, north)
    ok(bob.post(f"{ORGANIZATION}/set-active", {"organizationId": north}))
    assert set_zone(bob, "UTC").status_code == 403
    reached = {north: "Asia/Tokyo", south: "America/Lima"} if posture == "group" else {}
    assert resolved(stack, bob) == ("Asia/Tokyo", reached)
