"""RunService."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.api.v1.json_pb2 import Json
from tenon.automation.v1 import runs_pb2 as pb
from tenon_automation.definitions import Definitions
from tenon_automation.flows import access
from tenon_automation.flows.engine import Engine, may_be_retried
from tenon_automation.flows.graph import Flow, live_flow
from tenon_automation.flows.signals import check_signal
from tenon_automation.flows.state import Run, Signal, Start, Status, Trigger
from tenon_automation.servicers import page_tokens
from tenon_automation.servicers.graph_messages import graph_message
from tenon_automation.servicers.run_messages import STATUSES, run_message
from tenon_automation.servicers.starting import FlowStarts, inputs_of
from tenon_automation.tables import runs
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.pages import check_page
from tenon_model.structs import replace
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class RunServicer:
    """The handlers of RunService."""

    def __init__(
        self, engine: Engine, starts: FlowStarts, values: access.ValueAccess, release: Callable[[Run], None]
    ) -> None:
        """`release` lets go of the records that a cancelled run had locked."""
        self._release = release
        self._engine, self._store, self._starts, self._values = engine, engine.store, starts, values

    def trigger_flow(self, request: pb.TriggerFlowRequest, call: Call) -> pb.RunResult:
        def prepare(definitions: Definitions) -> tuple[Flow, Start]:
            flow = live_flow(definitions, request.flow)
            if flow.as_system and flow.document.get("type") != "screen" and not access.is_admin(call):
                message = f"{quoted(flow.name)} runs as the system. A member starts it by an action or an endpoint."
                raise TenonError(Reason.PERMISSION_DENIED, message)
            return flow, Start(
                access.starter_of(call), Trigger("manual"), inputs_of(_document(request.input, "The input"))
            )

        return self._starts.start_for(call, prepare)

    def resume_run(self, request: pb.ResumeRunRequest, call: Call) -> pb.RunResult:
        inputs, outputs = _document(request.inputs, "`inputs`"), _document(request.output, "`output`")
        signal, seen = Signal(inputs, outputs, request.branch_label or None), self._get(call, request.flow, request.id)
        self._check_resumable(call, seen, signal, request.node_id)
        is_fresh = not self._values.has_lost_access(call, seen)
        with self._store.write(seen.organization_id) as tx:
            run = self._find(tx, call, request.flow, request.id, locked=True)
            if run.status is not Status.PAUSED or run.state.visits != seen.state.visits:
                raise _moved_on()
            self._engine.resume(tx, run, signal, leased=True)
        return self._starts.result(call, self._engine.proceed(run), is_fresh=is_fresh)

    def retry_run(self, request: pb.RetryRunRequest, call: Call) -> pb.RunResult:
        is_fresh = not self._values.has_lost_access(call, self._get(call, request.flow, request.id))
        with self._store.write(access.organization_of(call)) as tx:
            run = self._find(tx, call, request.flow, request.id, locked=True)
            if not (access.is_admin(call) or access.is_starter(call, run)):
                raise TenonError(Reason.PERMISSION_DENIED, "Only a run's starter and admins may retry it.")
            if not may_be_retried(run):
                cause = (
                    "has no step to take again. Start the flow anew"
                    if run.status is Status.FAILED
                    else f"is {run.status}"
                )
                raise TenonError(Reason.RESOURCE_CONFLICT, f"The run cannot be retried, as it {cause}.")
            self._engine.retry(tx, run, leased=True)
        return self._starts.result(call, self._engine.proceed(run), is_fresh=is_fresh)

    def cancel_run(self, request: pb.CancelRunRequest, call: Call) -> pb.CancelRunResponse:
        with self._store.write(access.organization_of(call)) as tx:
            run = self._find(tx, call, request.flow, request.id, locked=True)
            if not run.status.is_finished:
                if not access.may_cancel(call, run):
                    raise TenonError(Reason.PERMISSION_DENIED, "Only an admin may cancel this run. Ask one.")
                self._engine.end(tx, run)
        self._release(run)
        return pb.CancelRunResponse(run_id=run.id, cancelled=run.status is Status.CANCELLED)

    def get_screen(self, request: pb.GetScreenRequest, call: Call) -> pb.GetScreenResponse:
        run = self._get(call, request.flow, request.id)
        if not (run.state.waiting and run.state.waiting.screen):
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The run is at no screen. It is {run.status}.")
        if not self._values.may_see_screen(call, run):
            raise TenonError(Reason.PERMISSION_DENIED, "The screen may show records that you cannot read.")
        return pb.GetScreenResponse(run_id=run.id, screen=to_json(run.state.waiting.screen))

    def get_run(self, request: pb.GetRunRequest, call: Call) -> pb.Run:
        run = self._get(call, request.flow, request.id)
        [message] = self._messages(call, [run], with_variables=True)
        message.graph.CopyFrom(graph_message(self._engine.versions.get(run.state.stack[0].version)))
        return message

    def list_runs(self, request: pb.ListRunsRequest, call: Call) -> pb.ListRunsResponse:
        check_page(size := request.page_size or 20)
        which = runs.c.organization_id == (organization_id := access.organization_of(call))
        if request.flow:
            which &= runs.c.flow_name == request.flow
        if request.status:
            which &= runs.c.status.in_([name.value for name, number in STATUSES.items() if number == request.status])
        if not access.is_admin(call):
            which &= runs.c.user_id == call.caller.user_id
        if last := page_tokens.parse(request.page_token, "run"):
            which &= sa.tuple_(runs.c.created_at, runs.c.id) < last
        with self._store.read(organization_id) as tx:
            page, has_more = self._engine.rows.newest(tx, which, size, limits.RUN_BYTES // 4)
        return pb.ListRunsResponse(
            runs=self._messages(call, page, with_variables=False),
            has_more=has_more,
            next_page_token=page_tokens.after(page[-1].created_at, page[-1].id) if has_more else "",
        )

    def list_node_types(self, request: pb.ListNodeTypesRequest, call: Call) -> pb.ListNodeTypesResponse:
        found = [
            pb.NodeTypeDescriptor(
                type=name,
                version="1.0.0",
                name=kind.label,
                category=kind.category,
                paradigms=["flow"],
                supports_pause=kind.pauses,
                source="builtin",
            )
            for name, kind in sorted(self._engine.types.items())
            if name not in ("start", "end", "connector_action") and request.category in ("", kind.category)
            if request.paradigm in ("", "flow") and request.source in ("", "builtin")
        ]
        return pb.ListNodeTypesResponse(actions=found, total=len(found))

    def list_connectors(self, request: pb.ListConnectorsRequest, call: Call) -> pb.ListConnectorsResponse:
        return pb.ListConnectorsResponse()

    def _check_resumable(self, call: Call, run: Run, signal: Signal, node_id: str) -> None:
        if run.status.is_finished:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"No paused run has this id. It is {run.status}.")
        if (waiting := run.state.waiting) is None or node_id not in ("", waiting.node_id):
            raise _moved_on()
        if waiting.by_service:
            message = f"The run waits at a node of type '{waiting.node_type}', and goes on once that is decided."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        definitions = self._engine.definitions.current()
        flows = [self._engine.versions.get(activation.version) for activation in run.state.stack]
        for flow in flows:
            live_flow(definitions, flow.name, flow.package_id)
        is_trusted = access.may_steer(call, run, flows)
        if waiting.until is not None and not is_trusted:
            raise TenonError(Reason.PERMISSION_DENIED, "The run waits for a timer. Only an admin may end that early.")
        flow, own = flows[-1], run.state.stack[-1]
        variables = self._engine.variables(run, flow, replace(own, variables=own.variables | signal.variables))
        check_signal(signal, waiting, flow, own, variables, is_trusted=is_trusted)

    def _messages(self, call: Call, found: list[Run], *, with_variables: bool) -> list[pb.Run]:
        readable = self._values.readable(call, found)
        return [
            run_message(
                run,
                with_values=run.id in readable,
                with_course=access.may_have_values(call, run),
                with_variables=with_variables,
            )
            for run in found
        ]

    def _get(self, call: Call, flow: str, run_id: str) -> Run:
        with self._store.read(access.organization_of(call)) as tx:
            return self._find(tx, call, flow, run_id)

    def _find(self, tx: Connection, call: Call, flow: str, run_id: str, *, locked: bool = False) -> Run:
        run = self._engine.rows.get(tx, access.organization_of(call), run_id, locked=locked)
        if run is None or flow not in ("", run.flow_name) or not access.may_see(call, run):
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no run {quoted(run_id)} that you may see.")
        return run


def _moved_on() -> TenonError:
    return TenonError(Reason.CONCURRENT_UPDATE, "The run is not paused there: it has been resumed. Read it again.")


def _document(value: Json, subject: str) -> Document:
    return jsontext.parse_document(value.text, subject) if value.text else {}
