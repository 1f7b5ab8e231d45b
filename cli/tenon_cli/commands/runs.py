"""`tenon runs`: start flows, and follow, resume, retry or cancel their runs."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenon_cli.commands.base import Limit, Run, command

if TYPE_CHECKING:
    from tenon_client.runs import RunResult
    from tenon_model.jsontext import Document

runs = typer.Typer(name="runs", help="Start flows, and follow their runs.", no_args_is_help=True)

RunId = Annotated[str, typer.Argument(metavar="RUN", help="The run's id.")]
Inputs = Annotated[str, typer.Option("--inputs", metavar="JSON", help="An object of values, by name.")]
Status = Literal["running", "paused", "completed", "failed", "cancelled"]


@command(runs)
def start(run: Run, flow: Annotated[str, typer.Argument(metavar="FLOW")], inputs: Inputs = "{}") -> None:
    """Start a flow, and wait until it ends or pauses."""
    _report(run, run.tenon.runs.start(flow, _parsed(inputs)))


@command(runs)
def tick(run: Run, flow: Annotated[str, typer.Argument(metavar="FLOW", help="A flow's name, or job:NAME.")]) -> None:
    """Run a scheduled flow, a sweep or a job now, for your organization."""
    from tenon_client.runs import SweepResult
    from tenon_model.errors import counted

    if isinstance(result := run.tenon.runs.tick(flow), SweepResult):
        more = " It goes on in the background." if result.has_more else ""
        run.terminal.answer(result, f"The sweep has started {counted(result.started, 'run')}.{more}")
    else:
        _report(run, result)


@command(runs)
def hook(run: Run, flow: Annotated[str, typer.Argument(metavar="FLOW")]) -> None:
    """Show the path and the secret with which another system starts a flow for your organization."""
    found = run.tenon.runs.inbound_hook(flow)
    run.terminal.answer(found, f"POST {found.path}" + (f", signed with {found.secret}" if found.secret else ""))


@command(runs, "list")
def list_runs(
    run: Run,
    flow: Annotated[str, typer.Argument(metavar="[FLOW]", show_default=False)] = "",
    status: Annotated[Status | None, typer.Option(help="Only these.")] = None,
    limit: Limit = 20,
) -> None:
    """List your runs, the newest first. An admin sees all of the organization's."""
    found = list(islice(run.tenon.runs.all(flow, status), limit or None))
    rows = ((each.id, each.flow_name, each.status, each.trigger.type, each.started_at) for each in found)
    run.terminal.table(found, ("id", "flow", "status", "trigger", "started"), rows, "There are none.")


@command(runs)
def show(run: Run, run_id: RunId) -> None:
    """Show a run and its steps."""
    found = run.tenon.runs.get(run_id)
    place = f" at {found.waiting_at}" if found.waiting_at else ""
    subject = f" for {found.trigger.object} {found.trigger.record_id}" if found.trigger.record_id else ""
    run.terminal.note(f"Run {found.id} of {found.flow_name}{subject}: {found.status}{place}. {found.error}".rstrip())
    rows = (
        (
            step.node_id,
            step.node_type,
            step.status,
            f"{step.duration_ms} ms",
            step.error.message if step.error else " ".join(step.warnings),
        )
        for step in found.steps
    )
    run.terminal.table(found, ("node", "type", "status", "took", "remarks"), rows, "It shows no steps.")


@command(runs)
def resume(run: Run, run_id: RunId, inputs: Inputs = "{}") -> None:
    """Go on from a screen or a wait."""
    _report(run, run.tenon.runs.resume(run_id, _parsed(inputs)))


@command(runs)
def retry(run: Run, run_id: RunId) -> None:
    """Go on with a failed run, from the step that failed."""
    _report(run, run.tenon.runs.retry(run_id))


@command(runs)
def cancel(run: Run, run_id: RunId) -> None:
    """End a run. What it has written stays."""
    cancelled = run.tenon.runs.cancel(run_id)
    text = f"Run {run_id} is cancelled." if cancelled else f"Run {run_id} had already ended."
    run.terminal.answer({"runId": run_id, "cancelled": cancelled}, text)


def _parsed(inputs: str) -> "Document":
    from tenon_model import jsontext

    return jsontext.parse_document(inputs, "--inputs")


def _report(run: Run, result: "RunResult") -> None:
    from tenon_model import jsontext

    lines = [f"Run {result.run_id}: {result.status}." if result.run_id else "The flow's start condition is false."]
    if result.screen:
        names = [field["name"] for field in result.screen["fields"]] or [result.screen.get("idVariable", "nothing")]
        lines.append(f"Its screen, {result.screen['title']}, asks for: {', '.join(names)}")
    if result.output and result.run_id:
        lines.append(jsontext.dump(result.output))
    run.terminal.answer(result, " ".join(lines))
