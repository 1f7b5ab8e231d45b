"""DeliveryService."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.automation.v1 import webhooks_pb2 as pb
from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, RUNG_TENANT_ADMIN
from tenon_automation.deliveries import outbox
from tenon_automation.deliveries.outbox import Delivery
from tenon_automation.store import Store
from tenon_automation.tables import deliveries
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.pages import check_page
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp

_PAGE_SIZE = 50
_PAGE_TOKEN = re.compile("([0-9a-f-]{36})([0-9a-f]{1,12})")
_c = deliveries.c
_WITHOUT_PAYLOAD = [sa.null() if column is _c.payload else column for column in outbox.COLUMNS]


class DeliveryServicer:
    """The handlers of DeliveryService."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list_deliveries(self, request: pb.ListDeliveriesRequest, call: Call) -> pb.ListDeliveriesResponse:
        reach = _reach(call)
        check_page(size := request.page_size or _PAGE_SIZE)
        wanted = _visible(reach).order_by(_c.created_at.desc(), _c.id.desc()).limit(size + 1)
        if request.status not in pb.DeliveryStatus.values():
            raise TenonError(Reason.INVALID_REQUEST, f"{request.status} is no status of a delivery.")
        if request.status:
            name = pb.DeliveryStatus.Name(request.status)
            wanted = wanted.where(_c.status == name.removeprefix("DELIVERY_STATUS_").lower())
        if request.source:
            wanted = wanted.where(_c.source == request.source)
        if token := _PAGE_TOKEN.fullmatch(request.page_token):
            wanted = wanted.where(sa.tuple_(_c.created_at, _c.id) < (int(token[2], 16), token[1]))
        elif request.page_token:
            raise TenonError(Reason.INVALID_REQUEST, "`pageToken` must be the `nextPageToken` of a list of deliveries.")
        with self._store.read(reach) as tx:
            found = [Delivery(*row) for row in tx.execute(wanted)]
        answer = pb.ListDeliveriesResponse(deliveries=map(_message, found[:size]))
        if len(found) > size:
            answer.next_page_token = f"{found[size - 1].id}{found[size - 1].created_at:x}"
        return answer

    def get_delivery(self, request: pb.GetDeliveryRequest, call: Call) -> pb.Delivery:
        with self._store.read(reach := _reach(call)) as tx:
            return _message(_get(tx, reach, request.id))

    def redeliver(self, request: pb.RedeliverRequest, call: Call) -> pb.Delivery:
        reach = _reach(call)
        if not request.delivery_id:
            raise TenonError(Reason.INVALID_REQUEST, "`deliveryId` is required.")
        with self._store.write(reach) as tx:
            delivery = outbox.redeliver(tx, _get(tx, reach, request.delivery_id))
        return _message(delivery)


def administered_organization(call: Call) -> str:
    if call.caller.rung not in (RUNG_TENANT_ADMIN, RUNG_PLATFORM_ADMIN) or not call.caller.tenant_id:
        message = "Webhooks and deliveries are for an organization's admins, while they act for it."
        raise TenonError(Reason.PERMISSION_DENIED, message)
    return call.caller.tenant_id


def _reach(call: Call) -> str | None:
    return None if call.is_operator else administered_organization(call)


def _visible(reach: str | None) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*_WITHOUT_PAYLOAD).where(sa.true() if reach is None else _c.organization_id == reach)


def _get(tx: Connection, reach: str | None, delivery_id: str) -> Delivery:
    if (row := tx.execute(_visible(reach).where(_c.id == delivery_id)).first()) is None:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no delivery {quoted(delivery_id)}.")
    return Delivery(*row)


def _message(delivery: Delivery) -> pb.Delivery:
    return pb.Delivery(
        id=delivery.id,
        organization_id=delivery.organization_id,
        kind=pb.DeliveryKind.Value(f"DELIVERY_KIND_{delivery.kind.upper()}"),
        source=delivery.source,
        event=delivery.event,
        status=pb.DeliveryStatus.Value(f"DELIVERY_STATUS_{delivery.status.upper()}"),
        attempts=delivery.attempts,
        response_status=delivery.response_status,
        error=delivery.error or None,
        created_at=to_timestamp(delivery.created_at),
        next_attempt_at=to_timestamp(delivery.due_at) if delivery.due_at and not delivery.lease else None,
        finished_at=to_timestamp(delivery.finished_at) if delivery.finished_at else None,
    )
