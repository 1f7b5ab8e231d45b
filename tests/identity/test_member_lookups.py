from tenon.identity.v1.resolver_pb2 import FindNonMembersRequest, ListMemberIdsRequest, OrganizationUsers
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub


def test_a_peer_learns_an_organizations_members_and_no_one_elses(walled, north, south):
    ask = walled.peer(ResolverServiceStub).ListMemberIds
    everyone = sorted(user.id for user in (north.owner, north.admin, north.delegated_admin, north.member))
    assert ask(ListMemberIdsRequest(organization_id=north.id)).user_ids == everyone
    assert ask(ListMemberIdsRequest(organization_id="org_unknown")).user_ids == []


def test_a_peer_learns_which_of_many_ids_are_not_members(walled, north, south):
    made_up = [f"usr_{number:04}" for number in range(2500)] + ["a\0b"]
    candidates = [
        OrganizationUsers(organization_id=north.id, user_ids=[*made_up, north.member.id, south.owner.id]),
        OrganizationUsers(organization_id=south.id, user_ids=[south.owner.id]),
    ]
    [found] = walled.peer(ResolverServiceStub).FindNonMembers(FindNonMembersRequest(candidates=candidates)).non_members
    assert (found.organization_id, found.user_ids) == (north.id, sorted([*made_up, south.owner.id]))
