"""What other services ask."""

import msgspec

from tenon.identity.v1 import resolver_pb2 as pb
from tenon_identity import problems
from tenon_identity.audit import log as audit
from tenon_identity.authentication import acting, resolver
from tenon_identity.organizations import memberships, quotas
from tenon_identity.store import IdentityContext
from tenon_rpc import restore_fence
from tenon_rpc.acting import PREFIX, ActingSigner
from tenon_rpc.call import Call
from tenon_rpc.headers import STAMP
from tenon_rpc.requests import check_request


class ResolverServicer(msgspec.Struct, frozen=True):
    """The handlers of ResolverService."""

    context: IdentityContext
    signer: ActingSigner

    def resolve(self, request: pb.ResolveRequest, _call: Call) -> pb.Caller:
        if request.credential.startswith(PREFIX) and (claims := self.signer.verified(request.credential)):
            caller = acting.resolve(self.context, claims)
        else:
            caller = resolver.resolve(self.context, request.credential)
        caller.restore_stamp = restore_fence.seen()[STAMP]
        return caller

    def resolve_job_starter(self, request: pb.ResolveJobStarterRequest, _call: Call) -> pb.Caller:
        if request.user_id:
            caller = resolver.resolve_job_starter(
                self.context, request.user_id, request.organization_id, request.api_key_id
            )
        else:
            claims = pb.ActingClaims(organization_id=request.organization_id, acting=pb.Acting(system=True))
            caller = acting.resolve(self.context, claims)
        caller.restore_stamp = restore_fence.seen()[STAMP]
        return caller

    def record_refusal(self, request: pb.RecordRefusalRequest, _call: Call) -> pb.RecordRefusalResponse:
        check_request(request, {})  # the host trusts a peer's texts, and these are the only ones that are stored
        details = {name: getattr(request, name) for name in ("method", "target", "reason", "message")}
        audit.record_refusal(self.context.database, request.user_id, request.tenant_id or None, details)
        return pb.RecordRefusalResponse()

    def list_member_ids(self, request: pb.ListMemberIdsRequest, _call: Call) -> pb.ListMemberIdsResponse:
        with self.context.database.read() as tx:
            return pb.ListMemberIdsResponse(user_ids=memberships.user_ids(tx, request.organization_id))

    def find_non_members(self, request: pb.FindNonMembersRequest, _call: Call) -> pb.FindNonMembersResponse:
        answer = pb.FindNonMembersResponse()
        with self.context.database.read() as tx:
            for asked in request.candidates:
                missing = memberships.non_members(
                    tx, asked.organization_id, asked.user_ids, count_former=request.count_former
                )
                if missing:
                    answer.non_members.add(organization_id=asked.organization_id, user_ids=missing)
        return answer

    def list_storage_quotas(self, request: pb.ListStorageQuotasRequest, _call: Call) -> pb.ListStorageQuotasResponse:
        with self.context.database.read() as tx:
            rows = quotas.storage_quotas(tx, request.organization_id, request.after, request.limit)
        return pb.ListStorageQuotasResponse(
            quotas=[
                pb.StorageQuota(organization_id=row.id, slug=row.slug, quota_bytes=row.storage_quota) for row in rows
            ]
        )

    def list_account_problems(self, _: pb.ListAccountProblemsRequest, _call: Call) -> pb.ListAccountProblemsResponse:
        return pb.ListAccountProblemsResponse(problems=problems.find(self.context.database))
