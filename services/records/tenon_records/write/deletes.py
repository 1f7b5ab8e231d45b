"""Deletes records, and acts on the lookups that point to them. A dependant changes only if the caller may change it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import asdict

from tenon_logic.hooks import Dispatch
from tenon_model import chains, limits
from tenon_model.admission import memory
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import refusals_of_delete
from tenon_model.objects.rules import on_delete
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.query.expansion import ids_in
from tenon_records.write.cascades import (
    Deletion,
    Deletions,
    cascades,
    dependants,
    links_to,
    naming,
    not_yours,
    with_cascades,
)
from tenon_records.write.field_permissions import unreadable
from tenon_records.write.hooks import refreshed
from tenon_records.write.lookups import parents_of
from tenon_records.write.multi_lookup_scan import MultiLookupScan
from tenon_records.write.sizes import ANY_SIZE, in_pieces, whole_records
from tenon_records.write.unit import UnitOfWork
from tenon_rpc import deadlines
from tenon_store.events.log import Action, Cause
from tenon_store.queries import chunks
from tenon_store.sql.fragments import Sql, all_of, negated
from tenon_store.tables.row_changes import InterdependentError, RowChange
from tenon_store.tables.row_writer import RowWriter


class Deleter:
    """The deletes of one request, with their cascades."""

    def __init__(
        self, unit: UnitOfWork, rows_of: Callable[[ObjectAccessor, Sequence[RowChange]], RowWriter], cause: Cause
    ) -> None:
        self._scope, self._statements, self._rows_of, self._cause = unit.scope, unit.statements, rows_of, cause
        self._unit, self._scan = unit, MultiLookupScan(unit.statements)
        self._deleted: dict[str, set[str]] = {}
        self._following: list[tuple[ObjectAccessor, RowChange, Document]] = []
        """The dependants whose after-hooks are still to run, each with the values written."""
        self._held = 0

    def prefetch(self, wanted: Sequence[tuple[ObjectAccessor, str]]) -> None:
        """Lets one scan of each list of lookups serve a whole batch, into however many runs it is cut."""
        opened = [accessor for accessor in self._scope.opened.values() if accessor]
        lookups = (link for accessor in opened for link in accessor.object.lookups)
        if any(link.multiple and link.on_delete for link in lookups):
            roots: Deletions = {}
            for accessor, record_id in wanted:
                roots.setdefault(accessor, {})[record_id] = Deletion({}, 0)
            self._scan_for(with_cascades(self._unit, self._scan, roots, Purpose.UPKEEP))

    def forget(self) -> None:
        """Before a create or an update, which may add to a list of lookups."""
        self._scan.forget()

    def delete(self, accessor: ObjectAccessor, changes: Sequence[RowChange], *, by_version: bool) -> set[str]:
        """The records are locked, and the caller may delete them. Gives the object's ids that it deleted or changed.

        `by_version` says that the caller has required a version of some.
        """
        roots = {change.id: Deletion(change.previous or {}, place) for place, change in enumerate(changes)}
        self._following, self._held = [], 0
        deletions = self._cascade_with_hooks(accessor, roots)
        changes = [change for change in changes if change.id in roots]
        self._deleted = {target.name: set(some) for target, some in deletions.items()}
        cleared_first = list(_cleared_before_deletion(deletions)) if len(roots) > 1 else []
        if cleared_first and by_version:
            raise InterdependentError
        for target, some in deletions.items():
            if on_delete(target.object.definition.rules):
                self._check_rules(target, {one: deletion.size for one, deletion in some.items()})
        self._scan_for(deletions)  # first, so that what it finds still holds after a rollback
        self._admit_clearing(deletions, is_one=len(roots) == 1)
        for child, link, ids, gone in cleared_first:
            self._clear(child, link, self._statements.among(ids), gone)
        self._rows_of(accessor, ()).write(changes, self._cause)
        for target, some in deletions.items():
            cascaded = some.keys() - roots.keys() if target is accessor else some
            for chunk in in_pieces({one: some[one].size for one in cascaded}):
                taken = [RowChange(Action.DELETE, one, _organization(target, some[one].record)) for one in chunk]
                self._rows_of(target, ()).write(taken, Cause.CASCADE)
        touched = set(deletions.get(accessor, ()))
        with self.finishing():
            for target, some in deletions.items():
                for child, link in links_to(self._scope, target):
                    changed = self._release(target, child, link, some)
                    touched.update(changed if child is accessor else ())
            for target, change, values in self._following:
                self._unit.hooks.of(target).after(change, values, Dispatch())
        return touched

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """For the hooks that run once the last `delete` has removed its records, and may still name them."""
        self._unit.logic.deleted.append(self._deleted)
        try:
            yield
        finally:
            self._unit.logic.deleted.pop()
            if any(accessor.hooks.reach_records for accessor in self._scope.opened.values() if accessor):
                self.forget()

    def _cascade_with_hooks(self, accessor: ObjectAccessor, roots: dict[str, Deletion]) -> Deletions:
        """The cascade, once each dependant's before-hooks have run. They may change it, or delete one of `roots`."""
        hooked: dict[tuple[ObjectAccessor, str], RowChange] = {}
        for _ in range(chains.MAX_DEPTH):
            deletions, is_stale = with_cascades(self._unit, self._scan, {accessor: roots}, Purpose.DELETE), False
            for target, some in deletions.items():
                if target.hooks.by_event.keys().isdisjoint(("beforeDelete", "afterDelete")):
                    continue
                cascaded = some.keys() - roots.keys() if target is accessor else some
                sizes = {one: some[one].size for one in cascaded if (target, one) not in hooked}
                for record in (
                    record for records in whole_records(self._statements, target, sizes) for record in records
                ):
                    self._hold(target, sizes[record[ID]])
                    change = RowChange(Action.DELETE, record[ID], _organization(target, record), previous=record)
                    hooked[target, change.id] = self._unit.hooks.of(target).before(change, Dispatch())
                    is_stale |= target.hooks.reach_records and "beforeDelete" in target.hooks.by_event
            if not is_stale:
                self._following += (
                    (target, change, {}) for (target, one), change in hooked.items() if one in deletions.get(target, ())
                )
                return deletions
            self.forget()
            left = self._statements.select(accessor, Purpose.UPKEEP, Sql(ID), self._statements.among(list(roots)))
            for gone in roots.keys() - {row[0] for row in left}:
                del roots[gone]
        message = "The hooks of this record's dependants keep adding others, so the deletion would never end."
        raise TenonError(Reason.DELETE_RESTRICTED, message, object=accessor.name)

    def _hold(self, accessor: ObjectAccessor, size: int) -> None:
        """A dependant stays in memory until its after-hooks have run."""
        self._held += size
        if self._held > limits.ANSWER_BYTES:
            message = (
                f"The deletion would run hooks on more than {limits.ANSWER_BYTES // 2**20} MB of records, which is the "
                f"limit. Delete or change some {quoted(accessor.name)} records first."
            )
            raise TenonError(Reason.DELETE_RESTRICTED, message, dependentObject=accessor.name)
        memory.require(self._held)

    def _scan_for(self, deletions: Deletions) -> None:
        for target, some in deletions.items():
            for child, link in links_to(self._scope, target):
                if link.multiple:
                    self._scan.search(child, link, some)

    def _admit_clearing(self, deletions: Deletions, *, is_one: bool) -> None:
        """Policies that follow lookups judge who may clear a lookup while the records that they read still exist."""
        statements = self._statements
        for target, some in deletions.items():
            for child, link in links_to(self._scope, target):
                if link.on_delete != "set_null" or not child.access.policy_paths:
                    continue
                staying = negated(statements.among(list(deletions.get(child, ()))))
                for chunk in chunks(sorted(some)):
                    pointing = (
                        self._scan.of(child, link, chunk) if link.multiple else naming(statements, child, link, chunk)
                    )
                    if dependants(self._unit, child, Purpose.UPDATE, all_of([pointing, staying]), ()) and not is_one:
                        raise InterdependentError

    def _check_rules(self, accessor: ObjectAccessor, sizes: dict[str, int]) -> None:
        for records in whole_records(self._statements, accessor, sizes):
            changes = [RowChange(Action.DELETE, one[ID], _organization(accessor, one), {}, one) for one in records]
            for record, parent in zip(records, parents_of(self._unit, accessor, changes, ANY_SIZE), strict=True):
                deadlines.remaining()
                hidden = unreadable(accessor, record.get(ORGANIZATION))
                actor = self._scope.actor.within(_organization(accessor, record))
                if failures := refusals_of_delete(accessor.object.definition, record, actor, hidden, parent):
                    listed = [asdict(failure) for failure in failures[: limits.LISTED_ISSUES]]
                    raise TenonError(Reason.VALIDATION_FAILED, failures[0].message, object=accessor.name, fields=listed)

    def _release(
        self, target: ObjectAccessor, child: ObjectAccessor, link: Field, gone: dict[str, Deletion]
    ) -> list[str]:
        """Acts on what still points to the deleted records, and so is no part of the cascade. Gives what it changed."""
        statements, changed = self._statements, []
        is_shared = child.object.definition.walled and not target.object.definition.walled
        for chunk in chunks(sorted(gone)):
            deadlines.remaining()
            if link.multiple:
                pointing, anywhere = self._scan.of(child, link, chunk), self._scan.holding(child, link, chunk)
            else:
                pointing = anywhere = naming(statements, child, link, chunk)
            if link.on_delete == "restrict":
                if statements.select(child, Purpose.UPKEEP, Sql("1"), pointing, limit=1):
                    raise _restricted(child, link, "must be deleted or changed first")
            elif not cascades(link):
                changed += self._clear(child, link, pointing, gone, admitted=bool(child.access.policy_paths))
            if is_shared and statements.exists_behind_the_wall(child, anywhere):
                raise _restricted(child, link, "belong to another organization")
        return changed

    def _clear(
        self, child: ObjectAccessor, link: Field, pointing: Sql, gone: dict[str, Deletion], *, admitted: bool = False
    ) -> list[str]:
        """Takes the deleted ids out of a lookup."""
        has_rules = child.object.rows.has_rules
        names = [name for name in (link.name, ORGANIZATION, "updated_at", "updated_by") if name in child.object.columns]
        sized = dependants(self._unit, child, Purpose.UPDATE, pointing, names, admitted=admitted)
        found, sizes = [record for record, _ in sized], {record[ID]: size for record, size in sized}
        if found and link.name in child.access.locked:
            raise not_yours(child, Purpose.UPDATE)
        is_hooked = not child.hooks.by_event.keys().isdisjoint(("beforeUpdate", "afterUpdate"))
        pieces = whole_records(self._statements, child, sizes) if has_rules or is_hooked else chunks(found)
        if is_hooked and child.hooks.reach_records:  # each is read once the hooks of the one before have run
            pieces = (
                records
                for one in sorted(sizes)
                for records in whole_records(self._statements, child, {one: sizes[one]})
            )
        for records in filter(None, pieces):
            changes = []
            for record in records:
                held = ids_in(record[link.name])
                if (has_rules or is_hooked) and len({gone[one].origin for one in held if one in gone}) > 1:
                    raise InterdependentError  # each step must pass the rules, and not only the last
                left = [one for one in held if one not in gone] if link.multiple else None
                changes.append(
                    RowChange(Action.UPDATE, record[ID], _organization(child, record), {link.name: left}, record)
                )
            changes = [self._before_clearing(child, change) for change in changes] if is_hooked else changes
            results = self._rows_of(child, changes).write(changes, Cause.CASCADE)
            if results[-1].failures:
                raise _restricted(child, link, "would break a validation rule without it. Change them first")
            for change, result in zip(changes, results, strict=True) if is_hooked else ():
                self._hold(child, sizes[change.id])
                self._following.append((child, change, result.values))
            if link.multiple and link.required and not all(change.given[link.name] for change in changes):
                raise _restricted(child, link, "must be given another first")
        return list(sizes)

    def _before_clearing(self, child: ObjectAccessor, change: RowChange) -> RowChange:
        """A hook may refuse, or set other fields. The lookup itself is cleared whatever it does."""
        hooked = self._unit.hooks.of(child).before(change, Dispatch())
        assigned = {name: hooked.given[name] for name in hooked.assigned if name not in change.given}
        return refreshed(self._statements, child, replace(change, given=change.given | assigned, assigned=assigned))


