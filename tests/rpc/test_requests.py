import pytest

from tenon.identity.v1.resolver_pb2 import ListMemberIdsRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.identity.v1.tenants_pb2 import FindSuspendedRequest, ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_model.errors import Reason, TenonError


def test_a_nul_between_services_is_refused_unless_the_rpc_takes_it_for_the_name_of_nothing(stack):
    tenants = stack.peer(TenantServiceStub)
    with pytest.raises(TenonError) as refusal:
        tenants.FindSuspended(FindSuspendedRequest(organization_ids=["a", "a\0b"]))
    assert refusal.value.reason is Reason.INVALID_REQUEST
    assert not tenants.ListTenants(ListTenantsRequest(id_or_slug="a\0b")).tenants
    assert not stack.peer(ResolverServiceStub).ListMemberIds(ListMemberIdsRequest(organization_id="a\0b")).user_ids
