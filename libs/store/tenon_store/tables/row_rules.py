"""The rules that a list of row changes must pass. What needs other rows is asked once for the whole list."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import msgspec
from sqlalchemy.engine import Connection

from tenon_model.errors import quoted
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import Prepared, audit_values, cycle_failure, prepare
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID
from tenon_model.objects.variables import Actor
from tenon_store.events.log import Action, Cause
from tenon_store.files.fields import FileFields
from tenon_store.tables.row_changes import References, RowChange
from tenon_store.tables.rows import RecordTable
from tenon_store.tables.trees import Ancestry


class CheckedChange(msgspec.Struct):
    """A change, with the values to store or with every reason why not."""

    change: RowChange
    values: Document
    failures: list[FieldError]
    dropped: dict[str, str]

    @property
    def id(self) -> str:
        return self.values.get(ID, "") if self.change.action is Action.CREATE else self.change.id


class RowRules:
    """The checks on one object's changes: defaults, read-only fields, validation, references and trees."""

    def __init__(
        self,
        tx: Connection,
        table: RecordTable,
        actor: Actor,
        references: References,
        check_time: Callable[[], object],
        files: FileFields,
    ) -> None:
        self._tx, self._table, self._definition = tx, table, table.definition
        self._actor, self._references, self._check_time = actor, references, check_time
        self._files = files

    def check(self, changes: Sequence[RowChange], cause: Cause, *, keep_going: bool) -> list[CheckedChange]:
        """Each change is judged as if those before it were stored. The first refusal ends it, unless `keep_going`."""
        checked = []
        for change, parent in zip(changes, self._references.parents(changes), strict=True):
            self._check_time()
            prepared = self._prepared(change, parent, cause)
            checked.append(CheckedChange(change, prepared.values, list(prepared.failures), prepared.dropped))
            if prepared.failures and not keep_going:
                break
        if self._files.fields:
            checked = self._with_files(checked, keep_going)
        if cause is not Cause.CASCADE or any(change.assigned for change in changes):  # else references only go
            tested = self._with_references if self._table.lookups else self._with_members
            for place, row in enumerate(tested(checked)):
                if row.failures and not keep_going:
                    return checked[: place + 1]
        return checked

    def _prepared(self, change: RowChange, parent: Document | None, cause: Cause) -> Prepared:
        if change.action is Action.DELETE:
            return Prepared({}, [], {})
        if cause is Cause.CASCADE:
            return self._cleared(change, parent)
        return change.prepared or prepare_change(
            self._definition, change, self._actor, parent, seeding=cause is Cause.SEED
        )

    def _cleared(self, change: RowChange, parent: Document | None) -> Prepared:
        """A lookup that loses a deleted record may be read-only. A rule that was broken before is not its doing."""
        definition, actor, previous = self._definition, self._actor.within(change.organization), change.previous or {}

        def prepared(given: Document) -> Prepared:
            return prepare(definition, given, actor, previous=previous, parent=parent, seeding=True)

        values, broken = change.given, []
        if self._table.has_rules or change.assigned:
            whole = prepared(change.given)
            before = prepared({}).failures if whole.failures else []
            broken = [failure for failure in whole.failures if failure not in before]
            values = values | {name: whole.values.get(name) for name in change.assigned}
        return Prepared(values | audit_values(definition, actor, previous.get("updated_at")), broken, {})

    def _with_files(self, rows: list[CheckedChange], keep_going: bool) -> list[CheckedChange]:
        known = [_readable(row.change) for row in rows]
        self._files.prefetch([(row.values, before) for row, before in zip(rows, known, strict=True)])
        for place, (row, before) in enumerate(zip(rows, known, strict=True)):
            row.failures += self._files.failures(row.values, before, row.change.organization)
            if row.failures and not keep_going:
                return rows[: place + 1]
        return rows

    def _with_members(self, rows: list[CheckedChange]) -> Iterator[CheckedChange]:
        """All that `_with_references` does for an object without lookups."""
        for row in rows:
            row.failures += self._references.member_failures(row.values, _readable(row.change), row.change.organization)
            yield row

    def _with_references(self, rows: list[CheckedChange]) -> Iterator[CheckedChange]:
        known = [_readable(row.change) for row in rows]
        added = [
            [(lookup, ids) for lookup in self._table.lookups if (ids := _added(lookup, row.values, before))]
            for row, before in zip(rows, known, strict=True)
        ]
        wanted: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
        for row, links in zip(rows, added, strict=True):
            for lookup, ids in links:
                wanted[lookup.name, row.change.organization] |= ids
        fields, name = self._definition.fields, self._definition.name
        usable = {key: self._references.usable(fields[key[0]], ids, key[1]) for key, ids in wanted.items()}
        own = [lookup for lookup in self._table.lookups if lookup.reference == name]
        trees = self._trees(rows, [lookup for lookup in own if lookup.is_tree_of(name)])
        for row, before, links in zip(rows, known, added, strict=True):
            organization = row.change.organization
            row.failures += (_not_found(lookup) for lookup, ids in links if ids - usable[lookup.name, organization])
            row.failures += self._references.member_failures(row.values, before, organization)
            moves = [(link, tree) for link in own if (tree := trees.get((link.name, organization)))]
            if moves and not row.failures:
                self._check_time()
                row.failures += (
                    cycle_failure(link)
                    for link, tree in moves
                    if _may_close_cycle(row, link) and tree.would_be_own_ancestor(row.id, row.values[link.name])
                )
            if not row.failures:
                for link, tree in moves:
                    if link.name in row.values:
                        tree.move(row.id, row.values[link.name])
                if own and row.change.action is Action.CREATE and self._references.sees_new_rows:
                    for lookup in own:
                        usable.setdefault((lookup.name, organization), set()).add(row.id)
            yield row

    def _trees(self, rows: list[CheckedChange], links: list[Field]) -> dict[tuple[str, str | None], Ancestry]:
        trees = {}
        for link in links:
            moved = [row for row in rows if row.values.get(link.name)]
            for organization in {row.change.organization for row in moved if _may_close_cycle(row, link)}:
                moves = {row.id: row.values[link.name] for row in moved if row.change.organization == organization}
                trees[link.name, organization] = Ancestry(self._tx, self._table.layout, link.name, moves, organization)
        return trees


