"""`tenon webhooks` and `tenon deliveries`."""

from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tenon_cli.commands.base import Limit, Run, command

if TYPE_CHECKING:
    from tenon_client.webhooks import Delivery

webhooks = typer.Typer(name="webhooks", help="Tell a URL of your organization's changes.", no_args_is_help=True)
deliveries = typer.Typer(name="deliveries", help="Follow what webhooks and flows send.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The webhook's name.")]
DeliveryId = Annotated[str, typer.Argument(metavar="DELIVERY", help="The delivery's id.")]


class Trigger(StrEnum):
    """A kind of change to a record."""

    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"


Status = Literal["pending", "delivered", "dead", "cancelled"]
Url = Annotated[str, typer.Argument(metavar="URL")]
On = Annotated[list[Trigger] | None, typer.Option(help="Only this kind of change. Repeatable.")]
Headers = Annotated[list[str] | None, typer.Option(metavar="NAME:VALUE", help="Sent too. Repeatable.")]


@command(webhooks)
def create(
    run: Run,
    name: Name,
    object_name: Annotated[str, typer.Argument(metavar="OBJECT")],
    url: Url,
    on: On = None,
    header: Headers = None,
) -> None:
    """Subscribe a URL to an object's changes. Its signing secret is shown only now."""
    made = run.tenon.webhooks.create(
        name, object_name, url, triggers=[each.value for each in on or ()], headers=_headers(header)
    )
    run.terminal.answer(made, f"Created the webhook {made.name}. Its signing secret, shown only now: {made.secret}")


@command(webhooks)
def replace(run: Run, name: Name, url: Url, on: On = None, header: Headers = None) -> None:
    """Give a webhook another URL and headers, or start it again. It keeps its secret, and then reads as you."""
    made = run.tenon.webhooks.replace(name, url, triggers=[each.value for each in on or ()], headers=_headers(header))
    run.terminal.answer(made, f"The webhook {made.name} sends to {made.origin}.")


@command(webhooks, "list")
def list_webhooks(run: Run) -> None:
    """List the organization's webhooks."""
    found = run.tenon.webhooks.all()
    rows = (
        (each.name, each.object, ", ".join(each.triggers), each.origin, each.stopped_because or "active")
        for each in found
    )
    run.terminal.table(found, ("name", "object", "on", "to", "state"), rows, "There are none.")


@command(webhooks)
def delete(run: Run, name: Name) -> None:
    """Delete a webhook, and cancel its deliveries that have not arrived."""
    run.terminal.answer(run.tenon.webhooks.delete(name), f"Deleted the webhook {name}.")


@command(deliveries, "list")
def list_deliveries(
    run: Run,
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    source: Annotated[str, typer.Option(metavar="NAME", help="Only this webhook's or this flow's.")] = "",
    limit: Limit = 20,
) -> None:
    """List deliveries, the newest first. The operator sees every organization's."""
    found = list(islice(run.tenon.deliveries.all(status=status, source=source), limit or None))
    rows = ((each.id, each.source, each.event, each.status, each.attempts, each.created_at) for each in found)
    run.terminal.table(found, ("id", "source", "event", "status", "attempts", "created"), rows, "There are none.")


@command(deliveries)
def show(run: Run, delivery_id: DeliveryId) -> None:
    """Show a delivery, and why its last attempt failed."""
    _show(run, run.tenon.deliveries.get(delivery_id))


@command(deliveries)
def redeliver(run: Run, delivery_id: DeliveryId) -> None:
    """Send a delivery again, under the same id."""
    _show(run, run.tenon.deliveries.redeliver(delivery_id))


def _show(run: Run, delivery: "Delivery") -> None:
    state = f"{delivery.status}, attempts: {delivery.attempts}. {delivery.error or ''}".strip()
    run.terminal.answer(delivery, f"Delivery {delivery.id} ({delivery.source}, {delivery.event}): {state}")


def _headers(given: list[str] | None) -> dict[str, str]:
    pairs = [each.partition(":") for each in given or ()]
    if not all(colon for _, colon, _ in pairs):
        raise typer.BadParameter("Give each header as NAME:VALUE.")
    return {key.strip(): value.strip() for key, _, value in pairs}
