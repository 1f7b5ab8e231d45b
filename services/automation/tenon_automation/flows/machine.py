"""How a run moves through its flow: which node is next, and where a failure leads. It stores nothing itself."""

import random
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import tzinfo

from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.graph import Edge, Flow, inner_path
from tenon_automation.flows.state import (
    Activation,
    Failure,
    Frame,
    LoggedStep,
    Run,
    Start,
    Status,
    Trigger,
    Visit,
    output_of,
)
from tenon_automation.flows.steps import CallFlow, Done, Enter, NodeType, Progress, Step, chain_of
from tenon_automation.flows.values import size_of
from tenon_automation.flows.variables import Variables
from tenon_model import clock, limits
from tenon_model.errors import TenonError, quoted
from tenon_model.items.approvals import OUTCOMES
from tenon_model.jsontext import Document
from tenon_model.structs import replace

_MESSAGE_LENGTH = 2_000
_LONGEST_DELAY = 86_400_000


def run_id_for(cause: str) -> str:
    return f"run_{uuid.uuid5(uuid.NAMESPACE_OID, cause)}"


def activate(flow: Flow, run_id: str, start: Start) -> Activation:
    record, variables, supplied = start.record or {}, {}, []
    for declared in () if flow.problem else flow.variables:
        name, is_input = declared["name"], declared.get("isInput")
        if is_input and name in start.inputs:
            variables[name] = value = start.inputs[name]
            if name != "recordId" and value not in (record.get(name), record.get("id"), start.inputs.get("recordId")):
                supplied.append(name)
        elif is_input and name in record:
            variables[name] = record[name]
        elif "defaultValue" in declared:
            variables[name] = declared["defaultValue"]
    return Activation(
        run_id,
        flow.name,
        flow.digest,
        0 if flow.problem else min(abs(flow.document.get("version", 1)), 2**31 - 1),
        flow.as_system,
        start.trigger,
        clock.now(),
        frames=[] if flow.problem else [Frame("", [flow.regions[""].entry])],
        variables=variables,
        record=start.record,
        previous=start.previous,
        supplied=supplied,
    )


