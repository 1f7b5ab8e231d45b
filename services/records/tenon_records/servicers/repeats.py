"""Applies a write once for its request id. A repeat gets the first outcomes, as far as its caller may read them."""

import hashlib
from collections.abc import Callable, Sequence

import msgspec
import sqlalchemy as sa

from tenon_model import jsontext
from tenon_model.admission.memory import AnswerBudget, AnswerTooLargeError
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.events.visibility import EventVisibility, organizations_of
from tenon_records.write.operations import Operation
from tenon_records.write.outcomes import Outcome, Unwritten, Written
from tenon_records.write.unit import UnitOfWork
from tenon_store.events import reading
from tenon_store.queries import chunks
from tenon_store.request_log import Request, RequestLog, StoredAnswer
from tenon_store.sql.fragments import Sql
from tenon_store.tables.catalog import events

_WITHHELD = "It was not written when this request was first sent. The details are no longer kept."


class _Step(msgspec.Struct, array_like=True):
    """One operation's outcome, without any value."""

    id: str
    dropped: dict[str, str]
    refusal: str | None


class _Reading(msgspec.Struct, array_like=True):
    """How the caller read an object at the time of the write."""

    access: str
    """Differs once they may read other rows or fields."""
    sources: dict[str, str]
    """By field name: the column that the value came from, or how it was computed."""

    @classmethod
    def of(cls, accessor: ObjectAccessor) -> "_Reading":
        access, layout = accessor.access, accessor.object.rows.layout
        terms = access.scope(Purpose.READ), accessor.everything.columns, sorted(access.hidden), sorted(access.withheld)
        sources = {
            name: str(column.id) if (column := layout.columns.get(name)) else f"{layout.table_id} {field.formula}"
            for name, field in accessor.object.fields.items()
            if name not in access.hidden
        }
        return cls(hashlib.sha256(repr(terms).encode()).hexdigest(), sources)


class _Contents(msgspec.Struct, array_like=True):
    """The part of an answer that holds values."""

    at: int
    readings: dict[str, _Reading]
    documents: list[Document]
    """For each operation its record, or its refusal's `message` and `details`."""


def once(
    log: RequestLog,
    request: Request,
    unit: UnitOfWork,
    operations: Sequence[Operation],
    apply: Callable[[UnitOfWork, Sequence[Operation]], Sequence[Outcome]],
) -> Sequence[Outcome]:
    if first := log.find(unit.tx, request):
        return _repeated(unit, operations, first)
    outcomes = apply(unit, operations)
    accessors = {operation.accessor for operation in operations}
    steps, documents = [], []
    for operation, outcome in zip(operations, outcomes, strict=True):
        if isinstance(outcome, Written):
            steps.append(_Step(outcome.record[ID], outcome.dropped, None))
            documents.append(outcome.record)
        else:
            steps.append(_Step(operation.id, {}, outcome.code))
            documents.append({"message": outcome.message, "details": outcome.details})
    contents = _Contents(unit.scope.actor.now, {each.name: _Reading.of(each) for each in accessors}, documents)
    is_abridged = any(isinstance(outcome, Written) and outcome.abridged for outcome in outcomes)
    answer = StoredAnswer(jsontext.dump(steps), None if is_abridged else jsontext.dump(contents))
    quotas, actions = unit.scope.principal.quotas, {operation.action for operation in operations}
    written = sum(step.refusal is None for step in steps)
    # Deletes are never refused, so those that mostly miss must not pile up answers without end.
    if actions == {"delete"} and 2 * written < len(steps) and quotas.history_is_full(unit.tx, quotas.payer):
        return outcomes
    log.keep(unit.tx, request, answer, (each.object.rows.layout.table_id for each in accessors), quotas.payer)
    # A created row was checked as it was written. A failure, or an update that changes nothing, was not.
    if actions != {"delete"} and (actions != {"create"} or written < len(steps)):
        quotas.require_room(unit.tx, quotas.payer, grew=False)
    return outcomes


def _repeated(unit: UnitOfWork, operations: Sequence[Operation], first: StoredAnswer) -> list[Outcome]:
    steps = msgspec.json.decode(first.outline, type=list[_Step])
    contents = msgspec.json.decode(first.contents, type=_Contents) if first.contents else None
    ids: dict[ObjectAccessor, list[str]] = {}
    for operation, step in zip(operations, steps, strict=True):
        ids.setdefault(operation.accessor, []).append(step.id)
    budget = AnswerBudget("")
    filters = {accessor: _RepeatFilter(unit, accessor, wanted, contents, budget) for accessor, wanted in ids.items()}
    return [
        filters[operation.accessor].outcome(operation, step, contents.documents[index] if contents else None)
        for index, (operation, step) in enumerate(zip(operations, steps, strict=True))
    ]


