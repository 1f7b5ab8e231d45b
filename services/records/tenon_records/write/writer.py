"""Takes one run of operations through its steps: the lock, access, the row writer, and the rows as they are left."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict

from tenon_logic.hooks import Dispatch
from tenon_model import jsontext, limits
from tenon_model.admission import memory
from tenon_model.admission.interpreter import paced
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import admits
from tenon_records.schema.platform import PlatformObject
from tenon_records.write import platform, sizes
from tenon_records.write.admission import LockedRecord, admitted
from tenon_records.write.deletes import Deleter
from tenon_records.write.files import CallerFiles
from tenon_records.write.hooks import refreshed
from tenon_records.write.lookups import CallerReferences
from tenon_records.write.member_references import MemberReferences
from tenon_records.write.operations import Operation, as_id
from tenon_records.write.outcomes import Written, as_refusal
from tenon_records.write.unit import UnitOfWork
from tenon_rpc import deadlines
from tenon_store.backends.base.dialect import RowLock
from tenon_store.events.log import Action, Cause
from tenon_store.sql.fragments import Sql, joined
from tenon_store.tables.row_changes import InterdependentError, RowChange, RowResult
from tenon_store.tables.row_writer import RowWriter

_AS_LEFT = {Action.CREATE: Purpose.INSERTED, Action.UPDATE: Purpose.UPDATED}


class Writer:
    """The writer of one request's operations, as its caller."""

    def __init__(self, unit: UnitOfWork, operations: Sequence[Operation], cause: Cause = Cause.REQUEST) -> None:
        """`operations` are all that it will be given, so that what they share is looked up once."""
        self._unit, self._statements, self._cause = unit, unit.statements, cause
        self._places = {id(operation): place for place, operation in enumerate(operations)}
        self._answered = 0
        """Bytes of the results so far. Once an answer could not hold them, further ones are abridged."""
        self._members = MemberReferences(unit.scope)
        self._members.prefetch(operations)
        self._deleter = Deleter(unit, self._rows, cause)
        if len(operations) > 1 and all(operation.action == "delete" for operation in operations):
            self._deleter.prefetch([(operation.accessor, operation.id) for operation in operations])

    def apply(self, run: Sequence[Operation], *, keep_going: bool = False) -> list[Written | TenonError]:
        """The results end with the first refusal, unless `keep_going`. A refusal among them has written nothing.

        One that is raised, like an InterdependentError, is of some operation, and the run must be rolled back.
        """
        if isinstance(run[0].accessor.object, PlatformObject):
            return self._in_turn(run, keep_going)
        results = self._results(run, keep_going)
        if isinstance(results[-1], TenonError) and run[0].accessor.hooks.reach_records:
            raise results[-1]  # which undoes what its hooks wrote
        return results

    def _results(self, run: Sequence[Operation], keep_going: bool) -> list[Written | TenonError]:
        deadlines.remaining()
        accessor, deletes = run[0].accessor, run[0].action == "delete"
        if len(run) > 1 and not deletes:
            sizes.check_defaults(accessor, sum(operation.action != "update" for operation in run))
        self._unit.guard(accessor, deletes=deletes)
        found = self._locked(run, deletes)
        results: dict[int, Written | TenonError] = {}
        changes: dict[int, RowChange] = {}
        for place, operation in enumerate(paced(run)):
            try:
                changes[place] = self._change(operation, found.get(operation.id))
            except TenonError as error:
                results[place] = self._kept(as_refusal(error)) if keep_going else as_refusal(error)
                if not keep_going:
                    break
        dispatches = [self._dispatch(run[place]) for place in changes] if accessor.hooks.on_write else []
        if changes and deletes:
            by_version = any(operation.if_match for operation in run)
            touched = self._deleter.delete(accessor, list(changes.values()), by_version=by_version)
            if any(run[place].id in touched for place in results):
                raise InterdependentError
            with self._deleter.finishing():
                self._after(accessor, [(change, {}) for change in changes.values()], dispatches)
            results |= {place: Written(accessor.name, {ID: change.id}, {}) for place, change in changes.items()}
        elif changes:
            written = self._write(accessor, list(changes.values()), dispatches, keep_going)
            results.update(zip(changes, written, strict=False))
        ordered = []
        for place in range(len(run)):
            ordered.append(results[place])
            if isinstance(results[place], TenonError) and not keep_going:
                break
        return ordered

    def _in_turn(self, run: Sequence[Operation], keep_going: bool) -> list[Written | TenonError]:
        """For one of the platform's objects, whose rows have no hooks and no dependants."""
        results: list[Written | TenonError] = []
        for operation in run:
            deadlines.remaining()
            try:
                results.append(self._platform_row(operation))
            except TenonError as error:
                results.append(self._kept(as_refusal(error)))
                if not keep_going:
                    break
        return results

    def _platform_row(self, operation: Operation) -> Written:
        accessor, deletes = operation.accessor, operation.action == "delete"
        change = admitted(self._unit.scope, operation, self._locked([operation], deletes).get(operation.id))
        if (result := platform.write_row(self._unit, accessor, change)).failures:
            raise _invalid(accessor, result.failures)
        if deletes:
            return Written(accessor.name, {ID: change.id}, {})
        return self._as_left(accessor, Purpose.UPKEEP, {result.id: (change, result)})[result.id]

    def _dispatch(self, operation: Operation) -> Dispatch:
        options = self._unit.options or ({"where": {ID: operation.id}} if operation.id else {})
        return Dispatch(self._places[id(operation)], len(self._places) > 1 or options.get("multi") is True, options)

    def _change(self, operation: Operation, found: LockedRecord | None) -> RowChange:
        """Admitted, and as its before-hooks leave it."""
        if isinstance(operation.early, TenonError):
            raise operation.early
        if operation.early:
            return operation.early
        change = admitted(self._unit.scope, operation, found)
        if not (accessor := operation.accessor).hooks.on_write:
            return change
        change = self._unit.hooks.of(accessor).before(change, self._dispatch(operation))
        if accessor.hooks.reach_records:
            self._deleter.forget()
        return refreshed(self._statements, accessor, change)

    def _after(
        self, accessor: ObjectAccessor, stored: Sequence[tuple[RowChange, Document]], dispatches: Sequence[Dispatch]
    ) -> None:
        for (change, values), dispatch in zip(stored, dispatches, strict=False):
            self._unit.hooks.of(accessor).after(change, values, dispatch)

    def _rows(self, accessor: ObjectAccessor, changes: Sequence[RowChange], *, divisible: bool = False) -> RowWriter:
        unit, assigned = self._unit, _assigned_ids(accessor, changes)
        references = CallerReferences(unit, accessor, self._members, divisible=divisible, assigned=assigned)
        actor, quotas = unit.scope.actor, unit.scope.principal.quotas
        return RowWriter(
            unit.tx, accessor.object.rows, actor, references, deadlines.remaining, quotas, CallerFiles(unit, accessor)
        )

    def _locked(self, run: Sequence[Operation], deletes: bool) -> dict[str, LockedRecord]:
        if not (ids := [operation.id for operation in run if operation.action != "create" and operation.id]):
            return {}
        accessor, everything = run[0].accessor, run[0].accessor.everything
        purpose, lock = (Purpose.DELETE, RowLock.DELETE) if deletes else (Purpose.UPDATE, RowLock.UPDATE)
        columns = joined(", ", [everything.columns, admits(accessor, purpose)])
        room, wanted = sizes.PIECE_BYTES if len(run) > 1 else sizes.ANY_SIZE, self._statements.among(ids)
        rows = self._statements.select_within(
            accessor, Purpose.FIND, columns, wanted, lock, width=everything.width + 1, room=room
        )
        if rows is None:
            raise sizes.PieceTooLargeError
        return {row[0]: LockedRecord(everything.stored(row), bool(row[-1])) for row in rows}

    def _write(
        self, accessor: ObjectAccessor, changes: list[RowChange], dispatches: list[Dispatch], keep_going: bool
    ) -> list[Written | TenonError]:
        self._deleter.forget()
        results = self._rows(accessor, changes, divisible=True).write(changes, self._cause, keep_going=keep_going)
        self._statements.note_writes(len(results))
        for change, result in zip(changes, results, strict=False):
            if change.previous and not result.failures:
                sizes.check_growth(accessor, change.previous, result.values)
        written: dict[str, Written] = {}
        for action, purpose in _AS_LEFT.items():
            stored = {
                result.id: (change, result)
                for change, result in zip(changes, results, strict=False)
                if change.action is action and not result.failures
            }
            if stored and action is Action.CREATE and accessor.object.is_all_stored and accessor.access.inserts_freely:
                written |= self._as_inserted(accessor, [result for _, result in stored.values()])
            elif stored:
                written |= self._as_left(accessor, purpose, stored)
        if accessor.hooks.by_event or self._unit.scope.schema.has_find_hooks:
            for change, result, dispatch in zip(changes, results, dispatches, strict=False):
                if not result.failures:
                    self._unit.hooks.of(accessor).after(change, result.values, dispatch)
            self._revise(accessor, written, [change.id for change in changes if change.previous])
        kept = self._kept if keep_going else as_refusal
        return [kept(_invalid(accessor, each.failures)) if each.failures else written[each.id] for each in results]

    def _kept(self, refusal: TenonError) -> TenonError:
        if self._answered > limits.ANSWER_BYTES:
            return TenonError(refusal.reason, refusal.message)
        self._count([refusal.message, refusal.details])
        return refusal

    def _revise(self, accessor: ObjectAccessor, written: dict[str, Written], updated: list[str]) -> None:
        """An answer has the record as after-hooks left it, and no stored record that a find hook keeps back."""
        statements, readable = self._statements, accessor.readable
        if accessor.hooks.reach_records:
            shown = [record_id for record_id, each in written.items() if len(each.record) > 1]
            for row in statements.select(accessor, Purpose.UPKEEP, readable.columns, statements.among(shown)):
                self._answered -= len(jsontext.encode(written[row[0]].record))
                record = self._answer(accessor, row)
                written[row[0]] = written[row[0]]._replace(record=record or {ID: row[0]}, abridged=record is None)
        if updated := [record_id for record_id in updated if record_id in written]:
            for record_id in set(updated) - self._unit.hooks.readable(accessor, updated):
                written[record_id] = written[record_id]._replace(record={ID: record_id})

    def _count(self, result: Any) -> None:
        self._answered += len(jsontext.encode(result))
        memory.require(self._answered)

    def _as_inserted(self, accessor: ObjectAccessor, results: list[RowResult]) -> dict[str, Written]:
        """As `_as_left`, where reading the rows back could neither refuse one nor add to it."""
        shown, written = [name for name in accessor.object.fields if name not in accessor.access.hidden], {}
        for result in paced(results):
            deadlines.remaining()
            if is_full := self._answered > limits.ANSWER_BYTES:
                record = {ID: result.id}
            else:
                self._count(record := {name: result.values[name] for name in shown})
            written[result.id] = Written(accessor.name, record, result.dropped, is_full)
        return written

    def _as_left(
        self, accessor: ObjectAccessor, purpose: Purpose, stored: dict[str, tuple[RowChange, RowResult]]
    ) -> dict[str, Written]:
        statements, readable, written = self._statements, accessor.readable, {}
        ids, room = statements.among(list(stored)), limits.ANSWER_BYTES - self._answered
        whole = statements.select_within(accessor, purpose, readable.columns, ids, width=readable.width, room=room)
        if (rows := whole) is None:
            self._answered, rows = limits.ANSWER_BYTES + 1, statements.select(accessor, purpose, Sql(ID), ids)
        if len(rows) < len(stored):
            message = f"A row policy, or the record's master, forbids you to leave a {quoted(accessor.name)} record so."
            raise accessor.access.denial(f"{message} Use other values, or ask an administrator.")
        for row in rows:
            deadlines.remaining()
            change, result = stored[row[0]]
            is_shown = purpose is Purpose.INSERTED or accessor.access.may_read(change.organization)
            record = self._answer(accessor, row) if is_shown else {ID: result.id}
            written[result.id] = Written(accessor.name, record or {ID: result.id}, result.dropped, record is None)
        return written

    def _answer(self, accessor: ObjectAccessor, row: Sequence[Any]) -> Document | None:
        """None once the answer is full."""
        if self._answered > limits.ANSWER_BYTES:
            return None
        try:
            record = accessor.readable.answered(row, self._unit.scope.actor)
        except memory.AnswerTooLargeError:
            self._answered = limits.ANSWER_BYTES + 1
            return None
        self._count(record)
        return record


def _assigned_ids(accessor: ObjectAccessor, changes: Sequence[RowChange]) -> set[str]:
    """Those that hooks have put in lookups, unless the caller has given them too."""
    if not any(change.assigned for change in changes):
        return set()
    assigned, given = set[str](), set[str]()
    for change in changes:
        for link in accessor.object.lookups:
            value = change.given.get(link.name)
            ids = map(as_id, value if isinstance(value, list) else [value])
            (assigned if link.name in change.assigned else given).update(ids)
    return assigned - given


def _invalid(accessor: ObjectAccessor, failures: list[FieldError]) -> TenonError:
    fields = accessor.object.fields
    listed = [
        asdict(failure) | {"label": fields[failure.field].label if failure.field in fields else failure.field}
        for failure in failures[: limits.LISTED_ISSUES]
    ]
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return TenonError(Reason.VALIDATION_FAILED, f"{failures[0].message}{more}", object=accessor.name, fields=listed)
