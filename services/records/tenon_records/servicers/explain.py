"""ExplainService."""

from collections.abc import Callable

from tenon.identity.v1 import resolver_pb2, sharing_pb2
from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1 import explain_pb2 as pb
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_records.access.explanations import Explanation
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal, SchemaSource
from tenon_rpc.call import Call


class ExplainServicer:
    """The handlers of ExplainService."""

    def __init__(self, transactions: Transactions, schemas: SchemaSource) -> None:
        self._transactions, self._resolver, self._directory = transactions, schemas.resolver, schemas.identity

    def explain(self, request: pb.ExplainRequest, call: Call) -> pb.ExplainResponse:
        _check(request)
        other, operation = self._other_user(request, call.caller), request.operation or pb.ACCESS_OPERATION_READ

        def plan(scope: RequestScope) -> Callable[[Statements], pb.ExplainResponse]:
            if other:
                scope.schema.prepare(other)
            user = scope.for_logic(other, ()) if other else scope
            explanation = Explanation(scope, user, request.object, operation)
            scope.also_reads |= user.objects()
            return lambda statements: explanation.answer(statements, request.record_id, list(request.record_ids))

        return self._transactions.read(call.caller, plan)

    def _other_user(self, request: pb.ExplainRequest, asker: Caller) -> Principal | None:
        """None if the asker asks about themselves."""
        organization = request.organization_id or asker.tenant_id
        if request.user_id.lower() in ("", asker.user_id, asker.email) and organization == asker.tenant_id:
            return None
        if organization == asker.tenant_id:
            may_ask = asker.rung in (resolver_pb2.RUNG_TENANT_ADMIN, resolver_pb2.RUNG_PLATFORM_ADMIN)
        else:
            may_ask = asker.rung == resolver_pb2.RUNG_PLATFORM_ADMIN and not asker.api_key_id
        if not may_ask:
            message = "Another user is explained only to the admins of their organization. Leave out `userId`."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        if not organization:
            message = "You act for no organization. Name the user's, in `organizationId` (`--org`)."
            raise TenonError(Reason.VALIDATION_FAILED, message)
        name = request.user_id or asker.user_id
        wanted = [sharing_pb2.Recipient(type=sharing_pb2.RECIPIENT_TYPE_USER, name=name)]
        [member] = self._directory.FindRecipients(
            sharing_pb2.FindRecipientsRequest(organization_id=organization, recipients=wanted)
        ).found
        starter = resolver_pb2.ResolveJobStarterRequest(user_id=member.id, organization_id=organization)
        if not member.id or not (user := self._resolver.ResolveJobStarter(starter)).user_id:
            cause = "is banned, or their access is suspended in" if member.id else "is no active member of"
            message = f"{quoted(name)} {cause} the organization {quoted(organization)}, and reaches no record there."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
        return Principal.of(user)


def _check(request: pb.ExplainRequest) -> None:
    problem = ""
    if not request.object:
        problem = "Name an `object`."
    elif request.operation not in pb.AccessOperation.values():
        problem = "There is no such `operation`."
    elif request.record_id and request.record_ids:
        problem = "Send either `recordId` or `recordIds`."
    elif len(request.record_ids) > limits.EXPLAINED_RECORDS:
        problem = f"`recordIds` may have {limits.EXPLAINED_RECORDS} entries. Ask in parts."
    elif request.operation == pb.ACCESS_OPERATION_CREATE and (request.record_id or request.record_ids):
        problem = "`create` is about no stored record. Leave out its id."
    if problem:
        raise TenonError(Reason.VALIDATION_FAILED, problem)
