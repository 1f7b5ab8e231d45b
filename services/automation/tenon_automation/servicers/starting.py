"""Runs a flow within a call, and answers with how it stands. Triggers, actions and endpoints share this."""

import re
from collections.abc import Callable

from tenon.automation.v1 import runs_pb2 as pb
from tenon_automation.definitions import Definitions
from tenon_automation.flows import access
from tenon_automation.flows.engine import Engine, may_be_retried
from tenon_automation.flows.graph import Flow
from tenon_automation.flows.machine import run_id_for
from tenon_automation.flows.state import Run, Start, Status
from tenon_automation.servicers.run_messages import STATUSES, duration_of, error_text, summary_of
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json

_NOT_INPUTS = "params", "objectName", "object", "event"
_SKIPPED = {"skipped": True, "reason": "condition_not_met"}


class FlowStarts:
    """Starts flows for callers."""

    def __init__(self, engine: Engine, values: access.ValueAccess) -> None:
        self._engine, self._values = engine, values

    def start_for(self, call: Call, prepare: Callable[[Definitions], tuple[Flow, Start]]) -> pb.RunResult:
        """`prepare` refuses a caller who may not start the flow. It is not called for a repeated request."""
        engine, request_id, run_id, digest = self._engine, call.request_id, "", ""
        if request_id:
            fingerprint, organization_id = engine.store.cipher.fingerprint, access.organization_of(call)
            run_id, digest = run_id_for(fingerprint(f"run {request_id.key}")), fingerprint(request_id.digest)
            with engine.store.read(organization_id) as tx:
                first = engine.rows.get(tx, organization_id, run_id)
            if first:
                return self._repeated(call, first, digest)
        flow, start = prepare(definitions := engine.definitions.current())
        if (run := engine.prepare(definitions, flow, start, run_id)) is None:
            return pb.RunResult(success=True, status=pb.RUN_STATUS_COMPLETED, output=to_json(_SKIPPED))
        run.request_digest = digest
        stored = engine.run_now(definitions, flow, run)
        return self.result(call, run, flow) if stored is run else self._repeated(call, stored, digest)

    def result(self, call: Call, run: Run, flow: Flow | None = None, *, is_fresh: bool = True) -> pb.RunResult:
        """Raises FLOW_FAILED. A flow's output and screens are what its author gives the one who runs it."""
        state, own = run.state, run.state.stack[0]
        flow = flow or self._engine.versions.get(own.version)
        may_have = access.may_have_values(call, run)
        summary = summary_of(own.log) if may_have else None
        if state.failure:
            is_own_reading = (
                is_fresh and access.is_starter(call, run) and own.trigger.type == "manual" and not state.elevated
            )
            with_values = is_own_reading or bool(self._values.readable(call, [run]))
            details = {"runId": run.id, "status": "failed", "repairable": may_be_retried(run)}
            if isinstance(advice := flow.document.get("errorMessage"), str):
                details["errorMessage"] = advice
            counts = {"summary": _plain(summary)} if summary else {}
            raise TenonError(Reason.FLOW_FAILED, error_text(state.failure, with_values=with_values), **details | counts)
        result = pb.RunResult(
            success=run.status is not Status.CANCELLED,
            status=STATUSES[run.status],
            run_id=run.id,
            duration_ms=duration_of(run),
        )
        screen = state.waiting and state.waiting.screen
        if screen and self._values.may_see_screen(call, run, is_fresh=is_fresh):
            result.screen.CopyFrom(to_json(screen))
        if run.status is Status.COMPLETED:
            is_asker = is_fresh and access.is_starter(call, run) and own.trigger.type == "manual"
            if state.output is not None and (is_asker or self._values.readable(call, [run])):
                result.output.CopyFrom(to_json(state.output))
            if isinstance(message := flow.document.get("successMessage"), str):
                result.success_message = message
            if summary:
                result.summary.CopyFrom(summary)
        return result

    def _repeated(self, call: Call, run: Run, digest: str) -> pb.RunResult:
        if run.request_digest != digest:
            message = "This request id was already used for another request. Give each write an id of its own."
            raise TenonError(Reason.REQUEST_ID_REUSED, message)
        return self.result(call, run, is_fresh=False)


def inputs_of(body: Document) -> Document:
    if not isinstance(params := body.get("params") or {}, dict):
        raise TenonError(Reason.INVALID_REQUEST, "`params` must be a JSON object.")
    inputs = {key: value for key, value in body.items() if key not in _NOT_INPUTS} | params
    if "recordId" in inputs and isinstance(name := body.get("objectName"), str):
        inputs.setdefault(re.sub("_([a-z])", lambda letter: letter[1].upper(), name) + "Id", inputs["recordId"])
    return inputs


def result_document(result: pb.RunResult) -> dict[str, object]:
    """As REST shows it, for an answer that holds it among documents of other shapes."""
    status = pb.RunStatus.Name(result.status).removeprefix("RUN_STATUS_").lower()
    optional = {
        "runId": result.run_id or None,
        "output": jsontext.load(result.output.text or "null"),
        "screen": jsontext.load(result.screen.text or "null"),
        "successMessage": result.success_message or None,
        "summary": _plain(result.summary) if result.HasField("summary") else None,
    }
    present = {key: value for key, value in optional.items() if value is not None}
    return {"success": result.success, "status": status, "durationMs": result.duration_ms} | present


def _plain(summary: pb.RunSummary) -> dict[str, object]:
    """As REST shows it in a success."""
    counts = {name: getattr(summary, name) for name in ("selected", "acted", "skipped", "failed")}
    nodes = [
        {
            "nodeId": node.node_id,
            "nodeType": node.node_type,
            "status": pb.StepStatus.Name(node.status).removeprefix("STEP_STATUS_").lower(),
            "runs": node.runs,
            "failures": node.failures,
            "skipped": node.skipped,
        }
        for node in summary.nodes[: limits.LISTED_ISSUES]
    ]
    gates = [
        {"nodeId": gate.node_id, "targetNodeId": gate.target_node_id, "edgeId": gate.edge_id, "skipped": gate.skipped}
        for gate in summary.gates[: limits.LISTED_ISSUES]
    ]
    return counts | {"nodes": nodes, "gates": gates}
