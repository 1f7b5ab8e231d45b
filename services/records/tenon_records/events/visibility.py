"""Which events a caller may see: those of the records that pass the same scope as a read.

An id can be used again, so an event belongs to the record that the next delete of its id ended, or else to the live
row. A deleted record is judged on the values in its delete event. They stand in for its table, under the table's own
name, and so do its masters, which the same cascade may have deleted.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Any

from tenon_model import clock, jsontext
from tenon_model.objects.field_types import Kind
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.events import reading
from tenon_store.events.log import SHARED
from tenon_store.events.reading import EventHeader
from tenon_store.events.retention import RETENTION
from tenon_store.sql.fragments import FALSE, Sql, joined, sql
from tenon_store.tables.encoding import encoded

_CREATED_AT = "created_at"
_PARAMETERS = 5_000
_SERIAL = attrgetter("serial")


@dataclass(eq=False, slots=True)
class _Row:
    """A record as it was deleted, or as it is."""

    values: dict[str, Any]
    """By field name, as they stand in columns."""
    delete: EventHeader | None = None
    master: "tuple[str, _Row] | None" = None
    """The id that it points to, and the record that had it."""

    def chain(self, record_id: str) -> Iterator[tuple[str, "_Row"]]:
        yield record_id, self
        if self.master:
            yield from self.master[1].chain(self.master[0])


_UNKNOWN = _Row({})
"""It matches no id, and keeps the id that it stands under from being filled by another record."""


def _around(deletes: Sequence[EventHeader], event: EventHeader) -> tuple[EventHeader | None, EventHeader | None]:
    """The last of `deletes` before the event, and the first from it on."""
    place = bisect_left(deletes, event.serial, key=_SERIAL)
    return deletes[place - 1] if place else None, deletes[place] if place < len(deletes) else None


class EventVisibility:
    """Judges one object's events for one caller. Make it before the transaction, since it opens the masters."""

    def __init__(self, scope: RequestScope, accessor: ObjectAccessor) -> None:
        self.accessor, self._now = accessor, scope.actor.now
        self._hooks = scope.find_hooks if "afterFind" in accessor.hooks.by_event else None
        self._organizations = (*scope.principal.wall, SHARED)
        self._scope = accessor.access.scope(Purpose.READ)
        self._words = words = set(re.findall(r"\w+", self._scope.text))
        self._levels = [accessor]
        """The object, and then each master whose table the scope reads."""
        while (link := self._levels[-1].object.definition.master) and link.reference in accessor.access.objects:
            master = scope.open(link.reference)
            if master is None or master in self._levels or master.object.table.text not in words:
                break
            self._levels.append(master)
        self._names = [
            [name for name, column in level.object.columns.items() if name in (ID, _CREATED_AT) or column.text in words]
            for level in self._levels
        ]

    def visible(self, statements: Statements, events: Sequence[EventHeader]) -> list[EventHeader]:
        if self._scope is FALSE or not events:
            return []
        deletes = reading.deletes(
            statements.tx, events[0].table_id, {event.record_id for event in events}, self._organizations
        )
        ends = {event: _around(deletes.get(event.record_id, ()), event)[1] for event in events}
        live = self.live(statements, list({event.record_id for event, end in ends.items() if end is None}))
        deleted = self._deleted(statements, list({end for end in ends.values() if end}))
        return [event for event, end in ends.items() if (end in deleted if end else event.record_id in live)]

    def live(self, statements: Statements, ids: Sequence[str]) -> set[str]:
        """Those of these records that the caller may read."""
        rows = statements.select(self.accessor, Purpose.READ, Sql(ID), statements.among(ids))
        found = [record_id for (record_id,) in rows]
        return self._hooks.passing_ids(self.accessor, found) if self._hooks and found else set(found)

    def _deleted(self, statements: Statements, deletes: list[EventHeader]) -> set[EventHeader | None]:
        rows = waiting = list(self._as_deleted(statements, 0, deletes).values())
        for level in range(1, len(self._levels)):
            rows = self._find_masters(statements, level, rows)
        passed: set[EventHeader | None] = set()
        while waiting:
            tables, waiting = self._fill_tables(waiting)
            stand_ins = [self._stand_in(statements, level, list(table.values())) for level, table in enumerate(tables)]
            query = sql(
                "WITH {} SELECT id FROM {} WHERE {}", joined(", ", stand_ins), self.accessor.source, self._scope
            )
            passed |= {tables[0][found].delete for (found,) in statements.rows(query)}
        if self._hooks:
            for event, text in reading.with_changes(statements.tx, list(filter(None, passed))):
                if not self._hooks.passing(self.accessor, [self._last_values(event, text)]):
                    passed.remove(event)
        return passed

    def _last_values(self, delete: EventHeader, text: str) -> dict[str, Any]:
        changes, record = jsontext.load(text), dict[str, Any]({ID: delete.record_id})
        for name, column in self.accessor.object.rows.layout.columns.items():
            column_id, *values = changes.get(str(column.field_id), (None,))
            record[name] = values[0] if column_id == column.id and values else None
        return record

    def _as_deleted(self, statements: Statements, level: int, deletes: list[EventHeader]) -> dict[EventHeader, _Row]:
        """Without a record for which a tested value is unknown: the field came later, or has changed type since."""
        subject, rows = self._levels[level].object, {}
        columns = {name: subject.rows.layout.columns[name] for name in self._names[level] if name != ID}
        for event, text in reading.with_changes(statements.tx, deletes):
            changes, values = jsontext.load(text), {ID: event.record_id}
            for name, column in columns.items():
                column_id, *before_and_after = changes.get(str(column.field_id), (None,))
                if column_id == column.id and before_and_after:
                    field, value = subject.fields[name], before_and_after[0]
                    is_number = field.kind is Kind.NUMBER
                    values[name] = statements.dialect.number(value) if is_number else encoded(field, value)
                elif subject.columns[name].text in self._words:
                    break
            else:
                rows[event] = _Row(values, event)
        return rows

    def _find_masters(self, statements: Statements, level: int, details: list[_Row]) -> list[_Row]:
        """Gives each of `details` the master that it had, and returns the masters."""
        accessor, names, link = (
            self._levels[level],
            self._names[level],
            self._levels[level - 1].object.definition.master,
        )
        assert link
        linked = {row: master_id for row in details if (master_id := row.values.get(link.name))}
        deletes = reading.deletes(
            statements.tx, accessor.object.rows.layout.table_id, set(linked.values()), self._organizations
        )
        crosses_wall = accessor.object.definition.walled and not self._levels[level - 1].object.definition.walled
        reused_at = cache(partial(reading.next_serial, statements.tx))

        def end_of_master(delete: EventHeader, master_id: str) -> EventHeader | None:
            """A cascade may have deleted the master just before its detail."""
            earlier, later = _around(deletes.get(master_id, ()), delete)
            return earlier if earlier and ((again := reused_at(earlier)) is None or again > delete.serial) else later

        ends = {row: row.delete and end_of_master(row.delete, master_id) for row, master_id in linked.items()}
        deleted = self._as_deleted(statements, level, list({end for end in ends.values() if end}))
        columns = joined(", ", [accessor.object.columns[name] for name in names])
        among = statements.among(list({linked[row] for row, end in ends.items() if end is None}))
        found = statements.select(accessor, Purpose.UPKEEP, columns, among)
        live = {values[0]: _Row(dict(zip(names, values, strict=True))) for values in found}
        for row, end in ends.items():
            master = deleted.get(end) if end else live.get(linked[row])
            row.master = (
                linked[row],
                _UNKNOWN if master is None or self._came_later(master, row, crosses_wall) else master,
            )
        return [*deleted.values(), *live.values()]

    def _came_later(self, master: _Row, detail: _Row, crosses_wall: bool) -> bool:
        """Another record may have the id of a master whose delete has expired, or is another organization's."""
        if detail.delete is None or (not crosses_wall and detail.delete.at >= self._now - RETENTION):
            return False
        created_at = master.values.get(_CREATED_AT)
        return not isinstance(created_at, str) or created_at > clock.iso(detail.delete.at)

    def _fill_tables(self, rows: list[_Row]) -> tuple[list[dict[str, _Row]], list[_Row]]:
        """For each level, rows by id. Also those that must wait, for lack of room or because an id is taken."""
        tables: list[dict[str, _Row]] = [{} for _ in self._levels]
        room, waiting = max(1, _PARAMETERS // sum(map(len, self._names))), []
        for row in rows:
            placed = list(zip(tables, row.chain(row.values[ID]), strict=False))
            if len(tables[0]) < room and all(table.get(key, each) is each for table, (key, each) in placed):
                for table, (key, each) in placed:
                    table[key] = each
            else:
                waiting.append(row)
        return tables, waiting

    def _stand_in(self, statements: Statements, level: int, rows: list[_Row]) -> Sql:
        subject, names = self._levels[level].object, self._names[level]
        schema = backend_of(statements.tx).schema
        casts = ", ".join(schema.typed_parameter(ColumnType.of(subject.fields[name])) for name in names)
        listed = [Sql(f"({casts})", tuple(row.values.get(name) for name in names)) for row in rows or [_UNKNOWN]]
        columns = joined(", ", [subject.columns[name] for name in names])
        return sql("{}({}) AS (VALUES {})", subject.table, columns, joined(", ", listed))