class _RepeatFilter:
    """What a repeat may show of one object's records, judged by the caller's access at the time of the repeat."""

    def __init__(
        self,
        unit: UnitOfWork,
        accessor: ObjectAccessor,
        ids: list[str],
        contents: _Contents | None,
        budget: AnswerBudget,
    ) -> None:
        self._accessor, self._too_large = accessor, False
        try:
            self._current = _current(unit, accessor, ids, budget)
        except AnswerTooLargeError:
            rows = unit.statements.select(accessor, Purpose.READ, Sql(ID), unit.statements.among(ids))
            self._current, self._too_large = {record_id: {ID: record_id} for (record_id,) in rows}, True
        now = _Reading.of(accessor)
        then = contents.readings[accessor.name] if contents else _Reading("", {})
        self._same_access = then.access == now.access
        self._same_fields = {name for name, source in now.sources.items() if then.sources.get(name) == source}
        self._visible = set(self._current)
        if contents and (unread := set(ids) - self._visible):
            self._visible |= _visible_when_deleted(unit, accessor, unread, contents.at)
            # A write answers with its record even to a creator who cannot read it. So does a repeat, while nothing
            # has changed that could mean a loss of access: their rights, the record, a master or a share.
            if self._same_access and len(accessor.access.objects) == 1 and not accessor.access.follows_shares:
                self._visible |= unread - _updated_since(unit, accessor, list(unread), contents.at)
        if unit.scope.with_find_hooks([accessor]):
            self._visible = unit.hooks.readable(accessor, list(self._current))

    def outcome(self, operation: Operation, step: _Step, first: Document | None) -> Outcome:
        if step.refusal is None:
            record = {ID: step.id} if operation.action == "delete" else self._record(step.id, first)
            return Written(self._accessor.name, record, step.dropped, self._too_large and record is not first)
        if first and (not first["details"] or (self._same_access and step.id in self._visible)):
            return Unwritten(step.refusal, first["message"], first["details"])
        return Unwritten(step.refusal, _WITHHELD)

    def _record(self, record_id: str, first: Document | None) -> Document:
        if record_id not in self._visible:
            return {ID: record_id}
        if first is None:
            return self._current[record_id]
        if self._same_access and first.keys() <= self._same_fields:
            return first
        current, fields = self._current.get(record_id, {}), self._accessor.object.fields
        # A formula or a summary may have read something that is hidden now.
        return {ID: record_id} | {
            name: value if fields[name].stored else current.get(name)
            for name, value in first.items()
            if name in self._same_fields
        }


def _current(unit: UnitOfWork, accessor: ObjectAccessor, ids: list[str], budget: AnswerBudget) -> dict[str, Document]:
    selection, statements, records = accessor.readable, unit.statements, {}
    rows = statements.select_within(
        accessor, Purpose.READ, selection.columns, statements.among(ids), width=selection.width, room=budget.room
    )
    if rows is None:
        raise budget.refusal()
    for row in rows:
        records[row[0]] = selection.answered(row, unit.scope.actor)
        budget.spend(len(jsontext.encode(records[row[0]])))
    return records


def _visible_when_deleted(unit: UnitOfWork, accessor: ObjectAccessor, ids: set[str], at: int) -> set[str]:
    """Those that have been deleted since, and whose history the caller may see."""
    for name in accessor.access.objects:
        unit.object(name)  # or judging would open the masters inside the transaction
    deletes = reading.deletes(
        unit.tx, accessor.object.rows.layout.table_id, ids, organizations_of(unit.scope.principal)
    )
    ends = [end for each in deletes.values() if (end := next((event for event in each if event.at >= at), None))]
    return {event.record_id for event in EventVisibility(unit.scope, accessor).visible(unit.statements, ends)}


def _updated_since(unit: UnitOfWork, accessor: ObjectAccessor, ids: list[str], at: int) -> set[str]:
    later = sa.select(events.c.record_id).where(
        events.c.table_id == accessor.object.rows.layout.table_id, events.c.action == "update", events.c.at > at
    )
    later = later.where(events.c.organization_id.in_(organizations_of(unit.scope.principal)))
    return {found for some in chunks(ids) for found in unit.tx.scalars(later.where(events.c.record_id.in_(some)))}
