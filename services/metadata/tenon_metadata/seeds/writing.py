"""Writes seed rows whose records and lookups are settled."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.summaries import NotComputableError, SummaryValues
from tenon_metadata.seeds.rows import SeedRow, SeedTarget
from tenon_model import limits
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.prepare import cycle_failure, needed_of_parent, prepare, reads_parent
from tenon_model.objects.rules import Failure
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.values import BadValueError, is_missing, normalised
from tenon_model.objects.variables import Actor, record_variable
from tenon_rpc.members import MemberCheck, identity_fields
from tenon_store.tables.trees import would_be_own_ancestor


class _CycleError(Exception):
    """Carries the Failure of a row that would be its own ancestor."""


class SeedWriter:
    def __init__(
        self, tx: Connection, actor: Actor, target_of: Callable[[str], SeedTarget | None], issues: list[Issue]
    ) -> None:
        self._tx = tx
        self._actor = actor
        self._target_of = target_of
        self._issues = issues
        self._summaries = cache(self._summaries_of)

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
        with_parent = reads_parent(target.definition)
        rows = [row for row in target.rows if row.record_id and (row.is_new or row.seed.mode in ("upsert", "update"))]
        while rows:
            waiting: dict[SeedRow, Failure] = {}
            for row in rows:
                try:
                    if self._write(target, row, with_parent):
                        yield "inserted" if row.is_new else "updated"
                except _CycleError as error:  # a later row's move may make room for this one
                    waiting[row] = error.args[0]
                except TenonError as error:
                    if error.reason is not Reason.UNIQUE_VIOLATION:
                        raise
                    # PostgreSQL runs nothing more in a transaction once a statement has failed.
                    self._issues.append(row.issue(error.details["field"], error.message, "unique_violation"))
                    raise refusal(Reason.INVALID_METADATA, "A seed row cannot be stored", self._issues) from None
            if len(waiting) == len(rows):
                for row, failure in waiting.items():
                    self._refuse(row, [failure])
                return
            rows = list(waiting)

    def check_lookups(self, target: SeedTarget) -> None:
        """Once all rows are written: each new id, a default's too, names a record, which stays until the commit."""
        for field in target.definition.fields.values():
            if not field.reference or (other := self._target_of(field.reference)) is None:
                continue
            held = {row: value for row in target.rows if (value := row.written.get(field.name))}
            ids = {row: set(value if field.multiple else [value]) for row, value in held.items()}
            found = other.table.pin(self._tx, set().union(*ids.values()), other.wall)
            for row, wanted in ids.items():
                if missing := wanted - found:
                    message = f"no {quoted(field.reference)} record has the id {quoted(min(missing))}"
                    self._issues.append(row.issue(field.name, message, "reference_not_found"))

    def check_members(self, target: SeedTarget, members: MemberCheck) -> None:
        """Likewise for each new id of a user or an organization."""
        fields = identity_fields(target.definition)
        organization = self._actor.organization_id if target.definition.walled else None
        for row in target.rows:
            members.expect(fields, row.written)
        for row in target.rows:
            for failure in members.failures(fields, row.written, row.replaced, organization):
                self._issues.append(row.issue(failure.field, failure.message, failure.code))

    def _write(self, target: SeedTarget, row: SeedRow, with_parent: bool) -> bool:
        tx, table = self._tx, target.table
        where = (table.columns[ID] == row.record_id) & target.wall
        previous = None
        if row.is_new:
            given = row.values | {ID: row.record_id}
        else:
            previous = next(iter(table.select(tx, where, for_update=True)), None)
            if previous is None or not (given := _changes(target, row, previous)):
                return False
            previous = self._with_summaries(target, previous, target.definition.fields)
        parent = self._parent(target, (previous or {}) | given) if with_parent else None
        prepared = prepare(target.definition, given, self._actor, previous=previous, parent=parent, seeding=True)
        if prepared.failures:
            self._refuse(row, prepared.failures)
            return False
        self._check_trees(target, row, prepared.values)
        if previous is None:
            row.written = table.insert(tx, [prepared.values], self._actor.now)[0]
        else:
            table.update(tx, where, prepared.values)
            row.replaced = previous
            row.written = table.select(tx, where, [name for name in given if name in table.columns])[0]
        return True

    def _refuse(self, row: SeedRow, failures: list[Failure]) -> None:
        """A new value that breaks a rule beside a user's own values gives way to them."""
        yields = not row.is_new and (row.entry or not row.overwrites)
        self._issues += (
            row.issue(failure.field, failure.message, failure.code)
            for failure in failures
            if not (yields and failure.code in ("rule_violation", "cycle"))
        )

    def _check_trees(self, target: SeedTarget, row: SeedRow, values: Document) -> None:
        assert row.record_id
        layout, organization_id = target.table.layout, self._actor.organization_id
        for name, value in values.items():
            field = target.definition.fields[name]
            moves = value and field.is_tree_of(target.definition.name)
            if moves and would_be_own_ancestor(self._tx, layout, name, row.record_id, value, organization_id):
                raise _CycleError(cycle_failure(field))

    def _parent(self, target: SeedTarget, values: Document) -> Document | None:
        master = target.definition.master
        assert master
        other = self._target_of(master.reference or "")
        if other is None or not isinstance(parent_id := values.get(master.name) or master.default, str):
            return None
        if not (found := other.table.find(self._tx, ID, [parent_id], other.wall)):
            return None
        parent = self._with_summaries(other, found[0], needed_of_parent(target.definition, other.definition))
        return record_variable(other.definition, parent, self._actor)

    def _with_summaries(self, target: SeedTarget, record: Document, names: Collection[str]) -> Document:
        """Rules and conditions see them in a request too."""
        summaries = ((name, summary) for name, summary in self._summaries(target).items() if name in names)
        return record | {name: summary.of(self._tx, [record[ID]])[record[ID]] for name, summary in summaries}

    def _summaries_of(self, target: SeedTarget) -> dict[str, SummaryValues]:
        def table(name: str) -> catalog.Table | None:
            return catalog.load(self._tx, row) if (row := catalog.find_live(self._tx, name)) else None

        summaries = {}
        for name, field in target.definition.fields.items():
            if field.summary and (parent := table(target.definition.name)):
                with suppress(NotComputableError):  # it reads as null
                    summaries[name] = SummaryValues(field.summary, parent, table(field.summary.object))
        return summaries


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
    return readable and entry.written[field_id] == target.fingerprint(current)
