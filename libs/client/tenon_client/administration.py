"""What an organization's admins look after: invitations, service accounts and the audit log."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import grpc

from tenon.identity.v1 import service_accounts_pb2 as pb
from tenon.identity.v1.audit_pb2 import ListAuditEntriesRequest
from tenon.identity.v1.audit_pb2_grpc import AuditServiceStub
from tenon.identity.v1.invitations_pb2 import CancelInvitationRequest, InviteMemberRequest, ListInvitationsRequest
from tenon.identity.v1.invitations_pb2_grpc import InvitationServiceStub
from tenon.identity.v1.service_accounts_pb2_grpc import ServiceAccountServiceStub
from tenon_client.access import ApiKey
from tenon_client.answers import Answer, paged, read, read_all
from tenon_client.documents import to_instant


class Invitation(Answer, frozen=True):
    """An invitation to an organization. Its id is its secret."""

    id: str
    organization_id: str
    email: str
    role: str
    status: str
    expires_at: datetime
    permission_sets: list[str]
    positions: list[str]

    @property
    def is_pending(self) -> bool:
        """An expired one keeps the status `pending`."""
        return self.status == "pending" and self.expires_at > datetime.now(UTC)


class ServiceAccount(Answer, frozen=True):
    """An account for a program. Its id stands wherever a user id does."""

    id: str
    name: str
    organization_id: str
    created_at: datetime


class AuditEntry(Answer, frozen=True):
    """One entry of the audit log."""

    id: int
    occurred_at: datetime
    action: str
    actor_id: str | None
    user_id: str | None
    organization_id: str | None
    details: dict[str, Any]


class Invitations:
    """The calls on invitations. An empty `organization_id` means the organization that the caller acts for."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = InvitationServiceStub(channel)

    def all(self, organization_id: str = "") -> Iterator[Invitation]:
        def fetch(skip: int) -> tuple[list[Invitation], bool]:
            page = self._stub.ListInvitations(ListInvitationsRequest(organization_id=organization_id, offset=skip))
            return read_all(Invitation, page.invitations), skip + len(page.invitations) < page.total

        return paged(fetch)

    def create(
        self,
        email: str,
        *,
        role: str = "",
        permission_sets: Sequence[str] = (),
        positions: Sequence[str] = (),
        organization_id: str = "",
        resend: bool = False,
    ) -> Invitation:
        """The sets and positions are granted when it is accepted.

        With `resend` it replaces a pending invitation, whose role and grants it keeps unless it is given others.
        """
        request = InviteMemberRequest(
            organization_id=organization_id,
            email=email,
            role=role,
            permission_sets=permission_sets,
            positions=positions,
            resend=resend,
        )
        return read(Invitation, self._stub.InviteMember(request))

    def cancel(self, id_or_email: str, organization_id: str = "") -> Invitation:
        request = CancelInvitationRequest(invitation_id=id_or_email, organization_id=organization_id)
        return read(Invitation, self._stub.CancelInvitation(request))


class ServiceAccounts:
    """The calls on service accounts. An empty `organization_id` means the organization that the caller acts for."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = ServiceAccountServiceStub(channel)

    def all(self, organization_id: str = "") -> list[ServiceAccount]:
        listed = self._stub.ListServiceAccounts(pb.ListServiceAccountsRequest(organization_id=organization_id))
        return read_all(ServiceAccount, listed.service_accounts)

    def create(self, name: str, *, organization_id: str = "") -> ServiceAccount:
        """It holds nothing until `grants.create` gives it something."""
        request = pb.CreateServiceAccountRequest(organization_id=organization_id, name=name)
        return read(ServiceAccount, self._stub.CreateServiceAccount(request))

    def create_key(self, account_id: str, name: str = "", *, until: datetime | None = None) -> tuple[ApiKey, str]:
        """The key's description, and its secret, which is given only this once."""
        expires_at = to_instant(until)
        made = self._stub.CreateServiceKey(pb.CreateServiceKeyRequest(id=account_id, name=name, expires_at=expires_at))
        return read(ApiKey, made), made.key

    def delete(self, account_id: str, *, new_owner_id: str = "") -> None:
        """Its keys and grants end too. A job gives its records to a new owner."""
        self._stub.DeleteServiceAccount(pb.DeleteServiceAccountRequest(id=account_id, new_owner_id=new_owner_id))


class AuditLog:
    """The audit log: all of it for the operator, and their organization's part for an owner or admin."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = AuditServiceStub(channel)

    def entries(
        self, *, action: str = "", actor_id: str = "", user_id: str = "", organization_id: str = ""
    ) -> Iterator[AuditEntry]:
        """The newest first."""
        request = ListAuditEntriesRequest(
            action=action, actor_id=actor_id, user_id=user_id, organization_id=organization_id
        )
        while True:
            page = self._stub.ListAuditEntries(request)
            yield from read_all(AuditEntry, page.entries)
            if not page.HasField("next_before"):
                return
            request.before = page.next_before