def prepare_change(
    definition: ObjectDefinition,
    change: RowChange,
    actor: Actor,
    parent: Document | None = None,
    *,
    seeding: bool = False,
) -> Prepared:
    """The checks of an insert or an update that need no other row but its `parent`."""
    given = change.given
    if change.action is Action.CREATE and change.id and given.get(ID) is None:
        given = given | {ID: change.id}
    return prepare(
        definition,
        given,
        actor.within(change.organization),
        previous=change.previous,
        parent=parent,
        seeding=seeding,
        unreadable=change.unreadable,
        assigned=change.assigned,
        valid=change.valid,
    )


def _readable(change: RowChange) -> Document:
    """An id in an unreadable field counts as new, or a right guess would get another answer than a wrong one."""
    previous = change.previous or {}
    if not change.unreadable:
        return previous
    return {name: value for name, value in previous.items() if name not in change.unreadable}


def _added(lookup: Field, values: Document, known: Document) -> set[str]:
    if not (new := values.get(lookup.name)):
        return set()
    old = known.get(lookup.name)
    return set(new) - set(old or ()) if lookup.multiple else {new} - {old}


def _may_close_cycle(row: CheckedChange, link: Field) -> bool:
    """Nothing can point to an id that was just made."""
    previous = row.change.previous
    is_nameable = previous is not None or row.change.given.get(ID) is not None
    return is_nameable and row.values.get(link.name) not in (None, (previous or {}).get(link.name))


def _not_found(lookup: Field) -> FieldError:
    message = f"{lookup.label} names no {quoted(lookup.reference)} record that you may use here"
    return FieldError(lookup.name, "reference_not_found", message)
