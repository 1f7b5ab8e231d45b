"""An organization's webhooks, and the deliveries of webhooks and flows."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Literal, TypeAlias

import grpc

from tenon.automation.v1 import webhooks_pb2 as pb
from tenon.automation.v1.webhooks_pb2_grpc import DeliveryServiceStub, WebhookServiceStub
from tenon_client.answers import Answer, pages, read, read_all

Trigger: TypeAlias = Literal["create", "update", "delete"]
Status: TypeAlias = Literal["pending", "delivered", "dead", "cancelled"]


class Webhook(Answer, frozen=True):
    """A URL that an organization has subscribed to its records."""

    name: str
    object: str
    triggers: list[Trigger]
    origin: str
    method: str
    created_by: str
    created_at: datetime
    stopped_because: str | None
    secret: str | None
    """Only from `create`, and only if Tenon generated it."""


class Delivery(Answer, frozen=True):
    """One message to the outside, and how its last attempt went."""

    id: str
    organization_id: str
    kind: str
    source: str
    event: str
    status: Status
    attempts: int
    response_status: int | None
    error: str | None
    created_at: datetime
    next_attempt_at: datetime | None
    finished_at: datetime | None


class Webhooks:
    """The webhooks of the organization that the caller administers."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = WebhookServiceStub(channel)

    def create(
        self,
        name: str,
        object_name: str,
        url: str,
        *,
        triggers: Iterable[Trigger] = (),
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
        secret: str = "",
        timeout_ms: int = 0,
    ) -> Webhook:
        """Without `triggers` it gets all three. Without `secret`, the answer has a generated one, this once."""
        request = pb.CreateWebhookRequest(
            name=name,
            object=object_name,
            url=url,
            triggers=_numbers(triggers),
            method=method,
            headers=headers,
            secret=secret,
            timeout_ms=timeout_ms,
        )
        return read(Webhook, self._stub.CreateWebhook(request))

    def replace(
        self,
        name: str,
        url: str,
        *,
        triggers: Iterable[Trigger] = (),
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
        secret: str = "",
        timeout_ms: int = 0,
    ) -> Webhook:
        """It keeps its deliveries, and its triggers and secret unless they are given. It then reads as the caller."""
        request = pb.ReplaceWebhookRequest(
            name=name,
            url=url,
            triggers=_numbers(triggers),
            method=method,
            headers=headers,
            secret=secret,
            timeout_ms=timeout_ms,
        )
        return read(Webhook, self._stub.ReplaceWebhook(request))

    def all(self) -> list[Webhook]:
        return read_all(Webhook, self._stub.ListWebhooks(pb.ListWebhooksRequest()).webhooks)

    def delete(self, name: str) -> Webhook:
        return read(Webhook, self._stub.DeleteWebhook(pb.DeleteWebhookRequest(name=name)))


class Deliveries:
    """The deliveries of the organization that the caller administers or, for the operator, of all."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = DeliveryServiceStub(channel)

    def all(self, *, status: Status | None = None, source: str = "") -> Iterator[Delivery]:
        """The newest first. `source` is the name of a webhook or a flow."""
        wanted = pb.DeliveryStatus.Value(f"DELIVERY_STATUS_{(status or 'unspecified').upper()}")
        request = pb.ListDeliveriesRequest(status=wanted, source=source)
        for page in pages(self._stub.ListDeliveries, request):
            yield from read_all(Delivery, page.deliveries)

    def get(self, delivery_id: str) -> Delivery:
        return read(Delivery, self._stub.GetDelivery(pb.GetDeliveryRequest(id=delivery_id)))

    def redeliver(self, delivery_id: str) -> Delivery:
        return read(Delivery, self._stub.Redeliver(pb.RedeliverRequest(delivery_id=delivery_id)))


def _numbers(triggers: Iterable[Trigger]) -> "list[pb.WebhookTrigger.ValueType]":
    return [pb.WebhookTrigger.Value(f"WEBHOOK_TRIGGER_{trigger.upper()}") for trigger in triggers]
