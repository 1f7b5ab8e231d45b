"""`tenon approvals` and `tenon inbox`."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tenon_cli.commands.base import Limit, Run, command

if TYPE_CHECKING:
    from tenon_client.approvals import Approval, Outcome

approvals = typer.Typer(name="approvals", help="Follow and decide approval requests.", no_args_is_help=True)
inbox = typer.Typer(name="inbox", help="Read your notifications.", no_args_is_help=True)

RequestId = Annotated[str, typer.Argument(metavar="REQUEST", help="The request's id.")]
Comment = Annotated[str, typer.Option("--comment", metavar="TEXT", help="Kept in the request's history.")]
Text = Annotated[str, typer.Argument(metavar="TEXT")]
Outputs = Annotated[str, typer.Option(metavar="JSON", help="Values for the step's decision outputs.")]
Status = Literal["pending", "approved", "rejected", "recalled", "returned", "cancelled"]


@command(approvals, "list")
def list_approvals(
    run: Run,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    approver: Annotated[str, typer.Option(metavar="EMAIL", help="Only those that wait for this member.")] = "",
    limit: Limit = 20,
) -> None:
    """List the requests that you take part in, the newest first. An admin sees all."""
    listed = run.tenon.approvals.all(status=status, approver=approver)
    found = list(islice(listed, limit or None))
    rows = ((each.id, each.process_label, _record(each), each.status, _waits_for(each)) for each in found)
    run.terminal.table(found, ("id", "flow", "record", "status", "waits for"), rows, "There are none.")


@command(approvals)
def show(run: Run, request_id: RequestId) -> None:
    """Show a request, and its record as it was submitted."""
    request = run.tenon.approvals.get(request_id)
    run.terminal.answer(request, _summary(request))
    for name, value in (request.payload or {}).items():
        if value is not None:
            run.terminal.say(f"  {name}: {value}")


@command(approvals)
def history(run: Run, request_id: RequestId) -> None:
    """List all that was done to a request."""
    found = run.tenon.approvals.actions(request_id)
    rows = ((each.created_at, each.action, each.actor_name or each.actor_id, each.comment) for each in found)
    run.terminal.table(found, ("at", "action", "by", "comment"), rows, "There are none.")


@command(approvals)
def approve(run: Run, request_id: RequestId, comment: Comment = "", outputs: Outputs = "{}") -> None:
    """Approve a request."""
    _tell(run, run.tenon.approvals.approve(request_id, comment, outputs=_parsed(outputs)))


@command(approvals)
def reject(run: Run, request_id: RequestId, comment: Comment = "", outputs: Outputs = "{}") -> None:
    """Reject a request."""
    _tell(run, run.tenon.approvals.reject(request_id, comment, outputs=_parsed(outputs)))


@command(approvals)
def recall(run: Run, request_id: RequestId, comment: Comment = "") -> None:
    """Take back a request that you submitted."""
    _tell(run, run.tenon.approvals.recall(request_id, comment))


@command(approvals)
def revise(run: Run, request_id: RequestId, comment: Comment = "") -> None:
    """Return a request to its submitter, for revision."""
    _tell(run, run.tenon.approvals.revise(request_id, comment))


@command(approvals)
def resubmit(run: Run, request_id: RequestId, comment: Comment = "") -> None:
    """Submit a returned request again."""
    _tell(run, run.tenon.approvals.resubmit(request_id, comment))


@command(approvals)
def reassign(
    run: Run,
    request_id: RequestId,
    to: Annotated[str, typer.Argument(metavar="EMAIL", help="The new approver.")],
    replaced: Annotated[str, typer.Option("--from", metavar="APPROVER", help="For admins: whose place.")] = "",
    comment: Comment = "",
) -> None:
    """Hand your place as an approver to another member."""
    _tell(run, run.tenon.approvals.reassign(request_id, to, comment, replaced=replaced))


@command(approvals)
def remind(run: Run, request_id: RequestId, comment: Comment = "") -> None:
    """Remind the approvers of a request that you submitted."""
    _tell(run, run.tenon.approvals.remind(request_id, comment))


@command(approvals, "request-info")
def request_info(run: Run, request_id: RequestId, text: Text) -> None:
    """Ask the submitter a question."""
    _tell(run, run.tenon.approvals.request_info(request_id, text))


@command(approvals, "comment")
def add_comment(run: Run, request_id: RequestId, text: Text) -> None:
    """Comment on a pending request."""
    _tell(run, run.tenon.approvals.comment(request_id, text))


@command(inbox, "list")
def list_notifications(
    run: Run, unread: Annotated[bool, typer.Option("--unread", help="Only the unread.")] = False, limit: Limit = 20
) -> None:
    """List your notifications, the newest first."""
    found = list(islice(run.tenon.inbox.all(read=False if unread else None), limit or None))
    rows = ((each.id, each.created_at, "" if each.read else "new", each.title, each.body) for each in found)
    run.terminal.table(found, ("id", "at", "state", "title", "message"), rows, "There are none.")


@command(inbox)
def read(
    run: Run,
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole inbox.")] = False,
) -> None:
    """Mark notifications as read."""
    if bool(ids) == everything:
        raise typer.BadParameter("Give either ids or --all.")
    count = run.tenon.inbox.mark_read(ids) if ids else run.tenon.inbox.mark_all_read()
    run.terminal.answer({"readCount": count}, f"Marked {count} as read.")


def _parsed(outputs: str) -> dict[str, Any]:
    from tenon_model import jsontext

    return jsontext.parse_document(outputs, "--outputs")


def _record(request: "Approval") -> str:
    return f"{request.object_name} {request.record_title or request.record_id}"


def _waits_for(request: "Approval") -> str:
    return ", ".join(request.pending_approver_names.get(each, each) for each in request.pending_approvers)


def _summary(request: "Approval") -> str:
    waits = f", and waits for {_waits_for(request)}" if request.pending_approvers else ""
    return f"The request for {_record(request)} ({request.process_label}) is {request.status}{waits}."


def _tell(run: Run, outcome: "Outcome") -> None:
    run.terminal.answer(outcome, f"{_summary(outcome.request)} {outcome.resume_error}".strip())
