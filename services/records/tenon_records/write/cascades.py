"""Finds the records that a delete takes with it. They are found whoever may see them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor, Selection
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, admits
from tenon_records.query.expansion import ids_in
from tenon_records.write.multi_lookup_scan import MultiLookupScan
from tenon_records.write.sizes import stored_size
from tenon_records.write.unit import UnitOfWork
from tenon_rpc import deadlines
from tenon_store.backends.base.dialect import RowLock
from tenon_store.queries import chunks
from tenon_store.sql.fragments import Sql, joined
from tenon_store.tables import guards


class Deletion(msgspec.Struct):
    """One record that a delete removes."""

    record: Document
    """At least its id, its organization and its lookups."""
    origin: int
    """The place, in its run, of the operation that removes it."""
    size: int = 0
    """In bytes. It is 0 for an operation's own record, which is in memory already."""


Deletions = dict[ObjectAccessor, dict[str, Deletion]]


def open_dependants(scope: RequestScope, accessor: ObjectAccessor) -> None:
    waiting, seen = [accessor], {accessor.name}
    while waiting:
        target = waiting.pop()
        for name in target.access.resolved.referring:
            scope.open(name)
        for child, link in links_to(scope, target):
            scope.exclusive |= {target.name, child.name}
            scope.likely_guards |= guards.for_writing(child.name, deletes=cascades(link))
            if child.object.reads_parent and (master := child.object.definition.master):
                scope.open(master.reference or "")
            if cascades(link) and child.name not in seen:
                seen.add(child.name)
                waiting.append(child)


def links_to(scope: RequestScope, target: ObjectAccessor) -> Iterator[tuple[ObjectAccessor, Field]]:
    for name in target.access.resolved.referring:
        if child := scope.opened[name]:
            yield from (
                (child, link) for link in child.object.lookups if link.reference == target.name and link.on_delete
            )


def cascades(link: Field) -> bool:
    return link.on_delete == "cascade"


def with_cascades(unit: UnitOfWork, scan: MultiLookupScan, roots: Deletions, purpose: Purpose) -> Deletions:
    """Locks them all before any is deleted, while the masters that their scopes read still exist."""
    scope, statements = unit.scope, unit.statements
    deletions = defaultdict(dict, {accessor: dict(some) for accessor, some in roots.items()})
    level = {accessor: list(some) for accessor, some in roots.items()}
    for _ in range(limits.CASCADE_DEPTH + 1):
        following: defaultdict[ObjectAccessor, list[str]] = defaultdict(list)
        for target, ids in level.items():
            for child, link in links_to(scope, target):
                for chunk in chunks(sorted(ids)) if cascades(link) else ():
                    pointing = scan.of(child, link, chunk) if link.multiple else naming(statements, child, link, chunk)
                    for record, size in dependants(unit, child, purpose, pointing, _keys_of(child)):
                        if record[ID] not in deletions[child]:
                            causes = (deletions[target].get(one) for one in ids_in(record[link.name]))
                            origin = min(one.origin for one in causes if one)
                            deletions[child][record[ID]] = Deletion(record, origin, size)
                            following[child].append(record[ID])
        if not (level := following):
            break
    else:
        if purpose is not Purpose.UPKEEP:  # for which each delete of the batch gives its own refusal
            message = f"The deletion would cascade more than {limits.CASCADE_DEPTH} levels, which is the limit."
            raise TenonError(Reason.DELETE_RESTRICTED, f"{message} Begin lower.", object=next(iter(roots)).name)
    return {accessor: some for accessor, some in deletions.items() if some}


def naming(statements: Statements, child: ObjectAccessor, link: Field, ids: list[str]) -> Sql:
    """The condition that a single lookup holds one of the ids."""
    deadlines.remaining()
    return statements.dialect.among(child.object.columns[link.name], ids)


def dependants(
    unit: UnitOfWork,
    child: ObjectAccessor,
    purpose: Purpose,
    pointing: Sql,
    names: Sequence[str],
    *,
    admitted: bool = False,
) -> list[tuple[Document, int]]:
    """Locked, with the fields of `names` and their whole size. Refused unless the caller may use all for `purpose`.

    `admitted` says that this has been checked.
    """
    statements, deletes = unit.statements, purpose is not Purpose.UPDATE
    if not unit.try_guard(child, deletes=deletes):
        # None can be added meanwhile: a new lookup waits for its target's lock, and a change for the target's ids.
        if not statements.select(child, Purpose.UPKEEP, Sql("1"), pointing, limit=1):
            return []
        unit.guard(child, deletes=deletes)
    selection = Selection(child, names)
    columns = joined(", ", [selection.columns, stored_size(child), admits(child, purpose)])
    rows = statements.select(child, Purpose.UPKEEP, columns, pointing, RowLock.DELETE)
    if not (admitted or all(row[-1] for row in rows)):
        raise not_yours(child, purpose)
    return [(selection.stored(row), row[-2]) for row in rows]


def not_yours(child: ObjectAccessor, purpose: Purpose) -> TenonError:
    message = f"Deleting this record would {purpose} {quoted(child.name)} records that you may not {purpose}."
    return child.access.denial(f"{message} Ask someone who may.")


def _keys_of(accessor: ObjectAccessor) -> list[str]:
    walled = [ORGANIZATION] if accessor.object.definition.walled else []
    return [*walled, *(link.name for link in accessor.object.lookups)]
