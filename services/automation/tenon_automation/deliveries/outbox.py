"""Every change to a delivery's state. Each is part of the caller's transaction."""

import random
import uuid
from enum import StrEnum
from typing import Final, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation import leases
from tenon_automation.store import announce_work
from tenon_automation.tables import deliveries
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_store.queries import Query, insert_query, parameter

RETRY_SECONDS: Final = (1, 10, 60, 600, 3_600, 6 * 3_600, 24 * 3_600)
"""The pause after each failed attempt, give or take a fifth."""

_ROW_BYTES = 512
_SMALL_BYTES = 16 * 1024

_c = deliveries.c


class Kind(StrEnum):
    """What made a delivery, and so which carrier sends it."""

    WEBHOOK = "webhook"
    DECLARED_WEBHOOK = "declared_webhook"
    HTTP = "http"
    MAIL = "mail"


class Status(StrEnum):
    """Where a delivery is in its life."""

    PENDING = "pending"
    DELIVERED = "delivered"
    DEAD = "dead"
    CANCELLED = "cancelled"


class Delivery(NamedTuple):
    """A row of the outbox."""

    id: str
    organization_id: str
    kind: str
    source: str
    """The name of its webhook or its flow."""
    source_id: str
    """What its carrier finds the source by: a subscription's id, or a package's."""
    event: str
    record_id: str
    position: int
    """Of its event in the log. It orders deliveries that are due together."""
    payload: str | None
    """Sealed. Only its carrier knows what is in it. None once it has been destroyed."""
    table_ids: str
    size: int
    created_at: int
    due_at: int | None
    status: str = Status.PENDING
    lease: str = ""
    attempts: int = 0
    failures: int = 0
    """Since it was queued, or last redelivered."""
    response_status: int | None = None
    error: str = ""
    finished_at: int | None = None


class Ending(NamedTuple):
    """How one attempt went. PENDING is a failure that a retry may mend."""

    status: Status
    response_status: int | None = None
    error: str = ""


COLUMNS: Final = tuple(_c[name] for name in Delivery._fields)

_INSERT = insert_query(deliveries)
_NAMED = (_c.id == parameter("its_id")) & (_c.organization_id == parameter("organization"))
_LEASED = _NAMED & (_c.lease == parameter("token"))
_CLAIM = Query(
    deliveries.update()
    .where(_NAMED, _c.due_at <= parameter("now"))
    .values(due_at=parameter("at"), lease=parameter("token"), attempts=_c.attempts + 1)
    .returning(*COLUMNS)
)
_RENEW = Query(deliveries.update().where(_LEASED).values(due_at=parameter("at")))
_RELEASE = Query(deliveries.update().where(_LEASED).values(due_at=parameter("at"), lease="", attempts=_c.attempts - 1))
_DISCARD = Query(deliveries.delete().where(_LEASED))
_SETTLED = ("status", "due_at", "failures", "response_status", "error", "finished_at")
_SETTLE = Query(
    deliveries.update().where(_LEASED).values(lease="", **{name: parameter(f"new_{name}") for name in _SETTLED})
)


def enqueue(
    tx: Connection,
    organization_id: str,
    kind: Kind,
    *,
    source: str,
    event: str,
    payload: str,
    delivery_id: str = "",
    source_id: str = "",
    record_id: str = "",
    position: int = 0,
    table_ids: str = "",
) -> None:
    """`payload` is sealed. `table_ids` names the record tables whose values it may hold, as a run's does."""
    now = clock.now()
    row = Delivery(
        id=delivery_id or str(uuid.uuid4()),
        organization_id=organization_id,
        kind=kind.value,
        source=source,
        source_id=source_id,
        event=event,
        record_id=record_id,
        position=position,
        payload=payload,
        table_ids=table_ids,
        size=_ROW_BYTES + len(payload),
        created_at=now,
        due_at=now,
        status=Status.PENDING.value,
    )
    _INSERT.run(tx, **row._asdict())
    announce_work()


def check_room(tx: Connection, organization_id: str, size: int) -> None:
    """For a large payload, which could fill the disk between two sweeps."""
    held = sa.select(sa.func.sum(_c.size)).where(_c.organization_id == organization_id, _c.due_at.is_not(None))
    if size > _SMALL_BYTES and size + (tx.scalar(held) or 0) > limits.WAITING_DELIVERY_BYTES:
        raise TenonError(
            Reason.QUOTA_EXCEEDED,
            f"The organization's waiting deliveries hold {limits.WAITING_DELIVERY_BYTES // 1024**2} MB, which is the "
            "limit. Mend their receivers, or wait until they are given up.",
        )


