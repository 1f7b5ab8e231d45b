"""The webhooks that an artifact declares under its `webhooks` key."""

from collections.abc import Iterator
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from tenon_model import limits, shapes
from tenon_model.errors import Issue, quoted
from tenon_model.jsontext import Document
from tenon_model.shapes import Shape

KEY: Final = "webhooks"
TRIGGERS: Final = ("create", "update", "delete")


class WebhookShape(Shape):
    """A URL that is told of changes to records."""

    name: Annotated[str, Field(pattern="^[a-z][a-z0-9_]*$", max_length=limits.KEY_LENGTH)]
    object: str = "*"
    triggers: list[Literal["create", "update", "delete", "bulk_update", "bulk_delete"]] = Field(default_factory=list)
    url: Annotated[str, Field(repr=False)]
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    secret: str = Field("", repr=False)
    timeout_ms: Annotated[int, Field(ge=1_000, le=limits.LONGEST_OUTBOUND_SECONDS * 1000)] = (
        limits.OUTBOUND_SECONDS * 1000
    )
    is_active: bool = True


def active_webhooks(extras: Document) -> dict[str, WebhookShape]:
    """By name. One that is not valid is left out, and `idle_webhooks` says why."""
    return {webhook.name: webhook for _, webhook, _ in _read(extras) if webhook and webhook.is_active}


def idle_webhooks(extras: Document) -> Iterator[str]:
    """Why a webhook, or a part of one, sends nothing."""
    for position, webhook, issues in _read(extras):
        if webhook is None:
            yield f"A webhook is not valid, and sends nothing: {issues[0].under(f'{KEY}[{position}]')}."
        elif not webhook.triggers:
            yield f"The webhook {quoted(webhook.name)} has no triggers."
        elif not set(webhook.triggers) <= set(TRIGGERS):
            yield (
                f"The bulk triggers of the webhook {quoted(webhook.name)} never fire: "
                "each changed record is an `update` or a `delete` of its own."
            )


def _read(extras: Document) -> Iterator[tuple[int, WebhookShape | None, list[Issue]]]:
    declared: Any = extras.get(KEY) or []
    names = set()
    for position, document in enumerate(declared if isinstance(declared, list) else [None]):
        if position == limits.WEBHOOKS:
            yield position, None, [Issue("", f"it and those after it are past the limit of {limits.WEBHOOKS}")]
            return
        webhook, findings = shapes.read(WebhookShape, document)
        if webhook and webhook.name in names:
            yield position, None, [Issue("name", "is that of an earlier one")]
        else:
            names.add(webhook and webhook.name)
            yield position, webhook, findings.errors
