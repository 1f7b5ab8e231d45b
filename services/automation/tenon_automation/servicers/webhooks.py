"""WebhookService."""

import uuid
from typing import TypeAlias

import msgspec

from tenon.automation.v1 import webhooks_pb2 as pb
from tenon_automation.deliveries import signing, subscriptions
from tenon_automation.deliveries.endpoints import Endpoint
from tenon_automation.deliveries.subscriptions import Subscription
from tenon_automation.deliveries.webhooks import Webhooks
from tenon_automation.servicers.deliveries import administered_organization
from tenon_automation.store import Store
from tenon_model import clock, limits, shapes
from tenon_model.errors import Reason, TenonError, refusal
from tenon_model.packages.webhooks import TRIGGERS, WebhookShape
from tenon_outbound.errors import OutboundError
from tenon_outbound.http import GuardedClient
from tenon_outbound.requests import Target
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp

_Request: TypeAlias = pb.CreateWebhookRequest | pb.ReplaceWebhookRequest
_TRIGGERS = {pb.WebhookTrigger.Value(f"WEBHOOK_TRIGGER_{name.upper()}"): name for name in TRIGGERS}


class WebhookServicer:
    """The handlers of WebhookService."""

    def __init__(self, store: Store, webhooks: Webhooks, client: GuardedClient) -> None:
        self._store, self._webhooks, self._client = store, webhooks, client

    def create_webhook(self, request: pb.CreateWebhookRequest, call: Call) -> pb.Webhook:
        organization_id, secret = administered_organization(call), request.secret or signing.new_secret()
        blank = Subscription(
            id=str(uuid.uuid4()),
            organization_id=organization_id,
            name=request.name,
            object=request.object,
            triggers=",".join(TRIGGERS),
            endpoint="",
            user_id="",
            api_key_id="",
            created_at=clock.now(),
        )
        subscription = self._checked(blank, request, secret, call)
        with self._store.write(organization_id) as tx:
            subscriptions.add(tx, subscription)
        answer = self._message(subscription)
        if not request.secret:
            answer.secret = secret
        return answer

    def replace_webhook(self, request: pb.ReplaceWebhookRequest, call: Call) -> pb.Webhook:
        with self._store.read(organization_id := administered_organization(call)) as tx:
            old = subscriptions.named(tx, organization_id, request.name)
        if old.stopped_because:
            old = old._replace(stopped_because="", created_at=clock.now())
        subscription = self._checked(old, request, request.secret or self._webhooks.endpoint_of(old).secret, call)
        with self._store.write(organization_id) as tx:
            subscriptions.replace(tx, subscription)
        return self._message(subscription)

    def list_webhooks(self, request: pb.ListWebhooksRequest, call: Call) -> pb.ListWebhooksResponse:
        with self._store.read(organization_id := administered_organization(call)) as tx:
            return pb.ListWebhooksResponse(webhooks=map(self._message, subscriptions.of(tx, organization_id)))

    def delete_webhook(self, request: pb.DeleteWebhookRequest, call: Call) -> pb.Webhook:
        with self._store.write(organization_id := administered_organization(call)) as tx:
            removed = subscriptions.remove(tx, organization_id, request.name)
        return self._message(removed)

    def _checked(self, base: Subscription, request: _Request, secret: str, call: Call) -> Subscription:
        """`base` with the request's receiver, reading as the caller."""
        webhook = _read(base, request)
        endpoint = Endpoint(webhook.url, webhook.method, webhook.headers, secret, webhook.timeout_ms)
        try:
            endpoint.request("", "", 1, b"")
            if not self._client.policy.is_off:
                self._client.check(endpoint.url)
        except OutboundError as error:
            raise TenonError(Reason.INVALID_REQUEST, error.message) from None
        subscription = base._replace(
            triggers=",".join(name for name in TRIGGERS if name in webhook.triggers),
            endpoint=self._store.cipher.seal(msgspec.json.encode(endpoint).decode()),
            user_id=call.caller.user_id,
            api_key_id=call.caller.api_key_id,
        )
        self._webhooks.check_rights(subscription)
        return subscription

    def _message(self, subscription: Subscription) -> pb.Webhook:
        endpoint = self._webhooks.endpoint_of(subscription)
        return pb.Webhook(
            name=subscription.name,
            object=subscription.object,
            triggers=[number for number, name in _TRIGGERS.items() if name in subscription.triggers.split(",")],
            origin=Target.parse(endpoint.url).origin,
            method=endpoint.method,
            created_by=subscription.user_id,
            created_at=to_timestamp(subscription.created_at),
            stopped_because=subscription.stopped_because or None,
        )


def _read(base: Subscription, request: _Request) -> WebhookShape:
    webhook, findings = shapes.read(
        WebhookShape,
        {
            "name": request.name,
            "triggers": [_TRIGGERS.get(number) for number in request.triggers] or base.triggers.split(","),
            "url": request.url,
            "method": request.method.upper() or "POST",
            "headers": dict(request.headers),
            "timeoutMs": request.timeout_ms or limits.OUTBOUND_SECONDS * 1000,
        },
    )
    if webhook is None:
        raise refusal(Reason.INVALID_REQUEST, "The webhook is not valid", findings.errors)
    return webhook
