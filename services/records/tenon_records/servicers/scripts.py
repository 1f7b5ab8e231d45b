"""ScriptService."""

from typing import Any

from tenon.records.v1 import scripts_pb2 as pb
from tenon_model import jsontext
from tenon_model.chains import LogicStep
from tenon_model.errors import Reason, TenonError, quoted
from tenon_records.actions.kinds import CPU_MILLISECONDS, may_write
from tenon_records.logic.scripts import run_script
from tenon_records.servicers.results import once, result_of
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text
from tenon_store.request_log import RequestLog


class ScriptServicer:
    """The handlers of ScriptService."""

    def __init__(self, units: UnitRunner, requests: RequestLog) -> None:
        self._units, self._requests = units, requests

    def run_script(self, request: pb.RunScriptRequest, call: Call) -> pb.RunScriptResponse:
        body = jsontext.parse_document(request.body.text, "The body")
        values = {
            "input": jsontext.parse_document(request.data.input.text or "{}", "The input"),
            "variables": jsontext.parse_document(request.data.variables.text or "{}", "The variables"),
        }

        def work(unit: UnitOfWork) -> Any:
            step = LogicStep(unit.scope.chain[-1].kind if unit.scope.chain else "job", request.name)
            return run_script(
                unit, body, step, values, system=False, cpu_ms=CPU_MILLISECONDS, extends_chain=not unit.scope.chain
            )

        if may_write(body):
            result = self._units.run(call.caller, lambda _: lambda unit: once(self._requests, call, unit, work))
        else:  # it is safe to repeat, and keeps no writer waiting
            result = result_of(self._units.read(call.caller, lambda _: work))
        if result.text is None:
            message = f"The script {quoted(request.name)} has run already, and its result is not kept."
            raise TenonError(Reason.RESOURCE_CONFLICT, message)
        return pb.RunScriptResponse(result=json_text(None if result.text in ("", "null") else result.text))
