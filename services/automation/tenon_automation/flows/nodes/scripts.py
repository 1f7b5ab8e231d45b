"""The `script` node. Its body runs in the records service, as one transaction."""

import grpc

from tenon.records.v1.scripts_pb2 import RunScriptRequest, ScriptData
from tenon.records.v1.scripts_pb2_grpc import ScriptServiceStub
from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.steps import Done, NodeType, Step
from tenon_automation.record_reads import LARGE_ANSWER
from tenon_model import jsontext
from tenon_model.items.bodies import has_capability
from tenon_rpc.messages import to_json


class ScriptNodes:
    """The executor of `script` nodes."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._scripts = ScriptServiceStub(channel)
        self.types = {"script": NodeType("Run a script", "logic", self._run)}

    def _run(self, step: Step) -> Done:
        if not isinstance(body := step.config.get("body"), dict):
            raise FlowError("It has no `body`, and Tenon runs no function from a runtime module. Give it a body.")
        if not isinstance(inputs := step.render(step.config.get("inputs") or {}), dict):
            raise FlowError("Its `inputs` must be an object.")
        data = ScriptData(input=to_json(inputs), variables=to_json(step.variables.all()))
        request = RunScriptRequest(name=f"{step.flow.name}.{step.node.id}", body=to_json(body), data=data)
        if any(has_capability(body, each) for each in ("api.read", "api.write")):
            step.run.state.read_more = True  # its result, or its error, may hold values of any record
        metadata = step.credential(step.begin_effect()) + LARGE_ANSWER
        result = jsontext.load(self._scripts.RunScript(request, metadata=metadata).result.text or "null")
        step.progress.diverges = True  # one that cannot write is run again on a replay, and may give another result
        step.assign(step.config.get("outputVariable"), result)
        return Done({"result": result})
