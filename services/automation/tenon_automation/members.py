"""The people whom logic addresses: always current members of one organization."""

from collections.abc import Iterable, Sequence

import grpc

from tenon.identity.v1.tenants_pb2 import FindMembersRequest, FoundMember, MemberSelector
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_rpc.call import Call


class Directory:
    """Finds members through the identity service. Call it in no transaction."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._tenants = TenantServiceStub(channel)

    def find(self, organization_id: str, selectors: Sequence[MemberSelector]) -> list[Sequence[FoundMember]]:
        """For each selector, in order."""
        if not selectors:
            return []
        request = FindMembersRequest(organization_id=organization_id, selectors=selectors)
        return [each.members for each in self._tenants.FindMembers(request).found]

    def member(self, organization_id: str, id_or_email: str) -> FoundMember | None:
        return next(iter(self.find(organization_id, [one_user(id_or_email)])[0]), None)

    def acted_for(self, call: Call) -> str | None:
        """The organization for which the caller acts, if a member. Without a wall, the gate admits others too."""
        if call.posture.walled:
            return call.caller.tenant_id or None
        is_member = call.is_operator or self.member(DEFAULT_ORGANIZATION_ID, call.caller.user_id)
        return DEFAULT_ORGANIZATION_ID if is_member else None

    def names(self, organization_id: str, user_ids: Iterable[str]) -> dict[str, str]:
        found = self.find(organization_id, [MemberSelector(user_id=each) for each in set(user_ids) if each])
        return {member.user_id: member.name or member.email for members in found for member in members}


def one_user(id_or_email: str) -> MemberSelector:
    return MemberSelector(email=id_or_email) if "@" in id_or_email else MemberSelector(user_id=id_or_email)


def names_in(value: object) -> list[str]:
    """The ids, addresses or selectors in a value: text with commas between, a record, or a list of either."""
    if isinstance(value, list):
        return [name for each in value for name in names_in(each)]
    if isinstance(value, dict):
        return names_in(value.get("id"))
    return [] if value is None else [name for each in str(value).split(",") if (name := each.strip())]