def claim(tx: Connection, organization_id: str, delivery_id: str) -> Delivery | None:
    """Leases it for one attempt, unless it is not due after all."""
    now, token = clock.now(), leases.new_token()
    rows = _CLAIM.run(
        tx, its_id=delivery_id, organization=organization_id, now=now, at=now + leases.MILLISECONDS, token=token
    )
    return Delivery(*rows[0]) if rows else None


def renew(delivery: Delivery, tx: Connection) -> None:
    _RENEW.run(tx, at=clock.now() + leases.MILLISECONDS, **_leased(delivery))


def release(tx: Connection, delivery: Delivery, milliseconds: int) -> None:
    """Takes back an attempt in which nothing was sent."""
    _RELEASE.run(tx, at=clock.now() + milliseconds, **_leased(delivery))


def discard(tx: Connection, delivery: Delivery) -> None:
    _DISCARD.run(tx, **_leased(delivery))


def settle(tx: Connection, delivery: Delivery, ending: Ending) -> None:
    """Ends an attempt. It does nothing if the delivery has been cancelled or claimed again meanwhile."""
    now, status, due_at = clock.now(), ending.status, None
    if status is Status.PENDING and delivery.failures >= len(RETRY_SECONDS):
        status = Status.DEAD
    elif status is Status.PENDING:
        due_at = now + int(RETRY_SECONDS[delivery.failures] * random.uniform(800, 1_200))
    failures = delivery.failures + (status is not Status.DELIVERED)
    values = status.value, due_at, failures, ending.response_status, ending.error, None if due_at else now
    _SETTLE.run(tx, **{f"new_{name}": value for name, value in zip(_SETTLED, values, strict=True)}, **_leased(delivery))


def redeliver(tx: Connection, delivery: Delivery) -> Delivery:
    now = clock.now()
    idle = (_c.lease == "") | (_c.due_at <= now)
    again = deliveries.update().values(status=Status.PENDING, due_at=now, lease="", failures=0, finished_at=None)
    row = tx.execute(again.where(_c.id == delivery.id, _c.status != Status.CANCELLED, idle).returning(*COLUMNS)).first()
    if row is None:
        why = f"it was cancelled. {delivery.error}" if delivery.status == Status.CANCELLED else "it is being sent."
        raise TenonError(Reason.DELIVERY_NOT_ELIGIBLE, f"The delivery cannot be sent again: {why}")
    announce_work()
    return Delivery(*row)


def cancel(tx: Connection, why: str, *which: sa.ColumnElement[bool]) -> None:
    """Destroys the payloads. A delivery that has not arrived never will."""
    emptied = {"payload": None, "table_ids": "", "size": _ROW_BYTES}
    tx.execute(deliveries.update().where(*which, _c.status == Status.DELIVERED).values(emptied))
    ended = {"status": Status.CANCELLED, "error": why, "due_at": None, "lease": "", "finished_at": clock.now()}
    tx.execute(deliveries.update().where(*which, _c.status.in_([Status.PENDING, Status.DEAD])).values(emptied | ended))


def trim(tx: Connection, organization_id: str, before: int) -> None:
    """Holds an organization to its limits. The oldest go first, and those that arrived before those that did not."""
    own, newest = _c.organization_id == organization_id, [_c.created_at.desc(), _c.position.desc(), _c.id]
    tx.execute(deliveries.delete().where(own, _c.created_at < before))

    waiting = sa.select(_c.id, sa.func.sum(_c.size).over(order_by=newest).label("held"))
    over = waiting.where(own, _c.due_at.is_not(None)).subquery()
    why = "The organization had more deliveries waiting than its limit, so the oldest were given up."
    given_up = {"status": Status.DEAD, "error": why, "due_at": None, "lease": "", "finished_at": clock.now()}
    excess = sa.select(over.c.id).where(over.c.held > limits.WAITING_DELIVERY_BYTES)
    tx.execute(deliveries.update().where(own, _c.id.in_(excess)).values(given_up))

    worth = [_c.status != Status.DEAD, *newest]
    ranks = (
        sa.func.sum(_c.size).over(order_by=worth).label("held"),
        sa.func.row_number().over(order_by=worth).label("n"),
    )
    kept = sa.select(_c.id, *ranks).where(own, _c.due_at.is_(None)).subquery()
    past = (kept.c.n > limits.FINISHED_DELIVERIES) | (kept.c.held > limits.WAITING_DELIVERY_BYTES)
    tx.execute(deliveries.delete().where(own, _c.due_at.is_(None), _c.id.in_(sa.select(kept.c.id).where(past))))


def _leased(delivery: Delivery) -> dict[str, str]:
    return {"its_id": delivery.id, "organization": delivery.organization_id, "token": delivery.lease}
