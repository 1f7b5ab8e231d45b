"""TenantService."""

import msgspec
import sqlalchemy as sa

from tenon.identity.v1 import tenants_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.grantables import POSITION, Grantables
from tenon_identity.hierarchy import directory
from tenon_identity.organizations import states, tenants
from tenon_identity.store import IdentityContext
from tenon_model import limits
from tenon_model.pages import check_page
from tenon_rpc.call import Call

_IN_HIERARCHY = {
    "team": directory.in_team,
    "department": directory.in_unit_or_below,
    "manager_of": directory.manager_of,
}


class TenantServicer(msgspec.Struct, frozen=True):
    """The handlers of TenantService. Its texts may come from records, and one with a NUL names nothing."""

    context: IdentityContext
    registry: RegistryServiceStub

    def list_tenants(self, request: pb.ListTenantsRequest, _call: Call) -> pb.ListTenantsResponse:
        check_page(size := request.page_size or limits.PAGE_SIZE)
        if "\0" in request.id_or_slug + request.page_token:
            return pb.ListTenantsResponse()
        with self.context.database.read() as tx:
            rows = tenants.page(tx, self.context.posture, request.page_token, size + 1, request.id_or_slug)
        return pb.ListTenantsResponse(
            tenants=[pb.Tenant(**row._asdict()) for row in rows[:size]],
            next_page_token=rows[size - 1].id if len(rows) > size else "",
            walled=self.context.posture.walled,
        )

    def find_suspended(self, request: pb.FindSuspendedRequest, _call: Call) -> pb.FindSuspendedResponse:
        with self.context.database.read() as tx:
            return pb.FindSuspendedResponse(organization_ids=states.suspended_among(tx, request.organization_ids))

    def find_members(self, request: pb.FindMembersRequest, _call: Call) -> pb.FindMembersResponse:
        if "\0" in request.organization_id:
            return pb.FindMembersResponse(found=[pb.FoundMembers() for _ in request.selectors])
        grantables, answer = Grantables(self.registry), pb.FindMembersResponse()
        selections = [self._selection(request.organization_id, selector, grantables) for selector in request.selectors]
        with self.context.database.read() as tx:
            for selection in selections:
                rows = tenants.find_members(tx, request.organization_id, selection)
                answer.found.add(members=[pb.FoundMember(**row._asdict()) for row in rows])
        return answer

    def _selection(
        self, organization_id: str, selector: pb.MemberSelector, grantables: Grantables
    ) -> tenants.Selection:
        by = selector.WhichOneof("by")
        if by is None or "\0" in (value := getattr(selector, by)):
            return sa.false()
        if by == "position":
            return tenants.by_position(value, grantables.incarnation(POSITION, value), self.context.operators)
        if by in _IN_HIERARCHY:
            return _IN_HIERARCHY[by](organization_id, value)
        return {"user_id": tenants.by_user_id, "email": tenants.by_email, "role": tenants.by_role}[by](value)
