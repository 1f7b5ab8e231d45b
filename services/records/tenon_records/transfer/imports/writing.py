"""Writes staged rows in a unit of work, through the same path as any batch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import msgspec

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.folding import fold
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.accessors import Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.transfer.imports.conversion import Converter, RowError
from tenon_records.transfer.imports.matching import Finder, Found, identity, keys_of
from tenon_records.transfer.imports.options import Outcome, Plan, Source, StagedRow
from tenon_records.transfer.imports.staging import check_key, check_sources, enter
from tenon_records.write.batches import reported
from tenon_records.write.operations import Operation, make_ready
from tenon_records.write.outcomes import Unwritten, Written
from tenon_records.write.unit import UnitOfWork
from tenon_rpc.members import USERS, MemberCheck
from tenon_store.events.log import Cause
from tenon_store.tables import counters

Unlinked: TypeAlias = dict[int, Outcome]
"""By number, the rows that were written without the lookups that close a cycle, and wait for them."""

_MESSAGE_LENGTH = 500


class _Pending(msgspec.Struct):
    row: StagedRow
    operation: Operation
    outcome: Outcome | None = None
    assumed: set[str] = msgspec.field(default_factory=set)


class _DryRunError(TenonError):
    """Takes back what a dry run wrote."""


class RowImporter:
    """The writer of some rows of one import. It is made before the transaction, and does its slow work then."""

    def __init__(
        self,
        scope: RequestScope,
        name: str,
        plan: Plan,
        rows: Sequence[StagedRow],
        members: Callable[[], dict[str, Found]],
    ) -> None:
        self._plan, self._options, self._rows = plan, plan.options, rows
        self._accessor = accessor = enter(scope, name, plan.options)
        check_sources(accessor, plan)
        if not plan.options.run_automations:
            scope.start_no_automation()
        scope.actor = replace(scope.actor, historical=plan.options.historical)
        self._fields = fields = accessor.object.fields
        self._lookups = [(each, keys) for each in plan.sources if (keys := keys_of(scope, fields[each.field]))]
        for source, keys in self._lookups:
            check_key(source, keys)
        self.undo_bytes = 0
        """Of the values that the job has replaced and keeps. Past the limit, it keeps no more."""
        self._members = members() if any(fields[each.field].reference == USERS for each, _ in self._lookups) else {}
        self._numbers = {row.number for row in rows if not row.is_second}
        converter = Converter(plan, fields)
        self._pending = [self._converted(converter, row) for row in rows]
        make_ready(scope, [each.operation for each in self._pending if not each.row.is_second] or [self._blank()])
        scope.exclusive.add(name)  # so that no other import creates a record between the search for it and the write

    def write(self, unit: UnitOfWork, unlinked: Unlinked, *, is_first: bool, undoable: bool = False) -> list[Outcome]:
        """The outcomes of the rows that are done. It adds to and takes from `unlinked`."""
        with suppress(_DryRunError), unit.savepoint():
            if is_first:
                self._pass_brought_numbers(unit)
            for wave in self._waves():
                self._write(unit, wave, unlinked, undoable)
            if self._options.dry_run:
                raise _DryRunError(Reason.INTERNAL_ERROR, "")
        outcomes = [each.outcome for each in self._pending if each.outcome]
        for outcome in outcomes if self._options.dry_run else ():
            outcome.id = "" if outcome.action == "created" else outcome.id
        return outcomes

    def _blank(self) -> Operation:
        return Operation(self._accessor, "create")

    def _converted(self, converter: Converter, row: StagedRow) -> _Pending:
        try:
            if row.problem:
                raise RowError(*row.problem)
            return _Pending(row, Operation(self._accessor, "create", data=converter.values(row.cells)))
        except RowError as error:
            return _Pending(row, self._blank(), _failure(row, error))

    def _pass_brought_numbers(self, unit: UnitOfWork) -> None:
        """First of all, so that a row without a number draws none that a later row brings."""
        stored = self._accessor.object.rows.stored
        organization = unit.scope.actor.organization_id if stored.definition.walled else None
        unit.guard(self._accessor, deletes=False)
        for name, values in self._plan.highest_numbers.items():
            if name in self._fields and self._fields[name].autonumber:
                field_id = stored.layout.columns[name].field_id
                counters.pass_by(unit.tx, self._fields[name], field_id, [(organization, each) for each in values])

    def _waves(self) -> Iterator[list[_Pending]]:
        """No row of a wave names, or has the key of, another row of it."""
        wave: list[_Pending] = []
        numbers, keys = set[int](), set[Any]()
        for pending in self._pending:
            row, key = pending.row, self._loose_key(pending.operation.data)
            needed = [number for some in row.needs.values() for number in some] if row.needs else ()
            if row.number in numbers or key in keys or not numbers.isdisjoint(needed):
                yield wave
                wave, numbers, keys = [], set(), set()
            wave.append(pending)
            numbers.add(row.number)
            keys.update([key] if key else ())
        yield wave

    def _loose_key(self, data: Document) -> tuple[str, ...] | None:
        """A lookup is left out, since two texts may name one record."""
        names = self._options.match_fields
        if not names or not data.keys() >= set(names):
            return None
        return tuple(
            "" if self._fields[each].reference else repr(identity(self._fields[each], data[each])) for each in names
        )

    def _write(self, unit: UnitOfWork, wave: list[_Pending], unlinked: Unlinked, undoable: bool) -> None:
        firsts = {each.row.number: unlinked.pop(each.row.number, None) for each in wave if each.row.is_second}
        wave = [each for each in wave if self._takes_part(each, firsts.get(each.row.number))]
        finder = Finder(unit.scope, unit.statements, unit.hooks.readable)
        for source, keys in self._lookups:
            self._resolve(unit, finder, source, [source.key] if source.key else list(keys), wave)
        if self._options.match_fields:
            self._match(finder, [each for each in wave if not (each.outcome or each.row.is_second)])
        for each in wave if self._options.dry_run else ():
            self._assume_earlier_rows(each, firsts.get(each.row.number))
        writes = [each for each in wave if not each.outcome]
        previous = self._previous(unit, writes) if undoable else {}
        operations = [each.operation for each in writes]
        results = reported(unit, operations, atomic=False, persevere=True, cause=Cause.IMPORT) if writes else []
        for each, result in zip(writes, results, strict=True):
            each.outcome = _outcome(each, result, previous.get(each.operation.id))
        for each in wave:
            if each.row.postponed and each.outcome:
                _settle_cycle(each, each.outcome, firsts.get(each.row.number), unlinked)

    def _takes_part(self, pending: _Pending, first: Outcome | None) -> bool:
        """A row in a cycle is first written without the lookups that close it, and then with only those."""
        row, operation = pending.row, pending.operation
        if row.postponed:
            operation.data = {k: v for k, v in operation.data.items() if (k in row.postponed) == row.is_second}
        if row.is_second and first:
            operation.action, operation.id = "update", first.id
        elif row.is_second:
            pending.outcome = None
            return False
        return not pending.outcome

    def _resolve(self, unit: UnitOfWork, finder: Finder, source: Source, keys: list[str], wave: list[_Pending]) -> None:
        """Puts ids in place of the cells of one lookup."""
        lookup, name = self._fields[source.field], source.field
        holders = [each for each in wave if name in each.operation.data and not each.outcome]
        values = [each.operation.data[name] if lookup.multiple else [each.operation.data[name]] for each in holders]
        texts = {text for some in values for text in some if isinstance(text, str)}
        if lookup.reference == USERS:
            found = {text: self._member(keys, text) for text in texts}
            found |= _unlisted_members(unit, lookup, {text for text, ids in found.items() if ID in keys and not ids})
        else:
            target = unit.object(lookup.reference or "")
            found = finder.named(target, keys, texts) if target and texts else {}
        for pending, some in zip(holders, values, strict=True):
            try:
                ids = [self._id(pending, source, text, found) for text in some]
                pending.operation.data[name] = ids if lookup.multiple else ids[0]
            except RowError as error:
                pending.outcome = _failure(pending.row, error)

    def _member(self, keys: list[str], text: str) -> set[str]:
        forms = {ID: text, "email": text.lower(), "name": fold(text)}
        return next((ids for key in keys if (ids := self._members[key].get(forms[key]))), set())

    def _id(self, pending: _Pending, source: Source, text: Any, found: Found) -> Any:
        lookup, ids = self._fields[source.field], found.get(text) if isinstance(text, str) else None
        if ids and len(ids) > 1:
            message = f"{lookup.label} fits several {quoted(lookup.reference)} records. Give a unique value, or an id"
            raise RowError(lookup.name, "reference_ambiguous", message)
        if ids:
            return next(iter(ids))
        needs = (pending.row.needs or {}).get(lookup.name)
        if self._options.dry_run and needs and not self._numbers.issuperset(needs):
            pending.assumed.add(lookup.name)
        elif source.key or (lookup.system and lookup.readonly) or self._options.write_mode == "insert":
            whom = "member" if lookup.reference == USERS else f"{quoted(lookup.reference)} record that you may use"
            message = f"{lookup.label} is {quoted(text)}, which names no {whom}"
            raise RowError(lookup.name, "reference_not_found", message)
        return text  # the record may have that id already, which the write path lets it keep

    def _match(self, finder: Finder, wave: list[_Pending]) -> None:
        names, only_updates = self._options.match_fields, self._options.write_mode == "update"
        keys = [tuple(identity(self._fields[name], each.operation.data.get(name)) for name in names) for each in wave]
        found = finder.matching(self._accessor, names, {key for key in keys if None not in key})
        for pending, key in zip(wave, keys, strict=True):
            number, data, ids = pending.row.number, pending.operation.data, found.get(key, set())
            if len(ids) > 1:
                message = f"Several records have this {', '.join(names)}. Match by a unique field"
                pending.outcome = Outcome(number, "failed", "", names[0], "AMBIGUOUS_MATCH", message)
            elif ids:
                pending.operation.action, pending.operation.id = "update", next(iter(ids))
                kept = {ID, "updated_at", *names, *(name for name in data if self._fields[name].autonumber)}
                pending.operation.data = {name: value for name, value in data.items() if name not in kept}
            elif not data.keys() >= set(names) and (only_updates or self._options.skip_blank_match_key):
                pending.outcome = Outcome(number, "skipped", code="BLANK_MATCH_KEY")
            elif only_updates and None not in key:
                pending.outcome = Outcome(number, "skipped", code="NO_MATCH")
            elif only_updates:
                name = names[key.index(None)]
                message = f"{self._fields[name].label} is not valid, so it finds no record"
                pending.outcome = Outcome(number, "failed", "", name, "invalid_type", message)

    def _assume_earlier_rows(self, pending: _Pending, first: Outcome | None) -> None:
        """A dry run has taken its earlier steps back, and goes on as if their rows were there."""
        row, operation = pending.row, pending.operation
        for name in pending.assumed:
            del operation.data[name]
        if pending.outcome:
            return
        if first:
            pending.outcome = first
        elif row.repeats and row.repeats[1] not in self._numbers:
            names, earlier = row.repeats
            if tuple(names) == self._options.match_fields:
                pending.outcome = None if operation.id else Outcome(row.number, "updated")
            else:
                message = f"Row {earlier} has the same {', '.join(names)}. Use another value."
                pending.outcome = Outcome(row.number, "failed", "", names[0], Reason.UNIQUE_VIOLATION.name, message)

    def _previous(self, unit: UnitOfWork, writes: list[_Pending]) -> dict[str, Document]:
        """Of the records that will be updated, the values that the import may replace and the caller can read."""
        accessor, statements = self._accessor, unit.statements
        names = [each.field for each in self._plan.sources if each.field not in accessor.access.hidden]
        selection = Selection(accessor, [name for name in names if self._fields[name].kind not in MASKED])
        ids = [each.operation.id for each in writes if each.operation.id]
        if not ids or (room := limits.IMPORT_UNDO_BYTES - self.undo_bytes) < 0:
            return {}
        rows = statements.select_within(
            accessor, Purpose.READ, selection.columns, statements.among(ids), width=selection.width, room=room
        )
        previous = {row[0]: selection.stored(row) for row in rows or ()}
        self.undo_bytes += room + 1 if rows is None else len(jsontext.encode(previous))
        return previous


def _unlisted_members(unit: UnitOfWork, lookup: Field, texts: set[str]) -> Found:
    """By id alone: service accounts and banned members, and for an audit stamp former members too."""
    ids = {text for text in texts if len(text) <= limits.ID_BYTES and "\0" not in text}
    check = MemberCheck(unit.scope.schema.resolver, count_former=lookup.system and lookup.readonly)
    return {each: {each} for each in ids - check.outsiders(lookup, ids, unit.scope.actor.organization_id)}


def _outcome(pending: _Pending, result: Written | Unwritten, previous: Document | None) -> Outcome:
    number, operation = pending.row.number, pending.operation
    if isinstance(result, Written):
        outcome = Outcome(number, "updated" if operation.id else "created", result.record[ID])
        outcome.version = result.record.get("updated_at") or ""
        if previous is not None:
            changed = {*operation.data, *(pending.row.postponed or ())}
            outcome.previous = {name: value for name, value in previous.items() if name in changed}
        return outcome
    details = result.details or {}
    if failures := details.get("fields") if result.code == Reason.VALIDATION_FAILED.name else None:
        message = "; ".join(_with_value(each, operation.data) for each in failures)
        return Outcome(number, "failed", "", failures[0]["field"], failures[0]["code"], message[:_MESSAGE_LENGTH])
    return Outcome(number, "failed", "", str(details.get("field", "")), result.code, result.message[:_MESSAGE_LENGTH])


def _with_value(failure: Document, data: Document) -> str:
    """Says which name found no record, as the failure of an insert does."""
    cell = data.get(failure["field"]) if failure["code"] == "reference_not_found" else None
    return f"{failure['message']}: {quoted(cell)}" if isinstance(cell, str) else str(failure["message"])


def _failure(row: StagedRow, error: RowError) -> Outcome:
    return Outcome(row.number, "failed", "", error.field, error.code, error.message[:_MESSAGE_LENGTH])


def _settle_cycle(pending: _Pending, outcome: Outcome, first: Outcome | None, unlinked: Unlinked) -> None:
    """Its outcome is that of its second write, under the action of the first."""
    if first is None and outcome.action in ("created", "updated"):
        unlinked[outcome.row], pending.outcome = outcome, None
    elif first and outcome.action == "failed":
        outcome.id, outcome.error = first.id, f"{outcome.error.rstrip('.')}. The record was written without it."
    elif first:
        first.version, pending.outcome = outcome.version, first
