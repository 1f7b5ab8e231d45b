"""FlowActionService."""

import grpc

from tenon.automation.v1 import actions_pb2 as pb
from tenon.records.v1.actions_pb2 import PrepareFlowActionRequest
from tenon.records.v1.actions_pb2_grpc import ActionServiceStub
from tenon_automation.definitions import Definitions
from tenon_automation.flows import access
from tenon_automation.flows.graph import Flow, live_flow
from tenon_automation.flows.state import Start, Trigger
from tenon_automation.record_reads import LARGE_ANSWER
from tenon_automation.servicers.starting import FlowStarts, result_document
from tenon_model import jsontext
from tenon_model.chains import LogicStep
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class FlowActionServicer:
    """The handlers of FlowActionService."""

    def __init__(self, starts: FlowStarts, channel: grpc.Channel) -> None:
        self._starts, self._actions = starts, ActionServiceStub(channel)

    def run_flow_action(self, request: pb.RunFlowActionRequest, call: Call) -> pb.RunFlowActionResponse:
        def prepare(definitions: Definitions) -> tuple[Flow, Start]:
            metadata = call.forwarded + LARGE_ANSWER
            checked = self._actions.PrepareFlowAction(
                PrepareFlowActionRequest(action=request.action), metadata=metadata
            )
            record = jsontext.load(checked.record.text or "null")
            subject = (request.action.object, record["id"]) if record else ("", "")
            starter = access.starter_of(call, (LogicStep("action", request.action.name, *subject),))
            if checked.organization_id not in ("", starter.organization_id):
                message = "A run belongs to the organization that you act for. Make the record's organization active."
                raise TenonError(Reason.PERMISSION_DENIED, message)
            start = Start(starter, Trigger("manual", *subject), jsontext.load(checked.inputs.text), record)
            return live_flow(definitions, checked.flow), start

        return pb.RunFlowActionResponse(result=to_json(result_document(self._starts.start_for(call, prepare))))