def _cleared_before_deletion(
    deletions: Deletions,
) -> Iterator[tuple[ObjectAccessor, Field, list[str], dict[str, Deletion]]]:
    """The records that lose a lookup to an earlier delete before their own, with the deletions that it points to.

    Raises InterdependentError if an earlier delete could change the outcome of a later one in any other way.
    """
    by_name = {accessor.name: some for accessor, some in deletions.items()}
    for accessor, some in deletions.items():
        if accessor.hooks.on_write and any(
            link.on_delete and link.reference in by_name for link in accessor.object.lookups if not cascades(link)
        ):
            raise InterdependentError
        if on_delete(accessor.object.definition.rules) and not accessor.summarised.isdisjoint(by_name):
            raise InterdependentError
        if not accessor.access.followed.isdisjoint(by_name):
            raise InterdependentError
        if accessor.object.reads_parent and on_delete(accessor.object.definition.rules):
            raise InterdependentError
        for link in accessor.object.lookups:
            gone = by_name.get(link.reference or "", {}) if link.on_delete else {}
            later = [
                record_id
                for record_id, own in (some.items() if gone else ())
                if any(one in gone and gone[one].origin < own.origin for one in ids_in(own.record[link.name]))
            ]
            if later:
                column = accessor.object.columns[link.name].text
                in_a_policy = any(column in each.access.scope(Purpose.DELETE).text for each in deletions)
                if link.on_delete != "set_null" or accessor.object.rows.has_rules or in_a_policy:
                    raise InterdependentError
                yield accessor, link, later, gone


def _organization(accessor: ObjectAccessor, record: Document) -> str | None:
    return record[ORGANIZATION] if accessor.object.definition.walled else None


def _restricted(child: ObjectAccessor, link: Field, trouble: str) -> TenonError:
    message = (
        f"The record cannot be deleted: {quoted(child.name)} records need it in {quoted(link.name)}, and {trouble}."
    )
    return TenonError(Reason.DELETE_RESTRICTED, message, object=link.reference, dependentObject=child.name)
