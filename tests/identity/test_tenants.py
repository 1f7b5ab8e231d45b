"""The organizations and members that automation asks for."""

from tenon.identity.v1 import tenants_pb2 as pb
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tests.support.people import join, new_organization, new_user
from tests.support.stack import ok


def test_organizations_come_in_pages_and_members_only_from_the_one_named(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="group")
    ann, bob, eve = (new_user(stack, name) for name in ("ann", "bob", "eve"))
    north, south = new_organization(ann, "north"), new_organization(eve, "south")
    join(stack, bob, north)
    ok(stack.operator.put("/meta/position/clerk", {"name": "clerk", "label": "Clerk"}))
    for user, organization in ((bob, north), (eve, south)):
        body = {"user_id": user.id, "position": "clerk", "organization_id": organization}
        ok(stack.operator.post("/data/sys_user_position", body), 201)
    tenants = stack.peer(TenantServiceStub)

    first = tenants.ListTenants(pb.ListTenantsRequest(page_size=1))
    rest = tenants.ListTenants(pb.ListTenantsRequest(page_token=first.next_page_token))
    assert [each.id for each in (*first.tenants, *rest.tenants)] == sorted([north, south])
    [named] = tenants.ListTenants(pb.ListTenantsRequest(id_or_slug="south")).tenants
    assert (named.id, named.timezone, rest.next_page_token) == (south, "UTC", "")

    expected = [
        ({"user_id": bob.id}, [bob.id]),
        ({"user_id": eve.id}, []),
        ({"email": ann.email.upper()}, [ann.id]),
        ({"email": eve.email}, []),
        ({"email": "\0"}, []),
        ({"role": "owner"}, [ann.id]),
        ({"position": "clerk"}, [bob.id]),
        ({"position": "org_member"}, [bob.id]),
        ({"position": "everyone"}, sorted([ann.id, bob.id])),
        ({"position": "unknown"}, []),
    ]
    answer = tenants.FindMembers(pb.FindMembersRequest(organization_id=north, selectors=[by for by, _ in expected]))
    assert [[member.user_id for member in found.members] for found in answer.found] == [ids for _, ids in expected]
