"""Users, and the organizations that they belong to."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import grpc
import msgspec

from tenon.identity.v1 import members_pb2, organizations_pb2
from tenon.identity.v1.accounts_pb2 import ChangePasswordRequest, CreateUserRequest
from tenon.identity.v1.accounts_pb2_grpc import AccountServiceStub
from tenon.identity.v1.administration_pb2 import BanUserRequest, RemoveUserRequest, UnbanUserRequest
from tenon.identity.v1.administration_pb2_grpc import UserAdministrationServiceStub
from tenon.identity.v1.data_pb2 import Window
from tenon.identity.v1.directory_pb2 import ListAllOrganizationsRequest, ListAllUsersRequest, SetStorageQuotaRequest
from tenon.identity.v1.directory_pb2_grpc import DirectoryServiceStub
from tenon.identity.v1.members_pb2_grpc import MemberServiceStub
from tenon.identity.v1.organizations_pb2_grpc import OrganizationServiceStub
from tenon.records.v1.usage_pb2 import GetUsageRequest, ListUsageRequest, RecountUsageRequest
from tenon.records.v1.usage_pb2_grpc import UsageServiceStub
from tenon_client.answers import Answer, paged, pages, plain, read, read_all
from tenon_client.lifecycle import OrganizationLifecycle


class User(Answer, frozen=True):
    """An account."""

    id: str
    name: str
    email: str


class ListedUser(User, frozen=True):
    """An account in the operator's list of all."""

    banned: bool
    two_factor_enabled: bool


class NewAccount(Answer, frozen=True):
    """A new account, and the one that gave up its unproved address for it, if any did."""

    user: User
    displaced_user: User | None = None


class Organization(Answer, frozen=True):
    """A tenant: the owner of a set of records."""

    id: str
    name: str
    slug: str
    timezone: str
    state: str
    """`active` or, in the list of all, also `suspended`, `importing` or `erasing`."""


class Member(Answer, frozen=True):
    """A user's membership of an organization."""

    organization_id: str
    user: User
    role: str
    created_at: datetime


class Usage(Answer, frozen=True):
    """What an organization stores, and how much it may."""

    organization_id: str
    slug: str
    quota_bytes: int | None
    used_bytes: int
    record_bytes: int
    file_bytes: int
    event_bytes: int
    answer_bytes: int
    job_bytes: int
    history_bytes: int
    history_allowance_bytes: int | None


class Users:
    """The calls on accounts."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._accounts, self._directory = AccountServiceStub(channel), DirectoryServiceStub(channel)
        self._administration = UserAdministrationServiceStub(channel)

    def all(self, *, email: str = "") -> Iterator[ListedUser]:
        """For the operator alone."""

        def fetch(skip: int) -> tuple[list[ListedUser], bool]:
            page = self._directory.ListAllUsers(ListAllUsersRequest(window=Window(skip=skip), email=email))
            return read_all(ListedUser, page.users), page.has_more

        return paged(fetch)

    def create(self, email: str, password: str, *, name: str = "", must_change_password: bool = True) -> User:
        return self.provision(email, password, name=name, must_change_password=must_change_password).user

    def provision(self, email: str, password: str, *, name: str = "", must_change_password: bool = True) -> NewAccount:
        """As `create`, but it also tells whether the operator took the address from an account that had signed up."""
        request = CreateUserRequest(
            email=email, password=password, name=name, must_change_password=must_change_password
        )
        return read(NewAccount, self._accounts.CreateUser(request))

    def ban(self, user_id: str, *, reason: str = "", seconds: int | None = None) -> User:
        """For the operator alone. Without `seconds`, it lasts until it is lifted."""
        request = BanUserRequest(user_id=user_id, ban_reason=reason, ban_expires_in=seconds)
        return read(User, self._administration.BanUser(request).user)

    def unban(self, user_id: str) -> User:
        return read(User, self._administration.UnbanUser(UnbanUserRequest(user_id=user_id)).user)

    def remove(
        self, user_id: str, *, new_owner_id: str = "", new_owners: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """For the operator alone. `new_owners`, and the ids of the jobs that are returned, are by organization id."""
        request = RemoveUserRequest(user_id=user_id, new_owner_id=new_owner_id, new_owners=new_owners)
        return dict(self._administration.RemoveUser(request).job_ids)

    def change_password(self, current: str, new: str) -> None:
        """The caller's own. Their other sessions end."""
        request = ChangePasswordRequest(current_password=current, new_password=new, revoke_other_sessions=True)
        self._accounts.ChangePassword(request)


