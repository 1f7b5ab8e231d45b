"""UsageService, and the same figures as metrics."""

from collections.abc import Sequence

from tenon.identity.v1.resolver_pb2 import (
    RUNG_PLATFORM_ADMIN,
    RUNG_TENANT_ADMIN,
    Caller,
    ListStorageQuotasRequest,
    StorageQuota,
)
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.records.v1 import usage_pb2 as pb
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.pages import check_page
from tenon_model.tenancy import Posture
from tenon_rpc.call import Call
from tenon_store.database import Database
from tenon_store.files.entries import FILES
from tenon_store.usage import counts, measuring
from tenon_store.usage.counts import Usage

_PAGE_SIZE = 100
_ORGANIZATION = "tenon.organization.id"


class UsageServicer:
    """The handlers of UsageService."""

    def __init__(self, database: Database, identity: ResolverServiceStub) -> None:
        self._database, self._identity = database, identity

    def get_usage(self, request: pb.GetUsageRequest, call: Call) -> pb.Usage:
        caller = call.caller
        if not (wanted := request.organization_id or caller.tenant_id):
            raise TenonError(Reason.VALIDATION_ERROR, "You act for no organization. Make one active, or name one.")
        administers = wanted == caller.tenant_id and caller.rung in (RUNG_TENANT_ADMIN, RUNG_PLATFORM_ADMIN)
        if not (administers or _sees_all(caller)):
            message = "An organization's use is shown to its owners and admins, while they act for it. Ask one of them."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        if not (found := self._quotas(1, only=wanted)):
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"No organization has the id {quoted(wanted)}.")
        return self._with_use(found)[0]

    def list_usage(self, request: pb.ListUsageRequest, call: Call) -> pb.ListUsageResponse:
        if not _sees_all(call.caller):
            message = "An API key acts in one organization, so it may not list all. Send a session's token."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        check_page(size := request.page_size or _PAGE_SIZE)
        if request.page_token and not self._quotas(1, only=request.page_token):
            raise TenonError(Reason.INVALID_REQUEST, "`pageToken` must be the `nextPageToken` of this list.")
        found = self._quotas(size + 1, after=request.page_token)
        token = found[size - 1].organization_id if len(found) > size else ""
        return pb.ListUsageResponse(organizations=self._with_use(found[:size]), next_page_token=token)

    def recount_usage(self, _request: pb.RecountUsageRequest, call: Call) -> pb.RecountUsageResponse:
        if not _sees_all(call.caller):
            message = "An API key acts in one organization, so it may not recount all. Send a session's token."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        return pb.RecountUsageResponse(corrected=measuring.correct_usage(self._database))

    def history_bytes(self) -> list[tuple[int, dict[str, str]]]:
        """A gauge's points."""
        with self._database.read() as tx:
            found = counts.of_organizations(tx)
        return [(used.history, {_ORGANIZATION: owner}) for owner, used in found.items()]

    def used_bytes(self) -> list[tuple[int, dict[str, str]]]:
        """A gauge's points."""
        with self._database.read() as tx:
            found = counts.of_organizations(tx)
        return [(used.held, {_ORGANIZATION: owner}) for owner, used in found.items()]

    def quota_bytes(self) -> list[tuple[int, dict[str, str]]]:
        """A gauge's points."""
        found: list[StorageQuota] = []
        while page := self._quotas(limits.PAGE_SIZE, after=found[-1].organization_id if found else ""):
            found += page
        return [
            (each.quota_bytes, {_ORGANIZATION: each.organization_id}) for each in found if each.HasField("quota_bytes")
        ]

    def _quotas(self, limit: int, *, only: str = "", after: str = "") -> list[StorageQuota]:
        request = ListStorageQuotasRequest(organization_id=only, after=after, limit=limit)
        return list(self._identity.ListStorageQuotas(request).quotas)

    def _with_use(self, quotas: Sequence[StorageQuota]) -> list[pb.Usage]:
        with self._database.read() as tx:
            ids = [each.organization_id for each in quotas]
            found, files = counts.of_organizations(tx, ids), counts.of_table(tx, FILES, ids)
        return [
            _to_usage(quota, found.get(each, Usage()), files.get(each, Usage()))
            for quota, each in zip(quotas, ids, strict=True)
        ]


def _sees_all(caller: Caller) -> bool:
    return caller.rung == RUNG_PLATFORM_ADMIN and not (caller.api_key_id and Posture(caller.posture).walled)


def _to_usage(quota: StorageQuota, used: Usage, files: Usage) -> pb.Usage:
    return pb.Usage(
        organization_id=quota.organization_id,
        slug=quota.slug,
        quota_bytes=quota.quota_bytes if quota.HasField("quota_bytes") else None,
        used_bytes=used.held,
        history_bytes=used.history,
        history_allowance_bytes=counts.history_allowance(quota.quota_bytes) if quota.HasField("quota_bytes") else None,
        record_bytes=used.records - files.records,
        file_bytes=files.records,
        event_bytes=used.events - files.events,
        answer_bytes=used.answers,
        job_bytes=used.jobs,
    )
