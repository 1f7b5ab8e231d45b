"""Listing all accounts and organizations."""

from dataclasses import dataclass

from tenon.identity.v1 import directory_pb2 as pb
from tenon.identity.v1.organizations_pb2 import Organization
from tenon.identity.v1.user_pb2 import UserSummary
from tenon_identity.organizations import directory
from tenon_identity.servicers.messages import window
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


@dataclass(frozen=True, slots=True)
class DirectoryServicer:
    """The handlers of DirectoryService."""

    database: Database

    def list_all_users(self, request: pb.ListAllUsersRequest, call: Call) -> pb.ListAllUsersResponse:
        wanted = window(request.window, "top", request.window.skip)
        page = directory.all_users(self.database, call.caller, request.email, wanted)
        found = [UserSummary(id=user.id, name=user.name, email=user.email) for user in page.entries]
        return pb.ListAllUsersResponse(users=found, has_more=page.has_more)

    def list_all_organizations(
        self, request: pb.ListAllOrganizationsRequest, call: Call
    ) -> pb.ListAllOrganizationsResponse:
        page = directory.all_organizations(
            self.database, call.caller, window(request.window, "top", request.window.skip)
        )
        found = [
            Organization(id=row.id, name=row.name, slug=row.slug, created_at=to_timestamp(row.created_at))
            for row in page.entries
        ]
        return pb.ListAllOrganizationsResponse(organizations=found, has_more=page.has_more)