class Machine:
    """The transitions of one run's state."""

    def __init__(
        self,
        progress: Progress,
        types: Mapping[str, NodeType],
        flow_of: Callable[[str], Flow],
        read_clock: Callable[[], tzinfo],
    ) -> None:
        self._progress, self._state = progress, progress.run.state
        self._types, self._flow_of, self._read_clock = types, flow_of, read_clock
        self.children: list[Run] = []
        """The logs of the subflows that have ended, until they are stored."""

    def next_step(self) -> Step | None:
        """None once the run has its output. Raises FlowError."""
        while True:
            activation = self._state.stack[-1]
            frame = activation.frames[-1]
            if frame.visit:
                step = self._step(activation, frame)
                if not frame.visit.is_done:
                    return step
                frame.pending += self._targets(step, frame.visit.label)
                frame.visit = None
            elif frame.pending:
                self._visit_next(activation, frame)
            elif len(activation.frames) > 1:
                activation.frames.pop()
            else:
                output = output_of(activation, self._flow_of(activation.version).variables)
                activation.forget_values()
                if len(self._state.stack) == 1:
                    self._state.output = output
                    return None
                self._end_child(output, None)
                _visit(self._state.stack[-1].frames[-1]).returned = output

    def complete(self, step: Step, done: Done) -> None:
        if done.outputs:
            self._progress.grown += size_of(done.outputs)
            step.activation.outputs[step.node.id] = done.outputs
        frame = step.activation.frames[-1]
        if step.node.type != "end":
            line = _line(step.activation, step.node.id, step.node.type, "success", step.visit.started_at)
            line.selected, line.acted, line.warnings = done.selected, done.acted, tuple(done.warnings)
            step.activation.log.add(line)
        visit = Visit(step.node.id, step.visit.number, step.visit.started_at, is_done=True, label=done.label)
        frame.visit = None if done.ends_path else visit

    def enter(self, step: Step, enter: Enter) -> None:
        path = step.activation.frames[-1].region
        if enter.key is None:
            pending = self._targets(step, None)
        else:
            path = inner_path(path, step.node.id, enter.key)
            pending = [step.flow.regions[path].entry]
        frame = Frame(path, pending, None, {}, enter.kind, enter.iteration, enter.retry_policy, enter.catches)
        step.activation.frames.append(frame)

    def call(self, step: Step, call: CallFlow, flow: Flow) -> None:
        if flow.problem:
            raise FlowError(flow.problem)
        record_id = (call.record or {}).get("id")
        trigger = Trigger(
            "subflow", call.object, record_id if isinstance(record_id, str) else "", self._progress.run.id
        )
        previous = step.activation.previous if call.record is step.activation.record else None
        start = Start(self._state.starter, trigger, call.inputs, call.record, previous)
        child = activate(flow, run_id_for(f"{self._progress.run.id} {self._state.visits}"), start)
        try:
            chain_of(step.chain, [child])
        except TenonError as error:
            raise FlowError(error.message) from None
        self._state.elevated |= flow.as_system
        self._state.stack.append(child)

    def fail(self, error: NodeError) -> int | Failure:
        """Returns the milliseconds after which the run goes on, or what it has failed of.

        A retry takes the failed step again and no other, so it repeats no write. A run that has failed stands there.
        """
        top = self._state.stack[-1]
        step = self._step(top, top.frames[-1])
        message, is_final = error.message[:_MESSAGE_LENGTH], isinstance(error, FlowError)
        failure = Failure(error.code, message, step.node.id, may_quote_values=not is_final)
        _log_failure(step, failure)
        for activation, frame, outer in () if is_final else self._frames_outwards():
            if target := self._step(activation, frame).node.fault_target:
                described = self._unwind(activation, frame, failure)
                activation.variables["$error"] = described
                activation.outputs[_visit(frame).node_id] = {"error": described["message"]}
                frame.visit = None
                frame.pending.append(target)
                return 0
            counter = _visit(outer) if outer else activation
            policy = frame.retry_policy if outer else self._flow_of(activation.version).retry_policy
            if policy and counter.retries < policy.get("maxRetries", 0):
                counter.retries += 1
                return _delay(policy, counter.retries)
            if outer and frame.catches:
                _visit(outer).caught = self._unwind(activation, outer, failure, is_caught=True)
                return 0
        for activation in reversed(self._state.stack[:-1]):
            failure = _seen_from(_visit(activation.frames[-1]), failure)
        return failure

    def _step(self, activation: Activation, frame: Frame) -> Step:
        flow, visit = self._flow_of(activation.version), _visit(frame)
        variables = Variables(flow, activation, self._state.starter.user_id, self._read_clock)
        return Step(self._progress, flow, activation, flow.regions[frame.region].nodes[visit.node_id], visit, variables)

    def _visit_next(self, activation: Activation, frame: Frame) -> None:
        """A node that pauses goes last, so that it holds up no other path."""
        nodes, place = self._flow_of(activation.version).regions[frame.region].nodes, len(frame.pending) - 1
        while place >= 0 and (kind := self._types.get(nodes[frame.pending[place]].type)) and kind.pauses:
            place -= 1
        node_id = frame.pending.pop(place)
        self._state.visits += 1
        frame.visit = Visit(node_id, self._state.visits, clock.now())
        frame.entries[node_id] = frame.entries.get(node_id, 0) + 1
        if frame.entries[node_id] > limits.NODE_ENTRIES and nodes[node_id].type != "end":
            raise FlowError(f"It was entered {limits.NODE_ENTRIES} times, which is the limit outside a loop node.")
        if self._state.visits > limits.RUN_STEPS:
            raise FlowError(f"The run has taken {limits.RUN_STEPS:,} steps, which is the limit.")

    def _targets(self, step: Step, label: str | None) -> list[str]:
        """Of the edges to follow, the first last."""
        edges = _labelled(step.node.edges, label)
        held = [edge for edge in edges if edge.condition and step.variables.holds(edge.condition)]
        plain = [edge for edge in edges if not edge.condition]
        taken = held + [edge for edge in plain if edge.is_default and not held]
        taken += (edge for edge in plain if not edge.is_default)
        nodes = step.flow.regions[step.activation.frames[-1].region].nodes
        for edge in edges if len(taken) < len(edges) else ():
            if edge not in taken:
                line = _line(step.activation, edge.target, nodes[edge.target].type, "skipped", clock.now())
                line.skipped_by = step.node.id, edge.id
                step.activation.log.add(line)
        return [edge.target for edge in reversed(taken)]

    def _frames_outwards(self) -> Iterator[tuple[Activation, Frame, Frame | None]]:
        for activation in reversed(self._state.stack):
            for depth in reversed(range(len(activation.frames))):
                yield activation, activation.frames[depth], activation.frames[depth - 1] if depth else None

    def _unwind(self, activation: Activation, frame: Frame, failure: Failure, *, is_caught: bool = False) -> Document:
        """Leaves all that is inside `frame`. Returns the error as the flow gets it."""
        while (top := self._state.stack[-1]) is not activation or top.frames[-1] is not frame:
            if len(top.frames) > 1:
                top.frames.pop()
            else:
                top.forget_values()
                self._end_child(None, failure)
                failure = _seen_from(_visit(self._state.stack[-1].frames[-1]), failure)
            top = self._state.stack[-1]
            if not (is_caught and top.frames[-1] is frame):
                _log_failure(self._step(top, top.frames[-1]), failure)
        return {"nodeId": failure.node_id, "message": failure.message, "code": failure.code}

    def _end_child(self, output: Document | None, failure: Failure | None) -> None:
        child, own = self._state.stack.pop(), self._state
        state = replace(own, stack=[child], output=output, failure=failure, waiting=None)
        status = Status.FAILED if failure else Status.COMPLETED
        organization_id = own.starter.organization_id
        self.children.append(
            Run(child.run_id, organization_id, child.flow_name, status, child.started_at, state, clock.now())
        )
        del self.children[: -limits.FINISHED_RUNS]


