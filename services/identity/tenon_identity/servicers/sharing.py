"""SharingDirectoryService."""

import msgspec
from sqlalchemy.engine import Connection

from tenon.identity.v1 import sharing_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.grantables import POSITION, Grantables
from tenon_identity.hierarchy import directory, teams
from tenon_identity.hierarchy.units import UnitTree
from tenon_identity.organizations import memberships, tenants
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.requests import check_request
from tenon_store.database import Database

_OF_UNITS = (pb.RECIPIENT_TYPE_BUSINESS_UNIT, pb.RECIPIENT_TYPE_UNIT_AND_SUBORDINATES)


class SharingDirectoryServicer(msgspec.Struct, frozen=True):
    """The handlers of SharingDirectoryService."""

    database: Database
    registry: RegistryServiceStub

    def get_member_groups(self, request: pb.GetMemberGroupsRequest, _call: Call) -> pb.MemberGroups:
        if request.most_listed < 0:
            raise TenonError(Reason.INVALID_REQUEST, f"`mostListed` must be 0 or more, and not {request.most_listed}.")
        with self.database.read() as tx:
            return directory.groups_of(tx, request.organization_id, request.user_id, request.most_listed)

    def get_hierarchy(self, request: pb.GetHierarchyRequest, _call: Call) -> pb.Hierarchy:
        with self.database.read() as tx:
            return directory.whole(tx, request.organization_id)

    def find_recipients(self, request: pb.FindRecipientsRequest, _call: Call) -> pb.FindRecipientsResponse:
        check_request(request, {})
        grantables, wanted = Grantables(self.registry), request.recipients
        positions = (each.name for each in wanted if each.type == pb.RECIPIENT_TYPE_POSITION)
        incarnations = {name: grantables.incarnation(POSITION, name) for name in positions}
        with self.database.read() as tx:
            tree = UnitTree(tx, request.organization_id) if any(each.type in _OF_UNITS for each in wanted) else None
            found = [_find(tx, request.organization_id, each, tree, incarnations) for each in wanted]
        return pb.FindRecipientsResponse(found=[each or pb.FoundRecipient() for each in found])


def _find(
    tx: Connection,
    organization_id: str,
    recipient: pb.Recipient,
    tree: UnitTree | None,
    incarnations: dict[str, str | None],
) -> pb.FoundRecipient | None:
    name = recipient.name
    if recipient.type == pb.RECIPIENT_TYPE_POSITION:
        return None if incarnations[name] is None else pb.FoundRecipient(id=name, key=f"{name}/{incarnations[name]}")
    if recipient.type == pb.RECIPIENT_TYPE_USER:
        which = tenants.by_email(name) if "@" in name else tenants.by_user_id(name)
        member = memberships.find(tx, organization_id, which)
        return pb.FoundRecipient(id=member.user_id, key=member.id) if member else None
    group = tree.find(name) if tree and recipient.type in _OF_UNITS else teams.find(tx, organization_id, name)
    return pb.FoundRecipient(id=group.id, key=group.id) if group else None
