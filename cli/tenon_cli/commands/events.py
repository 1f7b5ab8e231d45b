"""The changes to records: one record's history, and the event log."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from tenon_cli.commands.base import Limit, Run, command
from tenon_cli.terminal import OutageNotice, shown
from tenon_model.errors import Reason, TenonError, quoted

if TYPE_CHECKING:
    from tenon_client.events import Event, FieldChange

app = typer.Typer(rich_help_panel="History")

_CURSOR_REFUSALS = (Reason.INVALID_REQUEST, Reason.CURSOR_EXPIRED, Reason.CURSOR_CONFLICT)


@command(app)
def history(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    record_id: Annotated[str, typer.Argument(metavar="ID")],
    limit: Limit = 20,
) -> None:
    """List the changes to one record, newest first."""
    entries = list(islice(run.tenon.events.history(object_name, record_id), limit or None))
    rows = ((each.at, each.action, each.actor_id, each.cause, _changes(each)) for each in entries)
    run.terminal.table(entries, ("when", "action", "by", "cause", "changes"), rows, "No change to it is on record.")


@command(app)
def events(
    run: Run,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT", show_default=False)] = "",
    after: Annotated[str, typer.Option(metavar="CURSOR", help="Begin after this cursor.", show_default=False)] = "",
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Wait for events: new ones, or those --after.")] = False,
    limit: Limit = 0,
) -> None:
    """Print the changes to records, oldest first. A watch resumes after an outage."""
    log, outage = run.tenon.events, OutageNotice(run.terminal)
    found = log.watch(object_name, after=after, on_outage=outage) if watch else log.since(after, object_name)
    if watch:
        run.terminal.note((f"Watching {run.login.server}. Ctrl-C stops.", "dim"))
    after = found.cursor
    try:
        for event in islice(found, limit or None):
            outage.reset()
            what = f"{event.action} {event.object}/{event.record_id}"
            run.terminal.answer(event, f"{shown(event.at)}  ", (what, "bold"), f"  {_changes(event)}", compact=True)
            after = event.cursor  # only once it is printed, since Ctrl-C may come at any time
        after = found.cursor
    except TenonError as error:
        if error.reason in _CURSOR_REFUSALS:
            after = ""
        raise
    finally:
        if after:
            run.terminal.note((f"To go on from here: --after {after}", "dim"), also_with_json=True)


def _changes(event: "Event") -> str:
    return ", ".join(f"{name}: {_change(event.action, change)}" for name, change in event.changes.items())


def _change(action: str, change: "FieldChange") -> str:
    if change.too_large:
        return "(too large)"
    before, after = quoted(change.before), quoted(change.after)
    return {"create": after, "delete": before}.get(action, f"{before} -> {after}")
