"""From records' events to webhooks' deliveries.

A delivery names its event and holds no value. Each attempt reads the event again, so it follows the reader's rights
as they stand, and a purge has nothing to find here.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

import grpc
import msgspec
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import RUNG_TENANT_ADMIN, ResolveRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.records.v1.queries_pb2 import GetRecordRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.triggers_pb2 import ShowTriggersRequest
from tenon.records.v1.triggers_pb2_grpc import TriggerServiceStub
from tenon_automation.definitions import Definitions, DefinitionSource
from tenon_automation.deliveries import outbox, subscriptions
from tenon_automation.deliveries.credentials import Credentials
from tenon_automation.deliveries.dispatcher import Send
from tenon_automation.deliveries.endpoints import Endpoint, sending
from tenon_automation.deliveries.outbox import Delivery, Ending, Kind, Status
from tenon_automation.deliveries.subscriptions import Subscription
from tenon_automation.store import Store
from tenon_automation.triggers.events import RecordEvent
from tenon_model import clock, jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import AUDIT, ID
from tenon_outbound.http import GuardedClient
from tenon_rpc.acting import ActingSigner

_Metadata = tuple[tuple[str, str], ...]
_NO_EVENT = "Its event has expired, or its object is gone."


class Webhooks:
    """The event follower's consumer for webhooks, and the carrier of their deliveries."""

    def __init__(
        self,
        store: Store,
        definitions: DefinitionSource,
        credentials: Credentials,
        client: GuardedClient,
        channel: grpc.Channel,
        signer: ActingSigner,
    ) -> None:
        self._store, self._definitions, self._credentials = store, definitions, credentials
        self._client, self._signer = client, signer
        self._identity, self._records = ResolverServiceStub(channel), QueryServiceStub(channel)
        self._events = TriggerServiceStub(channel)

    def endpoint_of(self, subscription: Subscription) -> Endpoint:
        return msgspec.json.decode(self._store.cipher.unseal(subscription.endpoint), type=Endpoint)

    def watched(self, definitions: Definitions) -> Collection[str]:
        declared = {each.object for each in self._credentials.declared_webhooks(definitions).values() if each.triggers}
        with self._store.read(None) as tx:
            subscribed = subscriptions.watched_objects(tx)
        present = {name: definitions.present_name(name) for name in subscribed}
        if renamed := {old: new for old, new in present.items() if old != new}:
            with self._store.write(None) as tx:  # so that they stay with the object if its old name is used again
                for old, new in renamed.items():
                    subscriptions.follow_rename(tx, old, new)
        named = definitions.derived(_object_names) if "*" in declared else map(definitions.present_name, declared)
        return {*present.values(), *named}

    def prepare(
        self, definitions: Definitions, organization_id: str, events: Sequence[RecordEvent]
    ) -> Callable[[Connection], None]:
        declared = self._credentials.declared_webhooks(definitions).values()
        objects = {one.object: definitions.present_name(one.object) for one in declared if one.object != "*"}

        def wanting(event: RecordEvent, subscribed: list[Subscription]) -> Iterator[tuple[Kind, str, str]]:
            for one in declared:
                is_watched = objects.get(one.object, event.object) == event.object
                if is_watched and event.action in one.triggers and event.revision >= one.since:
                    yield Kind.DECLARED_WEBHOOK, one.name, one.package_id
            for own in subscribed:
                if (
                    own.object == event.object
                    and event.action in own.triggers.split(",")
                    and event.at >= own.created_at
                ):
                    yield Kind.WEBHOOK, own.name, own.id

        def enqueue(tx: Connection) -> None:
            subscribed = [each for each in subscriptions.of(tx, organization_id) if not each.stopped_because]
            for event in events:
                for kind, name, source_id in wanting(event, subscribed):
                    outbox.enqueue(
                        tx,
                        organization_id,
                        kind,
                        source=name,
                        source_id=source_id,
                        event=_type(event),
                        record_id=event.record_id,
                        position=event.position,
                        payload=self._store.cipher.seal(event.id),
                    )

        return enqueue

    def carry_declared(self, delivery: Delivery) -> Send | Ending:
        declared = self._credentials.declared_webhooks(self._definitions.current())
        if (webhook := declared.get((delivery.source_id, delivery.source))) is None:
            return Ending(Status.CANCELLED, error="Its webhook was switched off or removed.")
        if (event := self._read(delivery, self._signer.metadata(delivery.organization_id, system=True))) is None:
            return Ending(Status.DEAD, error=_NO_EVENT)
        return sending(self._client, webhook.endpoint, delivery, _body(event, with_user=True))

    def carry_subscribed(self, delivery: Delivery) -> Send | Ending | None:
        with self._store.read(delivery.organization_id) as tx:
            subscription = subscriptions.find(tx, delivery.organization_id, delivery.source_id)
        if subscription is None or subscription.stopped_because:
            return Ending(Status.CANCELLED, error="Its webhook has stopped, or was deleted.")
        try:
            self.check_rights(subscription)
        except TenonError as error:
            if error.reason is not Reason.PERMISSION_DENIED:
                raise
            why = "The admin who subscribed it is no admin, may not read its object, or their API key has ended."
            with self._store.write(delivery.organization_id) as tx:
                subscriptions.stop(tx, subscription, why)
            return Ending(Status.PENDING, error=why)  # for one that was replaced just now
        if (event := self._read(delivery, self._as_subscriber(subscription))) is None:
            return Ending(Status.DEAD, error=_NO_EVENT)
        if (shown := event.record or event.previous or {}).keys() <= {ID}:
            return None
        with_user = ("created_by" if event.action == "create" else "updated_by") in shown
        return sending(self._client, self.endpoint_of(subscription), delivery, _body(event, with_user=with_user))

    def check_rights(self, subscription: Subscription) -> None:
        """PERMISSION_DENIED unless its user is an admin, and may read its object."""
        metadata = self._as_subscriber(subscription)
        try:
            caller = self._identity.Resolve(ResolveRequest(credential=metadata[0][1].removeprefix("Bearer ")))
            if caller.user_id and caller.rung != RUNG_TENANT_ADMIN:
                message = "A webhook reads as an admin of its organization. Subscribe it as one."
                raise TenonError(Reason.PERMISSION_DENIED, message)
            name = self._definitions.current().present_name(subscription.object)
            self._records.GetRecord(GetRecordRequest(object=name, id=subscription.id), metadata=metadata)
        except TenonError as error:
            if error.reason is not Reason.RECORD_NOT_FOUND:
                raise

    def _as_subscriber(self, subscription: Subscription) -> _Metadata:
        return self._signer.metadata(
            subscription.organization_id, user_id=subscription.user_id, api_key_id=subscription.api_key_id
        )

    def _read(self, delivery: Delivery, metadata: _Metadata) -> RecordEvent | None:
        """After a failover, its position may be another event's."""
        event_id = delivery.payload and self._store.cipher.unseal(delivery.payload)
        found = self._events.ShowTriggers(
            ShowTriggersRequest(positions=[delivery.position], readable_only=True), metadata=metadata
        ).triggers
        return next((RecordEvent.of(delivery.organization_id, each) for each in found if each.id == event_id), None)


def _object_names(definitions: Definitions) -> set[str]:
    return {each["name"] for each in definitions.items("object")}


def _type(event: RecordEvent) -> str:
    return f"data.record.{event.action}d"


def _body(event: RecordEvent, *, with_user: bool) -> bytes:
    body: Document = {
        "id": event.id,
        "type": _type(event),
        "action": f"{event.action}d",
        "object": event.object,
        "recordId": event.record_id,
        "organizationId": event.organization_id,
        "timestamp": clock.iso(event.at),
    }
    if with_user and event.actor_id:
        body["userId"] = event.actor_id
    if event.record is not None:
        if event.action == "update":
            body["changes"] = {name: event.record.get(name) for name in event.changed if name not in AUDIT}
        body["after"] = event.record
    return jsontext.dump(body).encode()
