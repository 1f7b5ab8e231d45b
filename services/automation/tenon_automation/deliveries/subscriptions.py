"""The webhooks that organizations' admins subscribe."""

from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation.deliveries import outbox
from tenon_automation.tables import deliveries, webhooks
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.locks import lock
from tenon_store.queries import Query, parameter


class Subscription(NamedTuple):
    """An organization's webhook."""

    id: str
    organization_id: str
    name: str
    object: str
    triggers: str
    """With commas between."""
    endpoint: str
    """Sealed."""
    user_id: str
    api_key_id: str
    created_at: int
    stopped_because: str = ""


_c = webhooks.c
_COLUMNS = tuple(_c[name] for name in Subscription._fields)
_OWN = sa.select(*_COLUMNS).where(_c.organization_id == parameter("organization"))
_ALL = Query(_OWN.order_by(_c.name))
_ONE = Query(_OWN.where(_c.id == parameter("its_id")))
_WATCHED = Query(sa.select(_c.object).where(_c.stopped_because == "").distinct())


def of(tx: Connection, organization_id: str) -> list[Subscription]:
    return list(map(Subscription._make, _ALL.run(tx, organization=organization_id)))


def find(tx: Connection, organization_id: str, subscription_id: str) -> Subscription | None:
    return next(map(Subscription._make, _ONE.run(tx, organization=organization_id, its_id=subscription_id)), None)


def watched_objects(tx: Connection) -> set[str]:
    return {name for (name,) in _WATCHED.run(tx)}


def follow_rename(tx: Connection, old: str, new: str) -> None:
    tx.execute(webhooks.update().where(_c.object == old).values(object=new))


def add(tx: Connection, new: Subscription) -> None:
    lock(tx, f"webhooks {new.organization_id}")
    names = [each.name for each in of(tx, new.organization_id)]
    if new.name in names:
        message = f"The organization has a webhook named {quoted(new.name)}. Delete it, or choose another name."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)
    if len(names) >= limits.WEBHOOKS:
        message = f"The organization has {limits.WEBHOOKS} webhooks, which is the limit. Delete one."
        raise TenonError(Reason.QUOTA_EXCEEDED, message)
    tx.execute(webhooks.insert().values(new._asdict()))


def named(tx: Connection, organization_id: str, name: str) -> Subscription:
    if (
        row := tx.execute(sa.select(*_COLUMNS).where(_c.organization_id == organization_id, _c.name == name)).first()
    ) is None:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The organization has no webhook named {quoted(name)}.")
    return Subscription(*row)


def replace(tx: Connection, new: Subscription) -> None:
    if not tx.execute(webhooks.update().where(_c.id == new.id).values(new._asdict()).returning(_c.id)).first():
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The webhook {quoted(new.name)} has just been deleted.")


def remove(tx: Connection, organization_id: str, name: str) -> Subscription:
    removed = named(tx, organization_id, name)
    tx.execute(webhooks.delete().where(_c.id == removed.id))
    _cancel_deliveries(tx, removed, "Its webhook was deleted.")
    return removed


def stop(tx: Connection, subscription: Subscription, why: str) -> None:
    """Unless it has been replaced meanwhile."""
    unchanged = webhooks.update().where(_c.id == subscription.id, _c.endpoint == subscription.endpoint)
    if tx.execute(unchanged.values(stopped_because=why).returning(_c.id)).first():
        _cancel_deliveries(tx, subscription, why)


def _cancel_deliveries(tx: Connection, subscription: Subscription, why: str) -> None:
    own = deliveries.c.organization_id == subscription.organization_id
    outbox.cancel(tx, why, own, deliveries.c.source_id == subscription.id)
