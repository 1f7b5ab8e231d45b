"""Tests the ids in fields that refer to users or organizations, which only identity knows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Final

from tenon.identity.v1.resolver_pb2 import FindNonMembersRequest, ListMemberIdsRequest, OrganizationUsers
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.fields import Field
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ORGANIZATION

USERS: Final = "sys_user"
ORGANIZATIONS: Final = "sys_organization"


def identity_fields(definition: ObjectDefinition) -> list[Field]:
    """Those whose values `MemberCheck` tests. The wall decides a record's own organization."""
    referring = (field for field in definition.fields.values() if field.reference in (USERS, ORGANIZATIONS))
    return [field for field in referring if not (field.system and field.name == ORGANIZATION)]


def ids_in(value: Any) -> set[str]:
    """Of a field's value, checked or not."""
    return {one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)}


class MemberCheck:
    """The test, for one request, that references name an organization's members, or the organization itself.

    An organization of None stands for any. Identity has connections of its own and calls nobody for this, so it may
    be asked inside a transaction.
    """

    def __init__(
        self, identity: ResolverServiceStub, caller_id: str | None = None, *, count_former: bool = False
    ) -> None:
        """`caller_id` passes unasked: the gate has vetted the caller for every organization that they write to."""
        self._identity, self._caller_id, self._count_former = identity, caller_id, count_former
        self._expected: set[str] = set()
        self._is_member: defaultdict[str | None, dict[str, bool]] = defaultdict(dict)

    def expect(self, fields: Iterable[Field], values: Mapping[str, Any]) -> None:
        """Announces a record of a batch, so that identity is asked once for each organization."""
        for field in fields:
            if field.reference == USERS:
                self._expected |= ids_in(values.get(field.name))

    def failures(
        self, fields: Iterable[Field], values: Mapping[str, Any], previous: Mapping[str, Any], organization: str | None
    ) -> Iterator[FieldError]:
        """An id that the record already has stays good. The failure is the same for nobody as for an outsider."""
        for field in fields:
            if (value := values.get(field.name)) is None or (field.reference == USERS and value == self._caller_id):
                continue
            new = ids_in(value) - ids_in(previous.get(field.name))
            if new and self.outsiders(field, new, organization):
                wanted = "a member of the organization" if field.reference == USERS else "the record's organization"
                yield FieldError(field.name, "reference_not_found", f"{field.label} must be the id of {wanted}")

    def outsiders(self, field: Field, ids: Collection[str], organization: str | None) -> set[str]:
        """Those of the ids that the field may not take."""
        if field.reference == USERS:
            return self._non_members(set(ids) - {self._caller_id}, organization)
        if organization is not None:
            return set(ids) - {organization}
        # An organization always has an owner.
        return {
            one for one in ids if not self._identity.ListMemberIds(ListMemberIdsRequest(organization_id=one)).user_ids
        }

    def _non_members(self, ids: set[str], organization: str | None) -> set[str]:
        known = self._is_member[organization]
        if any(one not in known for one in ids):
            asked = [one for one in ids | self._expected if one not in known]
            request = FindNonMembersRequest(
                candidates=[OrganizationUsers(organization_id=organization or "", user_ids=asked)],
                count_former=self._count_former,
            )
            missing = {one for found in self._identity.FindNonMembers(request).non_members for one in found.user_ids}
            known |= {one: one not in missing for one in asked}
        return {one for one in ids if not known[one]}
