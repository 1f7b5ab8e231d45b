"""What `tenon check` asks of the event log."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import counted
from tenon_store.events.reading import NUMBERED, bounds
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events, tables

_c = events.c


def verify_events(tx: Connection) -> Iterator[str]:
    """One sentence for each broken promise."""
    row_security.admit_all(tx)
    horizon, head, _ = bounds(tx)
    first = max(horizon.position, 1)
    held = tx.execute(sa.select(sa.func.count()).where(_c.position >= first)).scalar_one()
    if missing := max(head.position, horizon.position) - first + 1 - held:
        yield f"The event log lacks {counted(missing, 'event')} between its horizon and its head."
    previous = sa.func.lag(_c.position).over(
        partition_by=(_c.table_id, _c.record_id, _c.organization_id), order_by=_c.serial
    )
    pairs = sa.select(_c.position, previous.label("previous")).where(NUMBERED, _c.record_id != "").subquery()
    if swapped := tx.execute(sa.select(sa.func.count()).where(pairs.c.previous > pairs.c.position)).scalar_one():
        yield f"The event log has {counted(swapped, 'event')} ahead of an earlier one of the same record."
    dropped = sa.select(sa.func.count()).where(_c.table_id.not_in(sa.select(tables.c.id)), _c.changes != "{}")
    if left := tx.execute(dropped).scalar_one():
        yield f"The event log has {counted(left, 'event')} with the values of a table that was dropped."
