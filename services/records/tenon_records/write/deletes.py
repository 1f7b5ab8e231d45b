"""Deletes a record, and acts on the lookups that point to it. Dependants are found whoever may see them, and
changed only if the caller may change them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import prepare, refusals_of_delete, update_stamps
from tenon_model.objects.rules import on_delete
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Lock, Statements, admits
from tenon_records.sql.fragments import Sql, joined
from tenon_records.write.field_permissions import unreadable
from tenon_records.write.lookups import Lookups
from tenon_records.write.multi_lookup_scan import MultiLookupScan
from tenon_rpc import deadlines
from tenon_store.queries import chunks


def open_dependants(scope: RequestScope, accessor: ObjectAccessor) -> None:
    waiting, seen = [accessor], {accessor.name}
    while waiting:
        target = waiting.pop()
        for name in target.access.found.referring:
            scope.open(name)
        for child, link in _links(scope, target):
            scope.exclusive |= {target.name, child.name}
            if child.object.reads_parent and (master := child.object.definition.master):
                scope.open(master.reference or "")
            if _cascades(link) and child.name not in seen:
                seen.add(child.name)
                waiting.append(child)


def foresee(
    scope: RequestScope, statements: Statements, holders: MultiLookupScan, wanted: dict[ObjectAccessor, set[str]]
) -> None:
    """Lets one scan of each list of lookups serve a whole batch of deletes."""
    opened = [accessor for accessor in scope.opened.values() if accessor]
    if any(link.multiple for accessor in opened for _, link in _links(scope, accessor)):
        for target, ids in _with_cascades(scope, statements, holders, wanted, Purpose.UPKEEP).items():
            for child, link in _links(scope, target):
                if link.multiple:
                    holders.search(child, link, ids)


def delete(
    scope: RequestScope, statements: Statements, holders: MultiLookupScan, accessor: ObjectAccessor, record_id: str
) -> None:
    """The record is locked, and the caller may delete it."""
    doomed = _with_cascades(scope, statements, holders, {accessor: {record_id}}, Purpose.DELETE)
    for target, ids in doomed.items():
        if on_delete(target.object.definition.rules):
            _check_rules(scope, statements, target, ids)
    for target, ids in doomed.items():
        for chunk in chunks(sorted(ids)):
            statements.delete(target, statements.among(chunk))
    # What still points to a deleted record is no part of the cascade.
    for target, ids in doomed.items():
        for child, link in _links(scope, target):
            for chunk in chunks(sorted(ids)):
                if link.multiple:
                    deadlines.remaining()
                    pointing = holders.holding(child, link, chunk)
                    if not _cascades(link):
                        holders.search(child, link, ids)
                        _release(scope, statements, child, link, holders.of(child, link, chunk), ids)
                else:
                    pointing = _pointing(statements, child, link, chunk)
                    if not _cascades(link):
                        _release(scope, statements, child, link, pointing, ids)
                shared = child.object.definition.walled and not target.object.definition.walled
                if shared and statements.exists_behind_the_wall(child, pointing):
                    raise _restricted(child, link, "belong to another organization")


def _check_rules(scope: RequestScope, statements: Statements, accessor: ObjectAccessor, ids: set[str]) -> None:
    for chunk in chunks(sorted(ids)):
        for row in statements.select(accessor, Purpose.UPKEEP, accessor.everything.columns, statements.among(chunk)):
            deadlines.remaining()
            record = accessor.everything.stored(row)
            hidden = unreadable(accessor, record.get(ORGANIZATION))
            if failures := refusals_of_delete(accessor.object.definition, record, scope.actor, hidden):
                listed = [asdict(failure) for failure in failures[: limits.LISTED_ISSUES]]
                raise TenonError(Reason.VALIDATION_FAILED, failures[0].message, object=accessor.name, fields=listed)


def _links(scope: RequestScope, target: ObjectAccessor) -> Iterator[tuple[ObjectAccessor, Field]]:
    for name in target.access.found.referring:
        if child := scope.opened[name]:
            yield from (
                (child, link) for link in child.object.lookups if link.reference == target.name and link.on_delete
            )


def _cascades(link: Field) -> bool:
    return link.on_delete == "cascade"


def _pointing(statements: Statements, child: ObjectAccessor, link: Field, ids: list[str]) -> Sql:
    deadlines.remaining()
    return statements.dialect.among(child.object.columns[link.name], ids)


def _with_cascades(
    scope: RequestScope,
    statements: Statements,
    holders: MultiLookupScan,
    wanted: dict[ObjectAccessor, set[str]],
    purpose: Purpose,
) -> dict[ObjectAccessor, set[str]]:
    """Locks them all before any is deleted, while the masters that their scopes read still exist."""
    doomed: defaultdict[ObjectAccessor, set[str]] = defaultdict(set, wanted)
    level = [(accessor, chunk) for accessor, ids in wanted.items() for chunk in chunks(sorted(ids))]
    for _ in range(limits.CASCADE_DEPTH + 1):
        following = []
        for target, ids in level:
            for child, link in _links(scope, target):
                if _cascades(link):
                    pointing = (
                        holders.of(child, link, ids) if link.multiple else _pointing(statements, child, link, ids)
                    )
                    rows = _dependants(statements, child, purpose, pointing)
                    fresh = {row[0] for row in rows} - doomed[child]
                    doomed[child] |= fresh
                    following += [(child, chunk) for chunk in chunks(sorted(fresh))]
        if not (level := following):
            return doomed
    if purpose is Purpose.UPKEEP:  # each delete of the batch gives its own refusal
        return doomed
    message = f"The deletion would cascade more than {limits.CASCADE_DEPTH} levels, which is the limit. Begin lower."
    raise TenonError(Reason.DELETE_RESTRICTED, message, object=next(iter(wanted)).name)


def _dependants(
    statements: Statements, child: ObjectAccessor, purpose: Purpose, pointing: Sql, *more: Sql
) -> list[Any]:
    """Each row is the id, then `more`."""
    columns = joined(", ", [Sql("id"), *more, admits(child, purpose)])
    rows = statements.select(child, Purpose.UPKEEP, columns, pointing, Lock.DELETE)
    if not all(row[-1] for row in rows):
        raise _not_yours(child, purpose)
    return rows


def _release(
    scope: RequestScope, statements: Statements, child: ObjectAccessor, link: Field, pointing: Sql, gone: set[str]
) -> None:
    """Takes the deleted ids out of a lookup."""
    if link.on_delete == "restrict":
        if statements.select(child, Purpose.UPKEEP, Sql("1"), pointing, limit=1):
            raise _restricted(child, link, "must be deleted or changed first")
        return
    columns = child.object.columns
    version = columns["updated_at"] if child.object.is_system("updated_at") else Sql("NULL")
    rows = _dependants(statements, child, Purpose.UPDATE, pointing, columns[link.name], version)
    if rows and link.name in child.access.locked:
        raise _not_yours(child, Purpose.UPDATE)
    if child.object.definition.rules or any(field.required_when for field in child.object.fields.values()):
        _check_release(scope, statements, child, link, [row[0] for row in rows], gone)

    def stamps(changed: list[Any]) -> Document:
        return update_stamps(child.object.definition, scope.actor, max(row[2] or "" for row in changed))

    if not link.multiple:
        for chunk in chunks(rows):
            statements.update(child, statements.among([row[0] for row in chunk]), stamps(chunk) | {link.name: None})
        return
    for row in rows:
        deadlines.remaining()
        left = [record_id for record_id in jsontext.load(row[1]) if record_id not in gone]
        if link.required and not left:
            raise _restricted(child, link, "must be given another first")
        statements.update(child, statements.among([row[0]]), stamps([row]) | {link.name: left})


def _check_release(
    scope: RequestScope, statements: Statements, child: ObjectAccessor, link: Field, ids: list[str], gone: set[str]
) -> None:
    """Refuses to make a record break a rule. One that it breaks already is not this delete's doing."""
    lookups, definition = Lookups(scope, statements), child.object.definition
    for chunk in chunks(ids):
        for row in statements.select(child, Purpose.UPKEEP, child.everything.columns, statements.among(chunk)):
            deadlines.remaining()
            record = child.everything.stored(row)
            left = [each for each in record[link.name] if each not in gone] if link.multiple else None
            # As for a seed, the lookup may be read-only.
            prepared = partial(prepare, definition, actor=scope.actor, previous=record, seeding=True)
            parent = lookups.parent(child, {}, record)
            broken = set(prepared({link.name: left}, parent=parent).failures)
            if broken and broken - set(prepared({}, parent=parent).failures):
                raise _restricted(child, link, "would break a validation rule without it. Change them first")


def _not_yours(child: ObjectAccessor, purpose: Purpose) -> TenonError:
    message = f"Deleting this record would {purpose} {quoted(child.name)} records that you may not {purpose}."
    return child.access.denial(f"{message} Ask someone who may.")


def _restricted(child: ObjectAccessor, link: Field, trouble: str) -> TenonError:
    message = (
        f"The record cannot be deleted: {quoted(child.name)} records need it in {quoted(link.name)}, and {trouble}."
    )
    return TenonError(Reason.DELETE_RESTRICTED, message, object=link.reference, dependentObject=child.name)
