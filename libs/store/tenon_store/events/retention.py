"""Removes what the event log may no longer hold: events past their time, and values that were destroyed.

A scrub also reaches the answers that are kept for request ids.
"""

from collections.abc import Collection
from itertools import takewhile
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext, limits
from tenon_store import request_log
from tenon_store.deadlines import check_deadline
from tenon_store.events import sequencer
from tenon_store.events.reading import HEADERS, IS_DELETE, UNNUMBERED, EventHeader, bounds, with_changes
from tenon_store.locks import lock, try_lock
from tenon_store.queries import Query, parameter
from tenon_store.tables import row_security
from tenon_store.tables.catalog import event_horizon, events
from tenon_store.usage import measuring

RETENTION: Final = limits.EVENT_DAYS * 86_400_000
"""In milliseconds."""
BATCH = 2_000

_LOCK = "event retention"
_BLANK = {"record_id": "", "actor_id": None, "changes": "{}", "size": 0, "kept": False}
_ERASED = {"organization_id": "erased", "payer_id": None, "chain": None, "revision": None}

_c = events.c
_REWRITE = Query(events.update().where(_c.serial == parameter("chosen")).values(changes=parameter("text")))


def has_expired(event: EventHeader, now: int) -> bool:
    """Whether or not it has been removed yet."""
    return not event.kept and event.at < now - RETENTION


def last_due(tx: Connection, now: int) -> int | None:
    """The position to which the horizon can move in one batch, if it can move. `tx` must admit all organizations."""
    oldest = sa.select(_c.position, _c.at).where(_c.position > bounds(tx).horizon.position).order_by(_c.position)
    due = list(takewhile(lambda event: event.at < now - RETENTION, tx.execute(oldest.limit(BATCH)).all()))
    return due[-1].position if due else None


def expire_batch(tx: Connection, now: int) -> bool:
    """Moves the horizon over the oldest events, and deletes those that are not kept. Returns whether it moved.

    The event at the horizon stays, blank, so that a cursor there can be checked and no position is given twice.
    """
    row_security.admit_all(tx)
    if not try_lock(tx, _LOCK) or (horizon := last_due(tx, now)) is None:
        return False
    passed = _c.position.between(bounds(tx).horizon.position, horizon) & ~_c.kept
    # A delete decides who sees the record's kept events, and parts them from those of a later record with that id.
    other = events.alias("other").c
    has_kept = sa.exists().where(
        other.table_id == _c.table_id,
        other.record_id == _c.record_id,
        other.organization_id == _c.organization_id,
        other.serial < _c.serial,
        other.kept,
    )
    tx.execute(events.update().where(passed, IS_DELETE, has_kept).values(kept=True))
    measuring.count_events(tx, passed, -1)
    tx.execute(events.delete().where(passed, _c.position < horizon))
    tx.execute(events.update().where(passed).values(_BLANK))
    tx.execute(event_horizon.update().values(position=horizon))
    return True


def scrub_table(tx: Connection, table_id: int) -> None:
    """For a table that is dropped. Its events keep their places until they expire, since cursors may name them."""
    _exclude_others(tx, table_id)
    request_log.forget_contents(tx, table_id)
    tx.execute(events.delete().where(_c.table_id == table_id, _c.position < bounds(tx).horizon.position))
    tx.execute(events.update().where(_c.table_id == table_id).values(_BLANK))
    measuring.forget_table(tx, table_id)


def scrub_events(tx: Connection, which: sa.ColumnElement[bool]) -> None:
    """For an erasure. They keep their places until they expire, and are no organization's. `tx` must admit all."""
    lock(tx, _LOCK)
    if tx.scalar(sa.select(sa.exists().where(UNNUMBERED, which))):
        lock(tx, sequencer.LOCK)
    measuring.count_events(tx, which, -1)
    tx.execute(events.delete().where(which, _c.position < bounds(tx).horizon.position))
    tx.execute(events.update().where(which).values(_BLANK | _ERASED))


def scrub_columns(tx: Connection, table_id: int, column_ids: Collection[int]) -> None:
    """Takes these columns' values out of every event. The column's id stays, to tell that a value was there."""
    if not column_ids:
        return
    _exclude_others(tx, table_id)
    request_log.forget_contents(tx, table_id)
    measuring.count_events(tx, _c.table_id == table_id, -1)
    batch = HEADERS.where(_c.table_id == table_id).order_by(_c.record_id, _c.organization_id, _c.serial).limit(BATCH)
    rest = batch
    while headers := list(map(EventHeader._make, tx.execute(rest))):
        rewritten, size = [], 0
        for event, text in with_changes(tx, headers):
            check_deadline()
            changes = jsontext.load(text)
            if scrubbed := {field: entry[:1] for field, entry in changes.items() if entry[0] in column_ids}:
                rewritten.append({"chosen": event.serial, "text": jsontext.dump(changes | scrubbed)})
                size += event.size
            if size > limits.EVENT_PAGE_BYTES or event is headers[-1]:
                _REWRITE.run_many(tx, rewritten)
                rewritten, size = [], 0
        last = headers[-1].record_id, headers[-1].organization_id, headers[-1].serial
        rest = batch.where(sa.tuple_(_c.record_id, _c.organization_id, _c.serial) > last)
    measuring.count_events(tx, _c.table_id == table_id, 1)


def _exclude_others(tx: Connection, table_id: int) -> None:
    """Expiry and the sequencer lock rows in another order. The object's guard already keeps new events away."""
    row_security.admit_all(tx)
    lock(tx, _LOCK)
    if tx.scalar(sa.select(sa.exists().where(UNNUMBERED, _c.table_id == table_id))):
        lock(tx, sequencer.LOCK)
