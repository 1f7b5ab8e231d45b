"""Reads the events that may start automation. To find a place in the log, `tx` must admit all organizations."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.events import reading
from tenon_store.events.log import SHARED
from tenon_store.events.reading import HEADERS, NUMBERED, EventHeader, Mark
from tenon_store.queries import Query, parameter
from tenon_store.tables.catalog import events

_c = events.c
_HOME = sa.func.coalesce(_c.payer_id, _c.organization_id)
"""The organization in which an event's automation runs."""
_TRIGGERS = HEADERS.add_columns(_c.chain, _c.revision).where(_c.revision.is_not(None))
_PLACE = Query(sa.select(_c.position, _c.id, _c.at).where(_c.position == parameter("position")))
_NO_NEWER = Query(
    sa.select(_c.position).where(NUMBERED, _c.at <= parameter("at")).order_by(_c.position.desc()).limit(1)
)
_SPANS = Query(
    sa.select(_HOME, _c.table_id, sa.func.min(_c.position), sa.func.max(_c.position))
    .where(_c.position.between(parameter("first"), parameter("last")), _c.revision.is_not(None))
    .group_by(_HOME, _c.table_id)
)
_FOLLOWING = Query(
    _TRIGGERS.where(
        sa.tuple_(_c.organization_id, _c.position) > sa.tuple_(parameter("organization"), parameter("after")),
        sa.tuple_(_c.organization_id, _c.position) <= sa.tuple_(parameter("organization"), parameter("last")),
        NUMBERED,
        parameter("home") == _HOME,
    )
    .order_by(_c.organization_id, _c.position)
    .limit(parameter("count"))
)
_CHANGES = sa.select(_c.serial, _c.id, _c.action, _c.changes)
_SINCE_COUNT = 8
_SINCE = Query(
    _CHANGES.where(
        _c.table_id == parameter("table"),
        _c.record_id == parameter("record"),
        _c.organization_id == parameter("organization"),
        _c.serial.between(parameter("first"), parameter("last")),
    )
    .order_by(_c.serial.desc())
    .limit(_SINCE_COUNT)
)


class Cursor(NamedTuple):
    """A place in the log, with the time of the event there."""

    position: int = 0
    event_id: str = ""
    at: int = 0


class Trigger(NamedTuple):
    """An event that may start automation, without its values."""

    event: EventHeader
    chain: str | None
    revision: int


class Change(NamedTuple):
    """What one event did to its record."""

    serial: int
    event_id: str
    action: str
    text: str


def cursor_at(tx: Connection, position: int) -> Cursor:
    return Cursor(*rows[0]) if (rows := _PLACE.run(tx, position=position)) else Cursor()


def resume(tx: Connection, cursor: Cursor, horizon: int) -> int:
    """The position after which to go on. What is written after a failover is newer than all that it lost."""
    if cursor.position < horizon:
        return horizon
    if reading.holds(tx, Mark(cursor.position, cursor.event_id)):
        return cursor.position
    return max([horizon, *(position for (position,) in _NO_NEWER.run(tx, at=cursor.at))])


def spans(tx: Connection, first: int, last: int) -> list[tuple[str, int, int, int]]:
    """For each organization and table: these two, and the positions of the first and the last event."""
    return _SPANS.run(tx, first=first, last=last)


def following(tx: Connection, organization: str, after: int, last: int, count: int) -> list[Trigger]:
    """The organization's first `count` after a position. Those that it made outside the wall are among them."""
    runs = [
        _FOLLOWING.run(tx, organization=each, home=organization, after=after, last=last, count=count)
        for each in (organization, SHARED)
    ]
    return list(map(_trigger, islice(heapq.merge(*runs), count)))


def at_positions(tx: Connection, organization: str, positions: Collection[int]) -> list[Trigger]:
    chosen = _TRIGGERS.where(_c.position.in_(positions), _HOME.in_([organization]))
    return sorted(map(_trigger, tx.execute(chosen)))


def since(tx: Connection, event: EventHeader, first: int) -> Iterator[Change]:
    """The changes to the event's record, from its newest back to the serial `first`."""
    key = {"table": event.table_id, "record": event.record_id, "organization": event.organization_id}
    last = 2**62
    while last >= first and (rows := _SINCE.run(tx, **key, first=first, last=last)):
        yield from map(Change._make, rows)
        last = rows[-1][0] - 1


def at_serials(tx: Connection, serials: Collection[int]) -> Iterator[Change]:
    """The newest first."""
    ordered = sorted(serials, reverse=True)
    for start in range(0, len(ordered), _SINCE_COUNT):
        chosen = _CHANGES.where(_c.serial.in_(ordered[start : start + _SINCE_COUNT])).order_by(_c.serial.desc())
        yield from map(Change._make, tx.execute(chosen).all())


def _trigger(row: Sequence[Any]) -> Trigger:
    return Trigger(EventHeader._make(row[:-2]), row[-2], row[-1])
