"""Autonumber counters: one per field, organization and series. They move with the transaction, and so leave no gaps."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import groupby

from sqlalchemy.engine import Connection

from tenon_model import time_zones
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.objects.variables import Actor
from tenon_store.backends import backend_of
from tenon_store.queries import chunks
from tenon_store.sql.fragments import Sql

_Counter = tuple[str, str]
"""Of one field: the organization, and the series' digest."""

_ADD = "c.last + excluded.last"
_RAISE = "excluded.last WHERE excluded.last > c.last"


def fill(tx: Connection, stored: StoredObject, records: Sequence[Document], actor: Actor) -> None:
    """Gives new records their autonumbers, in order. One that brings its own moves the counter past it."""
    for name, field in stored.definition.fields.items():
        if field.autonumber:
            field_id, walled = stored.layout.columns[name].field_id, stored.definition.walled
            for is_blank, some in groupby(records, lambda record: record[name] is None):  # noqa: B023
                owned = [(record[ORGANIZATION] if walled else None, record) for record in some]
                if is_blank:
                    zones = {each: actor.zone_of(each) for each in {each for each, _ in owned}}
                    days = {each: time_zones.local(actor.now, zone).date() for each, zone in zones.items()}
                    draw(tx, field, field_id, [(each, record, days[each]) for each, record in owned])
                else:
                    pass_by(tx, field, field_id, [(organization, record[name]) for organization, record in owned])


def pass_by(tx: Connection, field: Field, field_id: int, values: list[tuple[str | None, str]]) -> None:
    """Moves the counters past these (organization, value) pairs, which a seed or a conversion brought in."""
    assert field.autonumber
    highest: dict[_Counter, int] = {}
    for organization_id, value in values:
        if parts := field.autonumber.read(value):
            counter = _counter(field, organization_id, parts[0])
            highest[counter] = max(parts[1], highest.get(counter, 0))
    _move(tx, field_id, highest, _RAISE)


def draw(tx: Connection, field: Field, field_id: int, owned: list[tuple[str | None, Document, date]]) -> None:
    """Puts the next numbers into the records, each of which is given with its organization and its day."""
    assert field.autonumber
    waiting: defaultdict[_Counter, list[tuple[Document, date]]] = defaultdict(list)
    for organization_id, record, today in owned:
        waiting[_counter(field, organization_id, field.autonumber.series(record, today))].append((record, today))
    last = _move(tx, field_id, {counter: len(records) for counter, records in waiting.items()}, _ADD)
    for counter, records in waiting.items():
        for number, (record, today) in enumerate(records, last[counter] - len(records) + 1):
            record[field.name] = field.autonumber.render(number, record, today)


def _move(tx: Connection, field_id: int, numbers: dict[_Counter, int], assignment: str) -> dict[_Counter, int]:
    """A new counter starts at its number. Gives where those stand that have moved."""
    moved: dict[_Counter, int] = {}
    for chunk in chunks(sorted(numbers)):
        statement = Sql(
            "INSERT INTO storage_counters AS c (field_id, organization_id, series, last)"
            f" VALUES {', '.join(['(?, ?, ?, ?)'] * len(chunk))}"
            f" ON CONFLICT (field_id, organization_id, series) DO UPDATE SET last = {assignment}"
            " RETURNING organization_id, series, last",
            tuple(value for counter in chunk for value in (field_id, *counter, numbers[counter])),
        )
        moved |= {(row[0], row[1]): row[2] for row in backend_of(tx).executor.run(tx, statement)}
    return moved


def _counter(field: Field, organization_id: str | None, series: str) -> _Counter:
    digest = hashlib.blake2b(series.encode(), digest_size=16).hexdigest()  # a series may be of any length
    return "" if field.body.get("unique") == "global" else organization_id or "", digest