def _visit(frame: Frame) -> Visit:
    assert frame.visit, "a frame that encloses another, or in which a step fails, is at a node"
    return frame.visit


def _labelled(edges: Sequence[Edge], label: str | None) -> Sequence[Edge]:
    if label is None:
        return edges
    chosen = [edge for edge in edges if edge.label == label]
    if label in OUTCOMES and not chosen:  # a rejection must not follow the edge of an approval
        return [edge for edge in edges if edge.label not in OUTCOMES]
    return chosen or [edge for edge in edges if label == "default" and edge.is_default] or edges


def _line(activation: Activation, node_id: str, node_type: str, status: str, started_at: int) -> LoggedStep:
    line = LoggedStep(node_id, node_type, status, started_at, max(clock.now() - started_at, 0))
    if len(frames := activation.frames) > 1:
        line.parent_node_id, line.region_kind = _visit(frames[-2]).node_id, frames[-1].kind
        line.iteration = next((frame.iteration for frame in reversed(frames) if frame.iteration is not None), None)
    return line


def _log_failure(step: Step, failure: Failure) -> None:
    line = _line(step.activation, step.node.id, step.node.type, "failure", step.visit.started_at)
    line.failure = failure
    step.activation.log.add(line)


def _seen_from(caller: Visit, failure: Failure) -> Failure:
    message = f"Its subflow's node {quoted(failure.node_id)} failed: {failure.message}"[:_MESSAGE_LENGTH]
    return Failure(failure.code, message, caller.node_id, failure.may_quote_values)


def _delay(policy: Document, retry: int) -> int:
    """In milliseconds."""
    delay = policy.get("backoffMs", 1000) * min(policy.get("backoffMultiplier", 1), 1000) ** (retry - 1)
    delay = min(delay, policy.get("maxRetryDelayMs", 30_000), _LONGEST_DELAY)
    return int(delay * random.uniform(0.5, 1) if policy.get("jitter") else delay)