class Organizations(OrganizationLifecycle):
    """An empty `organization_id` means the organization that the caller acts for."""

    def __init__(self, channel: grpc.Channel) -> None:
        super().__init__(channel)
        self._stub, self._members = OrganizationServiceStub(channel), MemberServiceStub(channel)
        self._directory, self._usage = DirectoryServiceStub(channel), UsageServiceStub(channel)

    def own(self) -> list[Organization]:
        def fetch(skip: int) -> tuple[list[Organization], bool]:
            page = self._stub.ListOrganizations(organizations_pb2.ListOrganizationsRequest(offset=skip))
            return list(map(_organization, page.organizations)), skip + len(page.organizations) < page.total

        return list(paged(fetch))

    def all(self) -> Iterator[Organization]:
        """For the operator alone."""

        def fetch(skip: int) -> tuple[list[Organization], bool]:
            page = self._directory.ListAllOrganizations(ListAllOrganizationsRequest(window=Window(skip=skip)))
            return list(map(_organization, page.organizations)), page.has_more

        return paged(fetch)

    def create(self, name: str, *, slug: str | None = None, timezone: str | None = None) -> Organization:
        """The caller becomes its owner, and their session acts for it."""
        request = organizations_pb2.CreateOrganizationRequest(
            details=organizations_pb2.OrganizationDetails(name=name, slug=slug, timezone=timezone)
        )
        return _organization(self._stub.CreateOrganization(request).organization)

    def update(
        self,
        organization_id: str = "",
        *,
        name: str | None = None,
        slug: str | None = None,
        timezone: str | None = None,
    ) -> Organization:
        """For its owners and admins. What is None stays as it is. `timezone` is an IANA name, such as Europe/Berlin."""
        details = organizations_pb2.OrganizationDetails(name=name, slug=slug, timezone=timezone)
        request = organizations_pb2.UpdateOrganizationRequest(organization_id=organization_id, data=details)
        return _organization(self._stub.UpdateOrganization(request))

    def activate(self, organization_id: str) -> None:
        self._stub.SetActiveOrganization(
            organizations_pb2.SetActiveOrganizationRequest(organization_id=organization_id)
        )

    def leave(self, organization_id: str) -> Member:
        """The caller's grants and API keys there end for good. Their records stay."""
        request = members_pb2.LeaveOrganizationRequest(organization_id=organization_id)
        return read(Member, self._members.LeaveOrganization(request))

    def usage(self, organization_id: str = "") -> Usage:
        """For the organization's owners and admins, and for the operator."""
        return read(Usage, self._usage.GetUsage(GetUsageRequest(organization_id=organization_id)))

    def all_usage(self) -> Iterator[Usage]:
        """For the operator alone."""
        request = ListUsageRequest()
        for page in pages(self._usage.ListUsage, request):
            yield from read_all(Usage, page.organizations)

    def recount_usage(self) -> int:
        """For the operator alone. Corrects the counts that are wrong, and returns how many were."""
        return int(self._usage.RecountUsage(RecountUsageRequest()).corrected)

    def set_quota(self, organization_id: str, quota_bytes: int | None) -> None:
        """For the operator alone, who names the organization. None lifts its quota."""
        self._directory.SetStorageQuota(
            SetStorageQuotaRequest(
                organization_id=organization_id, quota_bytes=quota_bytes, unlimited=quota_bytes is None
            )
        )

    def members(self, organization_id: str = "") -> Iterator[Member]:
        def fetch(skip: int) -> tuple[list[Member], bool]:
            page = self._members.ListMembers(
                members_pb2.ListMembersRequest(organization_id=organization_id, offset=skip)
            )
            return read_all(Member, page.members), skip + len(page.members) < page.total

        return paged(fetch)

    def add_member(self, organization_id: str, user_id: str, role: str = "member") -> Member:
        request = members_pb2.AddMemberRequest(organization_id=organization_id, user_id=user_id, role=role)
        return read(Member, self._members.AddMember(request).member)

    def set_role(self, organization_id: str, email: str, role: str) -> Member:
        request = members_pb2.UpdateMemberRoleRequest(organization_id=organization_id, member_id=email, role=role)
        return read(Member, self._members.UpdateMemberRole(request))

    def hand_over(self, organization_id: str, user_id: str, new_owner_id: str) -> str:
        """Gives the records of a former member, named by id or address, to a member. Returns the job's id."""
        request = members_pb2.HandOverRecordsRequest(
            organization_id=organization_id, user_id=user_id, new_owner_id=new_owner_id
        )
        return str(self._members.HandOverRecords(request).job_id)

    def remove_member(self, organization_id: str, email: str, *, new_owner_id: str = "") -> Member:
        """Their grants and API keys in the organization end for good. A job gives their records to a new owner."""
        request = members_pb2.RemoveMemberRequest(
            organization_id=organization_id, member_id_or_email=email, new_owner_id=new_owner_id
        )
        return read(Member, self._members.RemoveMember(request).member)


def _organization(message: organizations_pb2.Organization) -> Organization:
    fields = plain(message)
    return msgspec.convert(fields | {"state": fields["state"] or "active"}, Organization)
