"""Runs as messages."""

from tenon.automation.v1 import runs_pb2 as pb
from tenon_automation.flows.engine import may_be_retried
from tenon_automation.flows.state import Failure, Log, LoggedStep, Run, Status
from tenon_model import clock
from tenon_model.errors import quoted
from tenon_rpc.messages import to_json, to_timestamp

STATUSES = {status: pb.RunStatus.Value(f"RUN_STATUS_{status.name}") for status in Status}
_STEP_STATUSES = {
    name: pb.StepStatus.Value(f"STEP_STATUS_{name.upper()}") for name in ("success", "failure", "skipped")
}


def run_message(run: Run, *, with_values: bool, with_course: bool, with_variables: bool) -> pb.Run:
    """The course that a run took, and its counts, tell of the records that it read."""
    state, own = run.state, run.state.stack[0]
    trigger, waiting = own.trigger, state.waiting
    message = pb.Run(
        id=run.id,
        flow_name=run.flow_name,
        flow_version=own.version_number,
        status=STATUSES[run.status],
        started_at=to_timestamp(run.created_at),
        completed_at=to_timestamp(run.finished_at) if run.finished_at else None,
        duration_ms=duration_of(run),
        trigger=pb.RunTrigger(
            type=trigger.type,
            user_id=state.starter.user_id,
            object=trigger.object,
            record_id=trigger.record_id if with_course else "",
            parent_run_id=trigger.parent_run_id,
        ),
        error=error_text(state.failure, with_values=with_values) if state.failure else "",
        values_withheld=not with_values,
        waiting_at=waiting.node_id if waiting else "",
        waiting_until=to_timestamp(waiting.until) if waiting and waiting.until else None,
        retryable=may_be_retried(run),
    )
    if with_course:
        message.steps.extend(_step(step, with_values) for step in own.log.steps)
        message.omitted_steps = own.log.omitted
        message.summary.CopyFrom(summary_of(own.log))
    if with_values and state.output is not None:
        message.output.CopyFrom(to_json(state.output))
    if with_values and with_variables and own.frames and run.status is not Status.RUNNING:
        message.variables.CopyFrom(to_json(own.variables))
    return message


def duration_of(run: Run) -> int:
    return max((run.finished_at or clock.now()) - run.created_at, 0)


def error_text(failure: Failure, *, with_values: bool) -> str:
    cause = _cause(failure, with_values)
    return f"Node {quoted(failure.node_id)} failed: {cause}" if failure.node_id else cause


def summary_of(log: Log) -> pb.RunSummary:
    summary, gates = pb.RunSummary(), []
    for node_id, counts in log.nodes.items():
        skipped = sum(count for _, count in counts.skipped.values())
        status = _STEP_STATUSES["failure" if counts.failures else "success" if counts.runs else "skipped"]
        summary.nodes.add(
            node_id=node_id,
            node_type=counts.type,
            status=status,
            runs=counts.runs,
            failures=counts.failures,
            skipped=skipped,
        )
        summary.selected += counts.selected
        summary.acted += counts.acted
        summary.skipped += skipped
        summary.failed += counts.failures
        for edge, (source, count) in counts.skipped.items():
            gates.append(pb.GateSummary(node_id=source, target_node_id=node_id, edge_id=edge, skipped=count))
    summary.gates.extend(sorted(gates, key=lambda gate: -gate.skipped))
    return summary


def _cause(failure: Failure, with_values: bool) -> str:
    if with_values or not failure.may_quote_values:
        return failure.message
    return f"{failure.code}. Its cause may quote records that you cannot read, so ask an administrator."


def _step(step: LoggedStep, with_values: bool) -> pb.RunStep:
    is_counted = with_values and (step.selected, step.acted) != (None, None)
    return pb.RunStep(
        node_id=step.node_id,
        node_type=step.node_type,
        status=_STEP_STATUSES[step.status],
        started_at=to_timestamp(step.started_at),
        completed_at=to_timestamp(step.started_at + step.duration),
        duration_ms=step.duration,
        error=pb.StepError(code=step.failure.code, message=_cause(step.failure, with_values)) if step.failure else None,
        metrics=pb.StepMetrics(selected=step.selected, acted=step.acted) if is_counted else None,
        warnings=step.warnings,
        parent_node_id=step.parent_node_id,
        region_kind=step.region_kind,
        iteration=step.iteration,
        skipped_by=pb.SkippedBy(node_id=step.skipped_by[0], edge_id=step.skipped_by[1]) if step.skipped_by else None,
    )
