"""Listing all accounts and organizations, and setting quotas."""

import msgspec

from tenon.identity.v1 import directory_pb2 as pb
from tenon.identity.v1.organizations_pb2 import Organization
from tenon.identity.v1.resolver_pb2 import StorageQuota
from tenon.identity.v1.user_pb2 import UserSummary
from tenon_identity.authentication.users import is_banned
from tenon_identity.organizations import authority, directory, quotas
from tenon_identity.servicers.messages import given, to_state, window
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


class DirectoryServicer(msgspec.Struct, frozen=True):
    """The handlers of DirectoryService."""

    database: Database

    def list_all_users(self, request: pb.ListAllUsersRequest, call: Call) -> pb.ListAllUsersResponse:
        wanted = window(request.window, "top", request.window.skip)
        page = directory.all_users(self.database, call.caller, request.email, wanted)
        found = [
            UserSummary(
                id=user.id,
                name=user.name,
                email=user.email,
                banned=is_banned(user),
                two_factor_enabled=user.two_factor_enabled,
            )
            for user in page.entries
        ]
        return pb.ListAllUsersResponse(users=found, has_more=page.has_more)

    def set_storage_quota(self, request: pb.SetStorageQuotaRequest, call: Call) -> StorageQuota:
        authority.require_unconfined(call.caller, "change a quota")
        if request.HasField("quota_bytes") == request.unlimited:
            raise TenonError(Reason.VALIDATION_ERROR, "Send either `quotaBytes` or `unlimited: true`.")
        quota = given(request, "quota_bytes")
        row = quotas.set_storage_quota(self.database, call.caller.user_id, request.organization_id, quota)
        return StorageQuota(organization_id=row.id, slug=row.slug, quota_bytes=row.storage_quota)

    def list_all_organizations(
        self, request: pb.ListAllOrganizationsRequest, call: Call
    ) -> pb.ListAllOrganizationsResponse:
        page = directory.all_organizations(
            self.database, call.caller, request.user_id, window(request.window, "top", request.window.skip)
        )
        found = [
            Organization(
                id=row.id,
                name=row.name,
                slug=row.slug,
                created_at=to_timestamp(row.created_at),
                timezone=row.timezone,
                state=to_state(row.state),
            )
            for row in page.entries
        ]
        return pb.ListAllOrganizationsResponse(organizations=found, has_more=page.has_more)
