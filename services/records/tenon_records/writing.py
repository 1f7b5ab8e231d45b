"""Creates, updates and deletes records inside a transaction, refusing in the order that the contract states."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.prepare import cycle_failure, prepare
from tenon_model.objects.rules import Failure
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_model.objects.values import READERS, BadValueError, is_missing
from tenon_records import deleting
from tenon_records.access import Purpose
from tenon_records.field_writes import editable_values, unreadable
from tenon_records.holders import Holders
from tenon_records.lookups import Lookups
from tenon_records.member_references import MemberReferences
from tenon_records.operations import Operation
from tenon_records.parameters import malformed
from tenon_records.sql import Sql, joined
from tenon_records.statements import Lock, Statements, admits
from tenon_records.views import View
from tenon_records.visits import Visit, not_found
from tenon_rpc import deadlines
from tenon_store.tables.trees import would_be_own_ancestor

_QUOTED_RECORD_LENGTH = 64 * 1024
"""An error travels in a gRPC trailer, so it quotes no larger record."""


class Written(NamedTuple):
    """The result of one operation."""

    record: Document
    """As the caller may now read it."""
    dropped: dict[str, str]
    """The fields whose given values were not stored, each with the reason."""


class Writer:
    def __init__(self, visit: Visit, statements: Statements) -> None:
        self._visit, self._statements = visit, statements
        self._lookups = Lookups(visit, statements)
        self._members = MemberReferences(visit)
        self._applied = itertools.count()
        self._holders = Holders(statements)

    def foresee(self, operations: Sequence[Operation]) -> None:
        self._members.foresee(operations)
        if len(operations) > 1 and all(operation.action == "delete" for operation in operations):
            wanted: dict[View, set[str]] = {}
            for operation in operations:
                wanted.setdefault(operation.view, set()).add(operation.id)
            deleting.foresee(self._visit, self._statements, self._holders, wanted)

    def apply(self, operation: Operation) -> Written:
        """After a refusal, the operation's changes must be rolled back."""
        deadlines.remaining()
        self._statements.replan_after(next(self._applied))
        if operation.action == "delete":
            self._locked(operation, Purpose.DELETE)
            deleting.delete(self._visit, self._statements, self._holders, operation.view, operation.id)
            return Written({ID: operation.id}, {})
        self._holders.forget()
        if operation.view.object.definition.walled and not self._visit.principal.wall:
            raise _no_organization(operation.view)
        if operation.action == "update" or (
            operation.action == "upsert" and (operation.if_match or self._exists(operation))
        ):
            return self._update(operation)
        return self._create(operation)

    def _create(self, operation: Operation) -> Written:
        view = operation.view
        if operation.id and operation.data.get(ID) not in (None, operation.id):
            malformed(f"The record's id is {quoted(operation.id)}, but its values hold another. Give only one.")
        data = operation.data | {ID: operation.id} if operation.id else operation.data
        data = editable_values(view, data, {})
        organization = self._organization_for(view, data)
        if not is_missing(data.get(OWNER)) and data[OWNER] != self._visit.principal.user_id:
            _check_transfer(view, organization)
        values, dropped = self._values(operation, data, None, {}, organization)
        view.object.rows.insert(self._statements.tx, [values], self._visit.actor.now)
        return Written(self._as_left(view, Purpose.INSERTED, values[ID]), dropped)

    def _update(self, operation: Operation) -> Written:
        view = operation.view
        previous = self._locked(operation, Purpose.UPDATE)
        organization = previous[ORGANIZATION] if view.object.definition.walled else None
        hidden = unreadable(view, organization)
        known = {name: value for name, value in previous.items() if name not in hidden}
        data = editable_values(view, operation.data, known)
        if OWNER in data and (OWNER not in known or data[OWNER] != known[OWNER]):
            _check_transfer(view, organization)
        if (
            organization
            and self._visit.principal.posture.walled
            and data.get(ORGANIZATION, organization) != organization
        ):
            message = "A record stays in its organization. Leave `organization_id` out."
            raise view.access.denial(message, field=ORGANIZATION)
        if data.get(ID) not in (None, operation.id):
            malformed(f"The record's id is {quoted(operation.id)}, and cannot be changed. Leave `id` out.")
        values, dropped = self._values(operation, data, previous, known, organization)
        if values:
            self._statements.update(view, self._statements.among([operation.id]), values)
        record = self._as_left(view, Purpose.UPDATED, operation.id)
        return Written(record if view.access.may_read(organization) else {ID: operation.id}, dropped)

    def _exists(self, operation: Operation) -> bool:
        where = self._statements.among([operation.id])
        return bool(self._statements.select(operation.view, Purpose.FIND, Sql("1"), where))

    def _locked(self, operation: Operation, purpose: Purpose) -> Document:
        """The stored record, which no other transaction can change from here on."""
        view, lock = operation.view, Lock.DELETE if purpose is Purpose.DELETE else Lock.UPDATE
        columns = joined(", ", [view.everything.columns, admits(view, purpose)])
        rows = self._statements.select(view, Purpose.FIND, columns, self._statements.among([operation.id]), lock)
        if not rows:
            raise not_found(view, operation.id)
        if not rows[0][-1]:
            message = f"You may not {purpose} this {quoted(view.name)} record. Ask its owner or an administrator."
            raise view.access.denial(message)
        stored = view.everything.stored(rows[0])
        if operation.if_match not in ("", "*"):
            self._check_version(view, stored, operation.if_match)
        return stored

    def _check_version(self, view: View, stored: Document, expected: str) -> None:
        if not view.object.is_system("updated_at"):
            malformed(f"{quoted(view.name)} has no `updated_at`, so its records have no version to compare.")
        try:
            if READERS[Kind.DATETIME](expected.strip().strip('"')) == stored["updated_at"]:
                return
        except BadValueError:
            pass  # it is a version that the record does not have
        record = (
            view.everything.served(stored, self._visit.actor) if view.access.may_read(stored.get(ORGANIZATION)) else {}
        )
        details = {"currentVersion": record.get("updated_at")}
        if len(jsontext.dump(record)) <= _QUOTED_RECORD_LENGTH:
            details["currentRecord"] = record
        message = f"The record is no longer at version {quoted(expected)}. Read it again, and repeat the change."
        raise TenonError(Reason.CONCURRENT_UPDATE, message, object=view.name, **details)

    def _organization_for(self, view: View, data: Document) -> str | None:
        if not view.object.definition.walled:
            return None
        principal = self._visit.principal
        given = data.get(ORGANIZATION) if principal.posture.walled else None
        organization = principal.organization_id if given is None else given
        if organization is None:
            raise _no_organization(view)
        if organization not in principal.wall:
            message = f"You cannot add records to the organization {quoted(given)}. Leave `organization_id` out."
            raise view.access.denial(message, field=ORGANIZATION)
        return organization

    def _values(
        self, operation: Operation, data: Document, previous: Document | None, known: Document, organization: str | None
    ) -> tuple[Document, dict[str, str]]:
        """What to store, and the fields that were dropped. `known` is what the caller may read of `previous`."""
        view, actor = operation.view, self._visit.actor
        if organization not in (None, actor.organization_id):
            actor = replace(actor, organization_id=organization)
        parent = self._lookups.parent(view, data, previous or {})
        hidden = unreadable(view, organization) if previous else view.access.hidden | view.access.withheld
        prepared = prepare(view.object.definition, data, actor, previous=previous, parent=parent, unreadable=hidden)
        failures = [*prepared.failures, *self._lookups.failures(view, prepared.values, known, organization)]
        failures += self._members.failures(view, prepared.values, known, organization)
        if not failures and (previous or data.get(ID) is not None):  # nothing can point to an id that was just made
            failures += self._cycles(view, prepared.values, previous or {}, organization)
        if failures:
            raise _invalid(view, failures)
        values = prepared.values
        hashes = {name: hashed for name, hashed in operation.hashes.items() if values.get(name) == operation.data[name]}
        return values | hashes, prepared.dropped

    def _cycles(self, view: View, values: Document, previous: Document, organization: str | None) -> Iterator[Failure]:
        tx, layout, record_id = self._statements.tx, view.object.rows.layout, (previous or values)[ID]
        for link in view.object.lookups:
            moves = link.is_tree_of(view.name) and values.get(link.name) not in (None, previous.get(link.name))
            if moves and would_be_own_ancestor(tx, layout, link.name, record_id, values[link.name], organization):
                yield cycle_failure(link)

    def _as_left(self, view: View, purpose: Purpose, record_id: str) -> Document:
        rows = self._statements.select(view, purpose, view.everything.columns, self._statements.among([record_id]))
        if not rows:
            message = f"A row policy, or the record's master, forbids you to leave a {quoted(view.name)} record so."
            raise view.access.denial(f"{message} Use other values, or ask an administrator.")
        return view.everything.served(view.everything.stored(rows[0]), self._visit.actor)


def _check_transfer(view: View, organization: str | None) -> None:
    if view.object.is_system(OWNER) and not view.access.may_transfer(organization):
        message = f"Giving a {quoted(view.name)} record another owner needs `allowTransfer`. Leave `owner_id` out."
        raise view.access.denial(message, field=OWNER)


def _no_organization(view: View) -> TenonError:
    return view.access.denial(f"Each {quoted(view.name)} record belongs to an organization. Make one active first.")


def _invalid(view: View, failures: list[Failure]) -> TenonError:
    fields = view.object.fields
    listed = [
        asdict(failure) | {"label": fields[failure.field].label if failure.field in fields else failure.field}
        for failure in failures[: limits.LISTED_ISSUES]
    ]
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return TenonError(Reason.VALIDATION_FAILED, f"{failures[0].message}{more}", object=view.name, fields=listed)
