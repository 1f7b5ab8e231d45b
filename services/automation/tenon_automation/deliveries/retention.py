"""Keeps the outbox within its limits."""

import sqlalchemy as sa

from tenon_automation.deliveries import outbox
from tenon_automation.store import Store
from tenon_automation.tables import deliveries
from tenon_model import clock, limits
from tenon_store.queries import Query

_c = deliveries.c
_USE = Query(
    sa.select(
        _c.organization_id, sa.func.count(_c.finished_at), sa.func.sum(_c.size), sa.func.min(_c.created_at)
    ).group_by(_c.organization_id)
)


def sweep(store: Store) -> None:
    """While all is within the limits, it is one read."""
    with store.read(None) as tx:
        use = _USE.run(tx)
    before = clock.now() - limits.DELIVERY_DAYS * 86_400_000
    for organization_id, finished, size, oldest in use:
        if oldest < before or finished > limits.FINISHED_DELIVERIES or size > limits.WAITING_DELIVERY_BYTES:
            with store.write(organization_id) as tx:
                outbox.trim(tx, organization_id, before)
