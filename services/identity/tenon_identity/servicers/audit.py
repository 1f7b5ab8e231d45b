"""Reading the audit log."""

import msgspec

from tenon.identity.v1 import audit_pb2 as pb
from tenon.identity.v1.resolver_pb2 import RUNG_TENANT_ADMIN
from tenon_identity.audit import log as audit
from tenon_identity.organizations import authority
from tenon_identity.servicers.messages import given, window
from tenon_identity.store import Row
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text, to_timestamp
from tenon_store.database import Database


class AuditServicer(msgspec.Struct, frozen=True):
    """The handlers of AuditService."""

    database: Database

    def list_audit_entries(self, request: pb.ListAuditEntriesRequest, call: Call) -> pb.ListAuditEntriesResponse:
        if not call.is_operator and call.caller.rung != RUNG_TENANT_ADMIN:
            message = "Only the operator, and an organization's owners and admins, may read the audit log. Ask one."
            raise TenonError(Reason.FORBIDDEN, message)
        sees_all = call.is_operator and not authority.is_confined(call.caller)
        entries, next_before = audit.read(
            self.database,
            given(request, "before"),
            window(request, "limit").size,
            only_organization="" if sees_all else call.caller.tenant_id,
            action=request.action,
            actor_id=request.actor_id,
            user_id=request.user_id,
            organization_id=request.organization_id,
        )
        return pb.ListAuditEntriesResponse(entries=map(_to_entry, entries), next_before=next_before)


def _to_entry(entry: Row) -> pb.AuditEntry:
    return pb.AuditEntry(
        id=entry.id,
        occurred_at=to_timestamp(entry.occurred_at),
        action=entry.action,
        actor_id=entry.actor_id,
        user_id=entry.user_id,
        organization_id=entry.organization_id,
        details=json_text(entry.details),
    )
