"""Creates, updates and deletes records inside a transaction, refusing in the order that the contract states."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.prepare import cycle_failure, prepare
from tenon_model.objects.rules import Failure
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_model.objects.values import READERS, BadValueError, is_missing
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Lock, Statements, admits
from tenon_records.query.parameters import malformed
from tenon_records.sql.fragments import Sql, joined
from tenon_records.write import deletes
from tenon_records.write.field_permissions import editable_values, unreadable
from tenon_records.write.lookups import Lookups
from tenon_records.write.member_references import MemberReferences
from tenon_records.write.multi_lookup_scan import MultiLookupScan
from tenon_records.write.operations import Operation
from tenon_records.write.outcomes import Written
from tenon_rpc import deadlines
from tenon_store.tables.trees import would_be_own_ancestor

_QUOTED_RECORD_LENGTH = 64 * 1024
"""An error travels in a gRPC trailer, so it quotes no larger record."""


class Writer:
    def __init__(self, scope: RequestScope, statements: Statements) -> None:
        self._scope, self._statements = scope, statements
        self._lookups = Lookups(scope, statements)
        self._members = MemberReferences(scope)
        self._applied = itertools.count()
        self._holders = MultiLookupScan(statements)

    def foresee(self, operations: Sequence[Operation]) -> None:
        self._members.foresee(operations)
        if len(operations) > 1 and all(operation.action == "delete" for operation in operations):
            wanted: dict[ObjectAccessor, set[str]] = {}
            for operation in operations:
                wanted.setdefault(operation.accessor, set()).add(operation.id)
            deletes.foresee(self._scope, self._statements, self._holders, wanted)

    def apply(self, operation: Operation) -> Written:
        """After a refusal, the operation's changes must be rolled back."""
        deadlines.remaining()
        self._statements.replan_after(next(self._applied))
        if operation.action == "delete":
            self._locked(operation, Purpose.DELETE)
            deletes.delete(self._scope, self._statements, self._holders, operation.accessor, operation.id)
            return Written(operation.accessor.name, {ID: operation.id}, {})
        self._holders.forget()
        if operation.accessor.object.definition.walled and not self._scope.principal.wall:
            raise _no_organization(operation.accessor)
        if operation.action == "update" or (
            operation.action == "upsert" and (operation.if_match or self._exists(operation))
        ):
            return self._update(operation)
        return self._create(operation)

    def _create(self, operation: Operation) -> Written:
        accessor = operation.accessor
        if operation.id and operation.data.get(ID) not in (None, operation.id):
            malformed(f"The record's id is {quoted(operation.id)}, but its values hold another. Give only one.")
        data = operation.data | {ID: operation.id} if operation.id else operation.data
        data = editable_values(accessor, data, {})
        organization = self._organization_for(accessor, data)
        if not is_missing(data.get(OWNER)) and data[OWNER] != self._scope.principal.user_id:
            _check_transfer(accessor, organization)
        values, dropped = self._values(operation, data, None, {}, organization)
        accessor.object.rows.insert(self._statements.tx, [values], self._scope.actor.now)
        return Written(accessor.name, self._as_left(accessor, Purpose.INSERTED, values[ID]), dropped)

    def _update(self, operation: Operation) -> Written:
        accessor = operation.accessor
        previous = self._locked(operation, Purpose.UPDATE)
        organization = previous[ORGANIZATION] if accessor.object.definition.walled else None
        hidden = unreadable(accessor, organization)
        known = {name: value for name, value in previous.items() if name not in hidden}
        data = editable_values(accessor, operation.data, known)
        if OWNER in data and (OWNER not in known or data[OWNER] != known[OWNER]):
            _check_transfer(accessor, organization)
        if (
            organization
            and self._scope.principal.posture.walled
            and data.get(ORGANIZATION, organization) != organization
        ):
            message = "A record stays in its organization. Leave `organization_id` out."
            raise accessor.access.denial(message, field=ORGANIZATION)
        if data.get(ID) not in (None, operation.id):
            malformed(f"The record's id is {quoted(operation.id)}, and cannot be changed. Leave `id` out.")
        values, dropped = self._values(operation, data, previous, known, organization)
        if values:
            self._statements.update(accessor, self._statements.among([operation.id]), values)
        record = self._as_left(accessor, Purpose.UPDATED, operation.id)
        return Written(accessor.name, record if accessor.access.may_read(organization) else {ID: operation.id}, dropped)

    def _exists(self, operation: Operation) -> bool:
        where = self._statements.among([operation.id])
        return bool(self._statements.select(operation.accessor, Purpose.FIND, Sql("1"), where))

    def _locked(self, operation: Operation, purpose: Purpose) -> Document:
        """The stored record, which no other transaction can change from here on."""
        accessor, lock = operation.accessor, Lock.DELETE if purpose is Purpose.DELETE else Lock.UPDATE
        columns = joined(", ", [accessor.everything.columns, admits(accessor, purpose)])
        rows = self._statements.select(accessor, Purpose.FIND, columns, self._statements.among([operation.id]), lock)
        if not rows:
            raise not_found(accessor, operation.id)
        if not rows[0][-1]:
            message = f"You may not {purpose} this {quoted(accessor.name)} record. Ask its owner or an administrator."
            raise accessor.access.denial(message)
        stored = accessor.everything.stored(rows[0])
        if operation.if_match not in ("", "*"):
            self._check_version(accessor, stored, operation.if_match)
        return stored

    def _check_version(self, accessor: ObjectAccessor, stored: Document, expected: str) -> None:
        if not accessor.object.is_system("updated_at"):
            malformed(f"{quoted(accessor.name)} has no `updated_at`, so its records have no version to compare.")
        try:
            if READERS[Kind.DATETIME](expected.strip().strip('"')) == stored["updated_at"]:
                return
        except BadValueError:
            pass  # it is a version that the record does not have
        record = (
            accessor.everything.served(stored, self._scope.actor)
            if accessor.access.may_read(stored.get(ORGANIZATION))
            else {}
        )
        details = {"currentVersion": record.get("updated_at")}
        if len(jsontext.dump(record)) <= _QUOTED_RECORD_LENGTH:
            details["currentRecord"] = record
        message = f"The record is no longer at version {quoted(expected)}. Read it again, and repeat the change."
        raise TenonError(Reason.CONCURRENT_UPDATE, message, object=accessor.name, **details)

    def _organization_for(self, accessor: ObjectAccessor, data: Document) -> str | None:
        if not accessor.object.definition.walled:
            return None
        principal = self._scope.principal
        given = data.get(ORGANIZATION) if principal.posture.walled else None
        organization = principal.organization_id if given is None else given
        if organization is None:
            raise _no_organization(accessor)
        if organization not in principal.wall:
            message = f"You cannot add records to the organization {quoted(given)}. Leave `organization_id` out."
            raise accessor.access.denial(message, field=ORGANIZATION)
        return organization

    def _values(
        self, operation: Operation, data: Document, previous: Document | None, known: Document, organization: str | None
    ) -> tuple[Document, dict[str, str]]:
        """What to store, and the fields that were dropped. `known` is what the caller may read of `previous`."""
        accessor, actor = operation.accessor, self._scope.actor
        if organization not in (None, actor.organization_id):
            actor = replace(actor, organization_id=organization)
        parent = self._lookups.parent(accessor, data, previous or {})
        hidden = unreadable(accessor, organization) if previous else accessor.access.hidden | accessor.access.withheld
        prepared = prepare(accessor.object.definition, data, actor, previous=previous, parent=parent, unreadable=hidden)
        failures = [*prepared.failures, *self._lookups.failures(accessor, prepared.values, known, organization)]
        failures += self._members.failures(accessor, prepared.values, known, organization)
        if not failures and (previous or data.get(ID) is not None):  # nothing can point to an id that was just made
            failures += self._cycles(accessor, prepared.values, previous or {}, organization)
        if failures:
            raise _invalid(accessor, failures)
        values = prepared.values
        hashes = {name: hashed for name, hashed in operation.hashes.items() if values.get(name) == operation.data[name]}
        return values | hashes, prepared.dropped

    def _cycles(
        self, accessor: ObjectAccessor, values: Document, previous: Document, organization: str | None
    ) -> Iterator[Failure]:
        tx, layout, record_id = self._statements.tx, accessor.object.rows.layout, (previous or values)[ID]
        for link in accessor.object.lookups:
            moves = link.is_tree_of(accessor.name) and values.get(link.name) not in (None, previous.get(link.name))
            if moves and would_be_own_ancestor(tx, layout, link.name, record_id, values[link.name], organization):
                yield cycle_failure(link)

    def _as_left(self, accessor: ObjectAccessor, purpose: Purpose, record_id: str) -> Document:
        rows = self._statements.select(
            accessor, purpose, accessor.everything.columns, self._statements.among([record_id])
        )
        if not rows:
            message = f"A row policy, or the record's master, forbids you to leave a {quoted(accessor.name)} record so."
            raise accessor.access.denial(f"{message} Use other values, or ask an administrator.")
        return accessor.everything.served(accessor.everything.stored(rows[0]), self._scope.actor)


def _check_transfer(accessor: ObjectAccessor, organization: str | None) -> None:
    if accessor.object.is_system(OWNER) and not accessor.access.may_transfer(organization):
        message = f"Giving a {quoted(accessor.name)} record another owner needs `allowTransfer`. Leave `owner_id` out."
        raise accessor.access.denial(message, field=OWNER)


def _no_organization(accessor: ObjectAccessor) -> TenonError:
    return accessor.access.denial(
        f"Each {quoted(accessor.name)} record belongs to an organization. Make one active first."
    )


def _invalid(accessor: ObjectAccessor, failures: list[Failure]) -> TenonError:
    fields = accessor.object.fields
    listed = [
        asdict(failure) | {"label": fields[failure.field].label if failure.field in fields else failure.field}
        for failure in failures[: limits.LISTED_ISSUES]
    ]
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return TenonError(Reason.VALIDATION_FAILED, f"{failures[0].message}{more}", object=accessor.name, fields=listed)
