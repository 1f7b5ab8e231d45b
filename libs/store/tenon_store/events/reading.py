"""Reads the event log. It knows organizations and tables, not callers."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.admission import memory
from tenon_store.queries import Query, chunks, parameter
from tenon_store.tables.catalog import event_horizon, events, tables

_BATCH_BYTES = 4_000_000

_c = events.c
NUMBERED, UNNUMBERED = _c.position.is_not(None), _c.position.is_(None)
IS_DELETE = _c.action == sa.literal_column("'delete'")  # a parameter would not match the partial index


class Mark(NamedTuple):
    """A place in the log: a position and the id of the event there. A restore may give the position to another."""

    position: int
    event_id: str


START = Mark(0, "")


class Bounds(NamedTuple):
    """Where the log begins and ends."""

    horizon: Mark
    """The last event that has expired."""
    head: Mark
    last_unnumbered: int | None
    """The highest serial that still has no position."""


class EventHeader(NamedTuple):
    """An event without its values, which may be large."""

    position: int
    """None until the event is numbered."""
    serial: int
    id: str
    table_id: int
    record_id: str
    organization_id: str
    actor_id: str | None
    action: str
    cause: str
    at: int
    kept: bool
    size: int

    @property
    def mark(self) -> Mark:
        return Mark(self.position, self.id)


HEADERS = sa.select(*(_c[name] for name in EventHeader._fields))

_HORIZON = sa.select(event_horizon.c.position).scalar_subquery()
_HEAD = sa.select(sa.func.max(_c.position)).where(NUMBERED).correlate(None).scalar_subquery()
_BOUNDS = Query(
    sa.select(
        _HORIZON,
        sa.select(_c.id).where(_c.position == _HORIZON).scalar_subquery(),
        _HEAD,
        sa.select(_c.id).where(_c.position == _HEAD).scalar_subquery(),
        sa.select(sa.func.max(_c.serial)).where(UNNUMBERED).scalar_subquery(),
    )
)
_ID_AT = Query(sa.select(_c.id).where(_c.position == parameter("position")))
# Asked for one organization by equality, PostgreSQL may walk all events by position and skip the others' one by one.
FOLLOWING = Query(
    HEADERS.where(
        sa.tuple_(_c.organization_id, _c.position) > sa.tuple_(parameter("organization"), parameter("after")),
        _c.organization_id <= parameter("organization"),
        NUMBERED,
    )
    .order_by(_c.organization_id, _c.position)
    .limit(parameter("count"))
)
# With DISTINCT, SQLite would walk the whole index by organization.
_WRITERS = Query(sa.select(_c.organization_id).where(_c.position.between(parameter("first"), parameter("last"))))


def bounds(tx: Connection) -> Bounds:
    """`tx` must admit all organizations, as for `holds` and `organizations_between`."""
    [(expired, expired_id, head, head_id, unnumbered)] = _BOUNDS.run(tx)
    return Bounds(Mark(expired, expired_id or ""), Mark(head or 0, head_id or ""), unnumbered)


def horizon(tx: Connection) -> int:
    position: int = tx.execute(event_horizon.select()).scalar_one()
    return position


def holds(tx: Connection, mark: Mark) -> bool:
    return mark == START or _ID_AT.run(tx, position=mark.position) == [(mark.event_id,)]


def organizations_between(tx: Connection, first: int, last: int) -> set[str]:
    return {organization for (organization,) in _WRITERS.run(tx, first=first, last=last)}


def following(tx: Connection, organizations: Iterable[str], after: int, count: int) -> list[EventHeader]:
    """The first `count` events of these organizations after a position."""
    runs = [FOLLOWING.run(tx, organization=each, after=after, count=count) for each in organizations]
    return list(map(EventHeader._make, islice(heapq.merge(*runs), count)))


def latest(tx: Connection, organizations: Collection[str], count: int) -> list[EventHeader]:
    """The newest first, numbered or not."""
    newest = HEADERS.where(NUMBERED).order_by(_c.organization_id.desc(), _c.position.desc())
    parts = [newest.where(_c.organization_id.between(each, each)) for each in organizations]  # as in FOLLOWING
    parts.append(HEADERS.where(UNNUMBERED, _c.organization_id.in_(organizations)).order_by(_c.serial.desc()))
    found = [EventHeader._make(row) for part in parts for row in tx.execute(part.limit(count)).all()]
    return heapq.nlargest(count, found, key=lambda event: event.serial)


def of_record(
    tx: Connection, table_id: int, record_id: str, organizations: Collection[str], before: int | None, count: int
) -> list[EventHeader]:
    """The newest first, from before a serial."""
    newest = HEADERS.where(*_of(table_id, record_id)).order_by(_c.serial.desc()).limit(count)
    newest = newest if before is None else newest.where(_c.serial < before)
    runs = [
        map(EventHeader._make, tx.execute(newest.where(_c.organization_id == each)).all()) for each in organizations
    ]
    return list(islice(heapq.merge(*runs, key=lambda event: -event.serial), count))


def next_serial(tx: Connection, event: EventHeader) -> int | None:
    """Of the first later event with the same record id, in the same organization."""
    later = sa.select(sa.func.min(_c.serial)).where(*_of(event.table_id, event.record_id), _c.serial > event.serial)
    later = later.where(_c.organization_id == event.organization_id)
    serial: int | None = tx.scalar(later)
    return serial


def deletes(
    tx: Connection, table_id: int, record_ids: Collection[str], organizations: Collection[str]
) -> dict[str, list[EventHeader]]:
    """By record id, the oldest first. An id may be used again after a delete, and others may have it meanwhile."""
    found = defaultdict(list)
    for chunk in chunks(list(record_ids)):
        chosen = HEADERS.where(IS_DELETE, _c.table_id == table_id, _c.record_id.in_(chunk))
        chosen = chosen.where(_c.organization_id.in_(organizations))
        # Asked to sort them, PostgreSQL would walk all the table's deletes.
        for event in sorted(map(EventHeader._make, tx.execute(chosen)), key=lambda event: event.serial):
            found[event.record_id].append(event)
    return found


def with_changes(tx: Connection, headers: Sequence[EventHeader]) -> Iterator[tuple[EventHeader, str]]:
    """Each event with its stored changes, of which only a few megabytes are in memory at a time."""
    for batch in _batches(headers):
        memory.require(sum(event.size for event in batch))
        chosen = sa.select(_c.serial, _c.changes).where(_c.serial.in_([event.serial for event in batch]))
        texts = dict(tx.execute(chosen).all())
        yield from ((event, texts[event.serial]) for event in batch)


def live_objects(tx: Connection, table_ids: Collection[int]) -> dict[int, str]:
    """By table id. A table that is retired or dropped has no object."""
    live = sa.select(tables.c.id, tables.c.object).where(tables.c.id.in_(table_ids), tables.c.retired_at.is_(None))
    return dict(tx.execute(live).all()) if table_ids else {}


def _of(table_id: int, record_id: str) -> tuple[sa.ColumnElement[Any], ...]:
    return _c.table_id == table_id, _c.record_id == record_id


def _batches(headers: Sequence[EventHeader]) -> Iterator[list[EventHeader]]:
    batch: list[EventHeader] = []
    size = 0
    for event in headers:
        if batch and size + event.size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(event)
        size += event.size
    if batch:
        yield batch
