"""`tenon shares` and `tenon explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenon_cli.commands.base import Run, command
from tenon_cli.commands.lookups import Org, organization_id, user_id, user_names

if TYPE_CHECKING:
    from tenon_client.sharing import Explanation, Layer

app = typer.Typer(rich_help_panel="People and access")
shares = typer.Typer(name="shares", help="Open one record to others.", no_args_is_help=True)

Object = Annotated[str, typer.Argument(metavar="OBJECT")]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="The record's id.")]
Kind = Literal["user", "team", "business_unit", "unit_and_subordinates", "position"]
Operation = Literal["read", "create", "update", "delete", "transfer", "export", "share"]


@command(shares, "list")
def list_shares(run: Run, object_name: Object, record_id: RecordId) -> None:
    """List a record's shares."""
    found = run.tenon.sharing.shares(object_name, record_id)
    names = _recipient_names(run) if found and not run.terminal.as_json else {}
    rows = (
        (
            each.id,
            each.recipient_type,
            names.get(each.recipient_id, each.recipient_id),
            each.access_level if each.live else "ended",
            each.reason or "",
        )
        for each in found
    )
    run.terminal.table(found, ("id", "type", "recipient", "gives", "reason"), rows, "There are none.")


@command(shares)
def create(
    run: Run,
    object_name: Object,
    record_id: RecordId,
    recipient: Annotated[str, typer.Argument(metavar="RECIPIENT", help="An address, a name or a unit's code.")],
    kind: Annotated[Kind, typer.Option("--type", help="What the recipient is.")] = "user",
    edit: Annotated[bool, typer.Option("--edit", help="Let them update it too.")] = False,
    reason: Annotated[str, typer.Option(help="Kept with the share.")] = "",
) -> None:
    """Share a record with a member, a team, a business unit or a position."""
    made = run.tenon.sharing.share(
        object_name, record_id, recipient, kind=kind, level="edit" if edit else "read", reason=reason
    )
    run.terminal.answer(made, f"Shared it with {recipient}, to {made.access_level}: {made.id}")


@command(shares)
def revoke(
    run: Run, object_name: Object, record_id: RecordId, share_id: Annotated[str, typer.Argument(metavar="SHARE")]
) -> None:
    """End a share."""
    run.tenon.sharing.revoke(object_name, record_id, share_id)
    run.terminal.answer({"id": share_id}, f"Revoked {share_id}.")


@command(app)
def explain(
    run: Run,
    user: Annotated[str, typer.Argument(metavar="USER", help="An address, an id or a service account's name.")],
    object_name: Object,
    record_id: Annotated[str, typer.Argument(metavar="ID", help="One record.", show_default=False)] = "",
    operation: Annotated[Operation | None, typer.Option(help="By default read, create, update and delete.")] = None,
    org: Org = "",
) -> None:
    """Say why a user may or may not do a thing."""
    usual: list[Operation] = ["read", "update", "delete"] if record_id else ["read", "create", "update", "delete"]
    within = organization_id(run, org) if org else ""
    user = user if "@" in user else user_id(run, user, within)
    found = [
        run.tenon.sharing.explain(object_name, each, record_id=record_id, user=user, organization_id=within)
        for each in ([operation] if operation else usual)
    ]
    rows = (row for each in found for row in _rows(each))
    run.terminal.table(found, ("operation", "layer", "verdict", "why"), rows, "")


def _recipient_names(run: Run) -> dict[str, str]:
    teams = {each.id: each.name for each in run.tenon.teams.all()}
    return user_names(run) | teams | {each.id: each.code for each in run.tenon.hierarchy.units()}


def _rows(explanation: "Explanation") -> Iterator[tuple[str, str, str, str]]:
    record = explanation.record
    allowed = record.visible if record and explanation.allowed else explanation.allowed
    unseen = "There is no such record, or you may not see it." if record and not record.decided_by else ""
    yield explanation.operation, "", {True: "ALLOWED", False: "DENIED", None: "UNKNOWN"}[allowed], unseen
    for layer in explanation.layers:
        if layer.verdict != "neutral":
            yield "", layer.layer, layer.record.outcome if layer.record else layer.verdict, _why(layer, explanation)


def _why(layer: "Layer", explanation: "Explanation") -> str:
    """A write needs one rule that lets the user read the record, and one that lets them change it."""
    rules, said = layer.record.rules if layer.record else [], [layer.detail]
    for reading in dict.fromkeys(rule.for_reading for rule in rules):
        admitting = dict.fromkeys(rule.name for rule in rules if (rule.for_reading, rule.effect) == (reading, "admits"))
        said.append(f"To {'read' if reading else explanation.operation} this one: {', '.join(admitting) or 'none'}.")
    return " ".join(said)
