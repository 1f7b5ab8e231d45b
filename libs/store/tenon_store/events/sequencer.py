"""Gives events their positions, where writers commit in another order than they drew their serials.

An event is numbered only once it is committed, and by one transaction at a time. So no event appears behind a position
that a reader has passed, and an open transaction holds nobody up. One record's events keep their order, because the
later one is appended under the row's lock, after the earlier one has committed.
"""

from itertools import groupby
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.events.reading import UNNUMBERED, bounds
from tenon_store.locks import lock
from tenon_store.queries import Query, parameter
from tenon_store.tables import row_security
from tenon_store.tables.catalog import events

LOCK: Final = "event sequencer"
BATCH = 5_000

_WAITING = Query(sa.select(events.c.serial).where(UNNUMBERED).order_by(events.c.serial).limit(parameter("count")))
_NUMBER = Query(
    events.update()
    .where(events.c.serial.between(parameter("first"), parameter("last")))
    .values(position=events.c.serial + parameter("shift"))
)


def number_batch(tx: Connection) -> int | None:
    """Numbers the oldest events that have no position. Returns the last one's serial, or None if there was none."""
    lock(tx, LOCK)
    row_security.admit_all(tx)
    serials: list[int] = [serial for (serial,) in _WAITING.run(tx, count=BATCH)]
    numbered = enumerate(serials, bounds(tx).head.position + 1)
    # A gap in the serials may be an event that commits meanwhile, so each unbroken run has a statement of its own.
    runs = [(shift, list(run)) for shift, run in groupby(numbered, lambda pair: pair[0] - pair[1])]
    _NUMBER.run_many(tx, [{"first": run[0][1], "last": run[-1][1], "shift": shift} for shift, run in runs])
    return serials[-1] if serials else None


def number_all(tx: Connection) -> None:
    """For a restore: the backup may be from a database whose writers leave numbering for later."""
    while number_batch(tx) is not None:
        pass
