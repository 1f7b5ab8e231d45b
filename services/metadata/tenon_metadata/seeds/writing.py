"""Writes seed rows whose records and lookups are settled."""

from collections.abc import Callable, Iterator
from itertools import groupby

from sqlalchemy.engine import Connection

from tenon_logic.errors import ends_request
from tenon_metadata.seeds.hooks import SeedHooks
from tenon_metadata.seeds.references import SeedReferences
from tenon_metadata.seeds.rows import SeedRow, SeedTarget
from tenon_model import limits
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.values import BadValueError, is_missing, normalised
from tenon_model.objects.variables import Actor
from tenon_rpc.members import MemberCheck
from tenon_store.deadlines import check_deadline
from tenon_store.events.log import Action, Cause
from tenon_store.queries import chunks
from tenon_store.savepoints import savepoint
from tenon_store.tables.row_changes import RowChange, RowResult
from tenon_store.tables.row_writer import RowWriter


class SeedWriter:
    """The writer of a load's rows. It decides what each changes, and leaves the rules to the row writer."""

    def __init__(
        self,
        tx: Connection,
        actor: Actor,
        target_of: Callable[[str], SeedTarget | None],
        members: MemberCheck | None,
        issues: list[Issue],
    ) -> None:
        self._tx, self._actor, self._target_of, self._members, self._issues = tx, actor, target_of, members, issues
        self._hooks = SeedHooks(tx, actor, target_of, members, {})

    def check_passwords(self, targets: list[SeedTarget]) -> None:
        """Before any is hashed, which is slow and holds up every other write of the environment."""
        passwords = [
            row.issue(name, f"one load sets at most {limits.HASHES_PER_CHANGE} passwords, which is the limit", "limit")
            for target in targets
            for name, field in target.definition.fields.items()
            if field.kind is Kind.PASSWORD
            for row in target.rows
            if row.record_id and (row.is_new or row.entry is None) and not is_missing(row.values.get(name))
        ]
        self._issues += passwords[limits.HASHES_PER_CHANGE :][:1]

    def write(self, target: SeedTarget) -> Iterator[str]:
        """Says "inserted" or "updated" for each row that it writes. A bad row adds to the issues."""
        references = SeedReferences(self._tx, target, self._actor, self._target_of, self._members)
        writer = RowWriter(self._tx, target.table, self._actor, references, check_deadline)
        rows = [row for row in target.rows if row.record_id and (row.is_new or row.seed.mode in ("upsert", "update"))]
        while rows:
            waiting: dict[SeedRow, list[FieldError]] = {}
            for row, change, result in self._results(writer, references, target, rows):
                if not result.failures:
                    record = (change.previous or {}) | result.values
                    names = record if row.is_new else change.given
                    row.written = {name: record[name] for name in names if name in target.table.columns}
                    yield "inserted" if row.is_new else "updated"
                elif result.failures[0].code == "cycle":  # a later row's move may make room for this one
                    waiting[row] = result.failures[:1]
                else:
                    self._refuse(row, result.failures)
            if len(waiting) == len(rows):
                for row, failures in waiting.items():
                    self._refuse(row, failures)
                return
            rows = list(waiting)

    def _results(
        self, writer: RowWriter, references: SeedReferences, target: SeedTarget, rows: list[SeedRow]
    ) -> Iterator[tuple[SeedRow, RowChange, RowResult]]:
        """New rows go together, unless they have hooks, or rules that read the master, which may count the others."""
        is_hooked = not target.hooks.by_event.keys().isdisjoint(("beforeInsert", "beforeUpdate"))
        for together, group in groupby(rows, lambda row: row.is_new and not (references.reads_parent or is_hooked)):
            for some in chunks(list(group)):
                if together and len(some) > 1:
                    changes = [self._creation(target, row) for row in some]
                    if results := self._together(writer, changes):
                        yield from zip(some, changes, results, strict=True)
                        continue
                for row in some:
                    check_deadline()
                    if change := self._creation(target, row) if row.is_new else self._update(references, target, row):
                        yield (
                            self._hooked(writer, target, row, change)
                            if is_hooked
                            else (row, change, self._alone(writer, row, change))
                        )

    def _hooked(
        self, writer: RowWriter, target: SeedTarget, row: SeedRow, change: RowChange
    ) -> tuple[SeedRow, RowChange, RowResult]:
        """A hook's refusal counts as a rule's does."""
        try:
            with savepoint(self._tx, TenonError):
                change = self._hooks.before(target, change)
        except TenonError as error:
            if ends_request(error):
                raise
            message = error.message
            if "hook" in error.details and error.reason is not Reason.SCRIPT_FAILED:
                message = f"The hook {quoted(error.details['hook'])} refuses it: {message}"
            return row, change, RowResult(change.id, [FieldError("", "rule_violation", message)], {}, {})
        return row, change, self._alone(writer, row, change)

    def _together(self, writer: RowWriter, changes: list[RowChange]) -> list[RowResult]:
        """None are written if a unique value is taken, since only writing them one by one finds its row."""
        try:
            with savepoint(self._tx, TenonError):
                return writer.write(changes, Cause.SEED, keep_going=True)
        except TenonError as error:
            if error.reason is not Reason.UNIQUE_VIOLATION:
                raise
            return []

    def _alone(self, writer: RowWriter, row: SeedRow, change: RowChange) -> RowResult:
        try:
            return writer.write([change], Cause.SEED)[0]
        except TenonError as error:
            if error.reason is not Reason.UNIQUE_VIOLATION:
                raise
            # PostgreSQL runs nothing more in a transaction once a statement has failed.
            self._issues.append(row.issue(error.details["field"], error.message, "unique_violation"))
            raise refusal(Reason.INVALID_METADATA, "A seed row cannot be stored", self._issues) from None

    def _creation(self, target: SeedTarget, row: SeedRow) -> RowChange:
        return RowChange(Action.CREATE, "", target.organization, row.values | {ID: row.record_id})

    def _update(self, references: SeedReferences, target: SeedTarget, row: SeedRow) -> RowChange | None:
        table = target.table
        found = table.select(self._tx, (table.columns[ID] == row.record_id) & target.wall, for_update=True)
        if not found or not (given := _changes(target, row, found[0])):
            return None
        previous = references.with_summaries(target, found[0], target.definition.fields)
        return RowChange(Action.UPDATE, previous[ID], target.organization, given, previous)

    def _refuse(self, row: SeedRow, failures: list[FieldError]) -> None:
        """A new value that breaks a rule beside a user's own values gives way to them, and so refers to nothing."""
        codes, gives_way = {failure.code for failure in failures}, {"rule_violation", "cycle"}
        yields = not row.is_new and (row.entry or not row.overwrites) and codes & gives_way
        self._issues += (
            row.issue(failure.field, failure.message, failure.code)
            for failure in failures
            if not (yields and failure.code in {*gives_way, "reference_not_found"})
        )


def _changes(target: SeedTarget, row: SeedRow, current: Document) -> Document:
    """The row's values that differ from the record's, and that undo nothing that a user did."""
    changes = {}
    for name, value in row.values.items():
        field = target.definition.fields.get(name)
        if field is None:
            changes[name] = value  # so that it is refused
        elif field.stored and name != ID and not (field.system and name == ORGANIZATION):
            try:
                differs = normalised(field, value) != current[name]
            except BadValueError:
                differs = True
            if differs and _may_replace(target, row, name, current[name]):
                changes[name] = value
    return changes


def _may_replace(target: SeedTarget, row: SeedRow, name: str, current: object) -> bool:
    entry, field_id = row.entry, target.field_ids[name]
    if entry is None or entry.record_id != row.record_id:
        return row.overwrites or is_missing(current)
    if target.said_before(row, name):
        return False
    if field_id not in entry.written:
        return field_id not in entry.given and is_missing(current)
    # A secret reads the same whether or not it was edited.
    readable = current is None or target.definition.fields[name].kind not in MASKED
    return readable and target.is_unedited(entry, name, current)
