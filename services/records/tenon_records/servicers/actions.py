"""ActionService."""

import hashlib
from collections.abc import Callable

import grpc

from tenon.automation.v1.actions_pb2 import RunFlowActionRequest
from tenon.automation.v1.actions_pb2_grpc import FlowActionServiceStub
from tenon.records.v1 import actions_pb2 as pb
from tenon_model import jsontext
from tenon_model.admission.pools import without_seat
from tenon_model.errors import Reason, TenonError
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.actions import kinds
from tenon_records.actions.catalog import ActionCatalog, DeclaredAction
from tenon_records.actions.invocation import Invocation
from tenon_records.schema.snapshots import Principal
from tenon_records.servicers.results import Result, once, result_of
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text, to_json
from tenon_store.request_log import RequestLog


class _RedefinedError(Exception):
    """The action has become one that runs in another way."""


class ActionServicer:
    """The handlers of ActionService."""

    def __init__(
        self,
        transactions: Transactions,
        units: UnitRunner,
        requests: RequestLog,
        catalog: ActionCatalog,
        channel: grpc.Channel,
    ) -> None:
        self._transactions, self._units, self._requests, self._catalog = transactions, units, requests, catalog
        self._flows = FlowActionServiceStub(channel)

    def run_action(self, request: pb.RunActionRequest, call: Call) -> pb.RunActionResponse:
        while True:
            schema = self._transactions.scope(Principal.of(call.caller)).schema
            declared = self._catalog.find(schema, request.object, request.name)
            if declared.kind == "flow":
                with without_seat():
                    started = self._flows.RunFlowAction(RunFlowActionRequest(action=request), metadata=call.delegated)
                return pb.RunActionResponse(result=started.result)
            try:
                text = self._run(request, call, declared).text
            except _RedefinedError:
                continue
            return pb.RunActionResponse(result=json_text(None if text in ("", "null") else text))

    def prepare_flow_action(self, request: pb.PrepareFlowActionRequest, call: Call) -> pb.PrepareFlowActionResponse:
        def plan(scope: RequestScope) -> Callable[[UnitOfWork], pb.PrepareFlowActionResponse]:
            invocation = self._invocation(scope, request.action, call)
            if invocation.declared.kind != "flow" or not (flow := invocation.action.target):
                raise TenonError(Reason.VALIDATION_ERROR, f"{invocation.declared} names no flow as its `target`.")

            def work(unit: UnitOfWork) -> pb.PrepareFlowActionResponse:
                subject = invocation.admit(unit)
                return pb.PrepareFlowActionResponse(
                    flow=flow,
                    organization_id=subject.organization_id or "",
                    record=to_json(subject.record) if subject.record and invocation.accessor else None,
                    inputs=to_json(kinds.flow_inputs(invocation, subject)),
                )

            return work

        return self._units.read(call.caller, plan)

    def _run(self, request: pb.RunActionRequest, call: Call, declared: DeclaredAction) -> Result:
        """A script that cannot write is safe to repeat, and keeps no writer waiting."""
        writes = _writes(declared)

        def plan(scope: RequestScope) -> Callable[[UnitOfWork], Result]:
            invocation = self._invocation(scope, request, call)
            if (invocation.declared.kind, _writes(invocation.declared)) != (declared.kind, writes):
                raise _RedefinedError
            work = kinds.plan_update(invocation) if declared.kind == "update" else kinds.plan_script(invocation)

            def write(unit: UnitOfWork) -> Result:
                result = once(self._requests, call, unit, work, _rights(invocation))
                return Result(None) if result.is_repeat and invocation.is_withheld(unit) else result

            return write if writes else lambda unit: result_of(work(unit))

        return (self._units.run if writes else self._units.read)(call.caller, plan)

    def _invocation(self, scope: RequestScope, request: pb.RunActionRequest, call: Call) -> Invocation:
        declared = self._catalog.find(scope.schema, request.object, request.name)
        params = jsontext.parse_document(text, "`params`") if (text := request.params.text) not in ("", "null") else {}
        return Invocation(scope, declared, request.record_id, params, call.caller.name)


def _writes(declared: DeclaredAction) -> bool:
    return declared.kind == "update" or kinds.may_write(declared.document.get("body"))


def _rights(invocation: Invocation) -> str:
    """Differs once the caller holds other permission sets, or may see other fields of the action's object."""
    principal, accessor = invocation.scope.principal, invocation.accessor
    sets = sorted(each.name for each in invocation.scope.schema.rights_of(principal.grants).sets)
    hidden = sorted({*accessor.access.hidden, *accessor.access.withheld}) if accessor else []
    return hashlib.sha256(repr((sets, principal.wall, hidden)).encode()).hexdigest()
