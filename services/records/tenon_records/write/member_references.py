"""Tests the users and organizations that a request's writes refer to."""

from collections.abc import Iterator, Sequence

from tenon_model.jsontext import Document
from tenon_model.objects.rules import FieldError
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.write.operations import Operation
from tenon_rpc.members import MemberCheck

_NO_ORGANIZATION = "-"


class MemberReferences:
    """The rule that a write names only members of the record's organization, for one attempt at one request."""

    def __init__(self, scope: RequestScope) -> None:
        principal = scope.principal
        self._check = MemberCheck(scope.schema.resolver, principal.user_id)
        sees_all = principal.is_operator and principal.posture.walled
        self._for_shared_rows = None if sees_all else principal.organization_id or _NO_ORGANIZATION
        """A row outside the wall has no organization, and naming someone must not tell of another's members."""

    def prefetch(self, operations: Sequence[Operation]) -> None:
        for operation in operations:
            self._check.expect(operation.accessor.object.member_fields, operation.data)

    def failures(
        self, accessor: ObjectAccessor, values: Document, previous: Document, organization: str | None
    ) -> Iterator[FieldError]:
        fields = accessor.object.member_fields
        return self._check.failures(fields, values, previous, organization or self._for_shared_rows)
