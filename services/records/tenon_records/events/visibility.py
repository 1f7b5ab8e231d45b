"""Which events a caller may see: those of the records that pass the same scope as a read.

An id can be used again, so an event belongs to the record that the next delete of its id ended, or else to the live
row. A deleted record is judged on the values in its delete event. They stand in for its table, under the table's own
name, and so do its masters and the records that policies follow it to, which may have been deleted too.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

import msgspec

from tenon_model import clock, jsontext
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.sharing import SHARES
from tenon_records.access.statements import Statements
from tenon_records.schema.snapshots import Principal
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.events import reading
from tenon_store.events.log import SHARED
from tenon_store.events.reading import EventHeader
from tenon_store.events.retention import RETENTION
from tenon_store.sql.fragments import FALSE, Sql, any_of, joined, sql
from tenon_store.tables.encoding import encoded

_CREATED_AT = "created_at"
_LIVE_SHARES = "live_shares"
_PARAMETERS = 5_000
_SERIAL = attrgetter("serial")


class _Row(msgspec.Struct, eq=False):
    """A record as it was deleted, or as it is."""

    values: dict[str, Any]
    """By field name, as they stand in columns."""
    delete: EventHeader | None = None
    links: "list[tuple[str, str, _Row]]" = msgspec.field(default_factory=list)
    """For each lookup that the scope follows: the object, the id, and the record that had it."""
    unknown: set[str] = msgspec.field(default_factory=set)
    """The lookups whose records cannot be told."""

    def reached(self) -> Iterator[tuple[str, str, "_Row"]]:
        for link in self.links:
            yield link
            yield from link[2].reached()

    def equals(self, other: "_Row") -> bool:
        return (self.delete, self.values) == (other.delete, other.values)


class _Step(msgspec.Struct, frozen=True):
    """A lookup that the scope follows."""

    source: ObjectAccessor
    link: Field
    target: ObjectAccessor
    in_policy: bool


_UNKNOWN = _Row({})
"""It matches no id, and keeps the id that it stands under from being filled by another record."""


def _around(deletes: Sequence[EventHeader], event: EventHeader) -> tuple[EventHeader | None, EventHeader | None]:
    """The last of `deletes` before the event, and the first from it on."""
    place = bisect_left(deletes, event.serial, key=_SERIAL)
    return deletes[place - 1] if place else None, deletes[place] if place < len(deletes) else None


def organizations_of(principal: Principal) -> frozenset[str]:
    """Those whose events may be for this caller."""
    return frozenset((*principal.wall, SHARED))


class EventVisibility:
    """Judges one object's events for one caller. Make it before the transaction, since it opens the masters."""

    def __init__(self, scope: RequestScope, accessor: ObjectAccessor) -> None:
        self.accessor, self._now = accessor, scope.actor.now
        self._hooks = scope.find_hooks if "afterFind" in accessor.hooks.by_event else None
        self._organizations = organizations_of(scope.principal)
        self._scope = accessor.access.scope(Purpose.READ)
        self._words = words = set(re.findall(r"\w+", self._scope.text))
        self._steps: dict[tuple[str, ...], _Step] = {}
        """By the lookups that lead there, each after those before it."""
        access, reached = accessor.access, dict[tuple[str, ...], ObjectAccessor]({(): accessor})
        for path in sorted({*access.master_paths, *access.policy_paths}):
            if (source := reached.get(path[:-1])) and source.object.columns[path[-1]].text in words:
                link = source.field(path[-1])
                if (target := scope.open(link.reference or "")) and target.object.table.text in words:
                    reached[path] = target
                    self._steps[path] = _Step(source, link, target, path in access.policy_paths)
        self._accessors = {each.name: each for each in reached.values()}
        self._names = {
            each.name: [
                n for n, column in each.object.columns.items() if n in (ID, _CREATED_AT) or column.text in words
            ]
            for each in reached.values()
        }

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
        rows: dict[tuple[str, ...], list[_Row]] = {
            (): list(self._as_deleted(statements, self.accessor, deletes).values())
        }
        doubtful: set[_Row] = set()
        for path, step in self._steps.items():
            rows[path] = self._follow(statements, step, rows[path[:-1]])
            if step.in_policy:  # which might admit a row for what an unknown record is not
                doubtful.update(row for row in rows[path[:-1]] if step.link.name in row.unknown)
        waiting = [row for row in rows[()] if doubtful.isdisjoint([row, *(each for *_, each in row.reached())])]
        passed: set[EventHeader | None] = set()
        while waiting:
            tables, judged, waiting = self._fill_tables(waiting)
            stand_ins = [self._stand_in(statements, name, list(table.values())) for name, table in tables.items()]
            scope = self._scope
            if SHARES in self._words:
                stand_ins.append(self._shares_of_live(statements, tables))
                scope = Sql(scope.text.replace(SHARES, _LIVE_SHARES), scope.values)
            query = sql("WITH {} SELECT id FROM {} WHERE {}", joined(", ", stand_ins), self.accessor.source, scope)
            passed |= {judged[found].delete for (found,) in statements.rows(query) if found in judged}
        if self._hooks:
            for event, text in reading.with_changes(statements.tx, list(filter(None, passed))):
                if not self._hooks.passing(self.accessor, [self._last_values(event, text)]):
                    passed.remove(event)
        return passed

    def _shares_of_live(self, statements: Statements, tables: dict[str, dict[str, _Row]]) -> Sql:
        """A deleted record has no shares. Those under its id are of a later record."""
        tests = (
            sql(
                f"(table_id = {self._accessors[name].object.rows.layout.table_id} AND {{}})",
                statements.dialect.among(Sql("record_id"), live),
            )
            for name, rows in tables.items()
            if (live := [key for key, row in rows.items() if row.delete is None])
        )
        return sql(f"{_LIVE_SHARES} AS (SELECT * FROM {SHARES} WHERE {{}})", any_of(tests))

    def _last_values(self, delete: EventHeader, text: str) -> dict[str, Any]:
        changes = jsontext.load(text)
        record: dict[str, Any] = {ID: delete.record_id}
        for name, column in self.accessor.object.rows.layout.columns.items():
            column_id, *values = changes.get(str(column.field_id), (None,))
            record[name] = column.present(column_id, values[0]) if column.continues(column_id) and values else None
        return record

    def _as_deleted(
        self, statements: Statements, accessor: ObjectAccessor, deletes: list[EventHeader]
    ) -> dict[EventHeader, _Row]:
        """Without a record for which a tested value is unknown: the field came later, or has changed type since."""
        subject, rows = accessor.object, {}
        columns = {name: subject.rows.layout.columns[name] for name in self._names[accessor.name] if name != ID}
        for event, text in reading.with_changes(statements.tx, deletes):
            changes, values = jsontext.load(text), {ID: event.record_id}
            for name, column in columns.items():
                column_id, *before_and_after = changes.get(str(column.field_id), (None,))
                if column.continues(column_id) and before_and_after:
                    typed, value = subject.fields[name], column.present(column_id, before_and_after[0])
                    is_number = typed.kind is Kind.NUMBER
                    values[name] = statements.dialect.number(value) if is_number else encoded(typed, value)
                elif subject.columns[name].text in self._words:
                    break
            else:
                rows[event] = _Row(values, event)
        return rows

    def _follow(self, statements: Statements, step: _Step, details: list[_Row]) -> list[_Row]:
        """Gives each of `details` the record that it pointed to, and returns those records."""
        accessor, names, link = step.target, self._names[step.target.name], step.link
        linked = {row: master_id for row in details if (master_id := row.values.get(link.name))}
        deletes = reading.deletes(
            statements.tx, accessor.object.rows.layout.table_id, set(linked.values()), self._organizations
        )
        crosses_wall = accessor.object.definition.walled and not step.source.object.definition.walled
        reused_at = cache(partial(reading.next_serial, statements.tx))

        def end_of_master(delete: EventHeader, master_id: str) -> EventHeader | None:
            """A cascade may have deleted the master just before its detail."""
            earlier, later = _around(deletes.get(master_id, ()), delete)
            return earlier if earlier and ((again := reused_at(earlier)) is None or again > delete.serial) else later

        ends = {row: row.delete and end_of_master(row.delete, master_id) for row, master_id in linked.items()}
        deleted = self._as_deleted(statements, accessor, list({end for end in ends.values() if end}))
        columns = joined(", ", [accessor.object.columns[name] for name in names])
        among = statements.among(list({linked[row] for row, end in ends.items() if end is None}))
        found = statements.select(accessor, Purpose.UPKEEP, columns, among)
        live = {values[0]: _Row(dict(zip(names, values, strict=True))) for values in found}
        for row, end in ends.items():
            master = deleted.get(end) if end else live.get(linked[row])
            if master is None or self._came_later(master, row, crosses_wall):
                master = _UNKNOWN
                row.unknown.add(link.name)
            row.links.append((accessor.name, linked[row], master))
        return [*deleted.values(), *live.values()]

    def _came_later(self, master: _Row, detail: _Row, crosses_wall: bool) -> bool:
        """Another record may have the id of a master whose delete has expired, or is another organization's."""
        if detail.delete is None or (not crosses_wall and detail.delete.at >= self._now - RETENTION):
            return False
        created_at = master.values.get(_CREATED_AT)
        return not isinstance(created_at, str) or created_at > clock.iso(detail.delete.at)

    def _fill_tables(self, rows: list[_Row]) -> tuple[dict[str, dict[str, _Row]], dict[str, _Row], list[_Row]]:
        """For each object, rows by id. Then those of `rows` that are in them, and those that must wait.

        One waits for lack of room, or because an id is taken. One that needs two records of one id is left out.
        """
        tables: dict[str, dict[str, _Row]] = {name: {} for name in self._names}
        width = sum(len(self._names[each.name]) for each in (self.accessor, *(s.target for s in self._steps.values())))
        judged: dict[str, _Row] = {}
        waiting = []
        for row in rows:
            needed = [(self.accessor.name, row.values[ID], row), *row.reached()]
            if len({(name, key, each.delete, each is _UNKNOWN) for name, key, each in needed}) > len(
                {n[:2] for n in needed}
            ):
                continue
            if len(judged) * width < _PARAMETERS and all(
                tables[n].get(key, each).equals(each) for n, key, each in needed
            ):
                judged[row.values[ID]] = row
                for name, key, each in needed:
                    tables[name][key] = each
            else:
                waiting.append(row)
        return tables, judged, waiting

    def _stand_in(self, statements: Statements, name: str, rows: list[_Row]) -> Sql:
        subject, names = self._accessors[name].object, self._names[name]
        schema = backend_of(statements.tx).schema
        casts = ", ".join(schema.typed_parameter(ColumnType.of(subject.fields[name])) for name in names)
        listed = [Sql(f"({casts})", tuple(row.values.get(name) for name in names)) for row in rows or [_UNKNOWN]]
        columns = joined(", ", [subject.columns[name] for name in names])
        return sql("{}({}) AS (VALUES {})", subject.table, columns, joined(", ", listed))
