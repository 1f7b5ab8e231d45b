"""Finds the records that a request's lookups point to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import needed_of_parent
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.values import READERS, BadValueError
from tenon_model.objects.variables import record_variable
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.rules import Purpose
from tenon_records.write import sizes
from tenon_records.write.member_references import MemberReferences
from tenon_records.write.unit import UnitOfWork
from tenon_store.backends.base.dialect import RowLock
from tenon_store.events.log import Action
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, sql
from tenon_store.tables.keys import lock_ids
from tenon_store.tables.row_changes import RowChange


class CallerReferences:
    """What one object's records may refer to in a request: what the caller may read, in the same organization."""

    def __init__(
        self,
        unit: UnitOfWork,
        accessor: ObjectAccessor,
        members: MemberReferences,
        *,
        divisible: bool,
        assigned: Collection[str] = (),
    ) -> None:
        """`divisible` says that a list of changes which is too large can be written again in parts.

        `assigned` are the ids that hooks have put in lookups. They need only be inside the wall.
        """
        self._divisible, self._assigned = divisible, assigned
        self._unit, self._statements, self._accessor, self._members = unit, unit.statements, accessor, members

    @property
    def sees_new_rows(self) -> bool:
        return reads_every_row(self._accessor)

    @property
    def ids_repeat(self) -> bool:
        return self._accessor.ids_repeat

    def held_elsewhere(self, ids: list[str]) -> bool:
        if not self._unit.scope.principal.posture.walled:
            return False
        lock_ids(self._unit.tx, self._accessor.object.rows.layout, ids)
        return self._statements.exists_behind_the_wall(self._accessor, self._statements.among(ids))

    def usable(self, lookup: Field, ids: set[str], organization: str | None) -> set[str]:
        if (target := self._unit.object(lookup.reference or "")) is None:
            return ids
        alike = self._statements.dialect.beside_key(_in_organization(target, organization))
        assigned, found = ids.intersection(self._assigned), set[str]()
        for purpose, some in ((Purpose.READ, ids - assigned), (Purpose.UPKEEP, assigned)):
            if some:
                where = all_of([self._statements.among(sorted(some)), alike])
                found.update(row[0] for row in self._statements.select(target, purpose, Sql(ID), where, RowLock.KEEP))
        return found

    def member_failures(self, values: Document, known: Document, organization: str | None) -> Iterable[FieldError]:
        return self._members.failures(self._accessor, values, known, organization)

    def parents(self, changes: Sequence[RowChange]) -> Sequence[Document | None]:
        if not self._accessor.object.reads_parent or all(change.action is Action.DELETE for change in changes):
            return [None] * len(changes)
        room = sizes.PIECE_BYTES if self._divisible and len(changes) > 1 else sizes.ANY_SIZE
        return parents_of(self._unit, self._accessor, changes, room)


def parents_of(
    unit: UnitOfWork, accessor: ObjectAccessor, changes: Sequence[RowChange], room: int
) -> Sequence[Document | None]:
    """Each change's master, as conditions see it. Raises PieceTooLargeError if they hold more than `room` bytes."""
    own, statements = accessor.object, unit.statements
    if not (own.reads_parent and (link := own.definition.master) and (master := unit.object(link.reference or ""))):
        return [None] * len(changes)
    keys = [_master_of(link, change) for change in changes]
    wanted: defaultdict[Purpose, set[str]] = defaultdict(set)
    for purpose, record_id in filter(None, keys):
        wanted[purpose].add(record_id)
    definition, found = master.object.definition, {}
    selection = Selection(master, needed_of_parent(own.definition, definition))
    for purpose, ids in wanted.items():
        among = statements.among(sorted(ids))
        rows = statements.select_within(master, purpose, selection.columns, among, width=selection.width, room=room)
        if rows is None:
            raise sizes.PieceTooLargeError
        for row in rows:
            found[purpose, row[0]] = record_variable(definition, selection.stored(row), unit.scope.actor)
    return [found.get(key) if key else None for key in keys]


def reads_every_row(accessor: ObjectAccessor) -> bool:
    """Whether only the wall limits what the caller reads, so that no change of a row hides or shows it."""
    return accessor.access.scope(Purpose.READ) == accessor.access.scope(Purpose.UPKEEP)


def _master_of(link: Field, change: RowChange) -> tuple[Purpose, str] | None:
    """A rule binds even a caller who may not see the master. But naming a record must tell them nothing of it."""
    kept: Any = (change.previous or {}).get(link.name)
    given = kept if link.readonly and link.name not in change.assigned else change.given.get(link.name, kept)
    try:
        record_id = READERS[link.kind](link.default if given is None and not change.previous else given)
    except BadValueError:
        return None
    return Purpose.UPKEEP if given == kept or link.name in change.assigned else Purpose.READ, record_id


def _in_organization(target: ObjectAccessor, organization: str | None) -> Sql:
    if organization is None or not target.object.definition.walled:
        return TRUE
    return sql("{} = {}", target.object.columns[ORGANIZATION], bound(organization))
