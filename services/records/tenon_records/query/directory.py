"""The users, organizations and business units that a caller may know of: those inside their wall."""

from collections.abc import Collection

from tenon.identity.v1 import names_pb2 as pb
from tenon_model.jsontext import Document
from tenon_model.objects.platform_views import ORGANIZATION_VIEW, UNIT, USER
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope

_KINDS = {USER: pb.NAME_KIND_USER, ORGANIZATION_VIEW: pb.NAME_KIND_ORGANIZATION, UNIT: pb.NAME_KIND_UNIT}
_HANDLES = {USER: "email", ORGANIZATION_VIEW: "slug", UNIT: "code"}


def rows(scope: RequestScope, name: str, ids: Collection[str] | None, *, within: str = "") -> list[Document]:
    """Those with these ids, or else all. Identity calls nobody for this, so it may be asked inside a transaction."""
    if ids is not None and not (ids := [each for each in ids if each and "\0" not in each]):
        return []
    return _listed(scope, name, pb.ListNamesRequest(ids=ids, organization_ids=[within] if within else None))[0]


def first_rows(scope: RequestScope, name: str, count: int) -> tuple[list[Document], int]:
    """By id, and how many there are in all."""
    return _listed(scope, name, pb.ListNamesRequest(limit=count))


def accessor(scope: RequestScope, name: str, ids: Collection[str]) -> ObjectAccessor:
    return scope.view(name, rows(scope, name, ids))


def _listed(scope: RequestScope, name: str, request: pb.ListNamesRequest) -> tuple[list[Document], int]:
    principal, request.kind = scope.principal, _KINDS[name]
    if not request.organization_ids and (principal.is_member or principal.posture.walled):
        request.organization_ids.extend(principal.wall)
    request.caller_id = principal.user_id
    answer = scope.schema.names.ListNames(request)
    found = [
        {
            "id": each.id,
            "name": each.name,
            _HANDLES[name]: each.handle,
            "image": each.image or None,
            "parent_business_unit_id": each.parent_id or None,
        }
        for each in answer.names
    ]
    return found, answer.total
