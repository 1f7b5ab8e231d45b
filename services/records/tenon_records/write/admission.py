"""Decides whether the caller may make a change, in the order in which the contract states the refusals."""

from contextlib import suppress
from typing import NamedTuple

from tenon_model import jsontext
from tenon_model.admission.memory import AnswerTooLargeError
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_model.objects.values import READERS, BadValueError, is_missing
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.query.parameters import malformed
from tenon_records.write.field_permissions import editable_values, unreadable
from tenon_records.write.operations import Operation
from tenon_store.events.log import Action
from tenon_store.tables.row_changes import RowChange

_QUOTED_RECORD_LENGTH = 64 * 1024
"""An error travels in a gRPC trailer, so it quotes no larger record."""


class LockedRecord(NamedTuple):
    """A stored record that the caller can find, and that no other transaction can change."""

    stored: Document
    may_change: bool


def admitted(scope: RequestScope, operation: Operation, found: LockedRecord | None) -> RowChange:
    """The operation as a change for the row writer. Raises its refusal."""
    accessor, walled = operation.accessor, operation.accessor.object.definition.walled
    deletes = operation.action == "delete"
    if walled and not deletes and not scope.principal.wall:
        raise _no_organization(accessor)
    if operation.action == "create" or (operation.action == "upsert" and not (operation.if_match or found)):
        return _creation(scope, operation)
    if found is None:
        raise not_found(accessor, operation.id)
    if not found.may_change:
        message = f"You may not {'delete' if deletes else 'update'} this {quoted(accessor.name)} record."
        raise accessor.access.denial(f"{message} Ask its owner or an administrator.")
    if operation.if_match not in ("", "*"):
        _check_version(scope, accessor, found.stored, operation.if_match)
    organization = found.stored[ORGANIZATION] if walled else None
    if deletes:
        return RowChange(Action.DELETE, operation.id, organization, previous=found.stored)
    return _update(scope, operation, found.stored, organization)


def _creation(scope: RequestScope, operation: Operation) -> RowChange:
    accessor = operation.accessor
    if operation.id and operation.data.get(ID) not in (None, operation.id):
        malformed(f"The record's id is {quoted(operation.id)}, but its values hold another. Give only one.")
    data = editable_values(accessor, operation.data | {ID: operation.id} if operation.id else operation.data, {})
    organization = _organization_for(scope, accessor, data)
    if not is_missing(data.get(OWNER)) and data[OWNER] != scope.principal.user_id:
        _check_transfer(accessor, organization)
    hidden = accessor.access.hidden | accessor.access.withheld
    return RowChange(Action.CREATE, operation.new_id, organization, data, None, hidden, operation.hashes)


def _update(scope: RequestScope, operation: Operation, previous: Document, organization: str | None) -> RowChange:
    accessor = operation.accessor
    hidden = unreadable(accessor, organization)
    known = {name: value for name, value in previous.items() if name not in hidden}
    data = editable_values(accessor, operation.data, known)
    if OWNER in data and (OWNER not in known or data[OWNER] != known[OWNER]):
        _check_transfer(accessor, organization)
    if organization and scope.principal.posture.walled and data.get(ORGANIZATION, organization) != organization:
        message = "A record stays in its organization. Leave `organization_id` out."
        raise accessor.access.denial(message, field=ORGANIZATION)
    if data.get(ID) not in (None, operation.id):
        malformed(f"The record's id is {quoted(operation.id)}, and cannot be changed. Leave `id` out.")
    return RowChange(Action.UPDATE, operation.id, organization, data, previous, hidden, operation.hashes)


def _check_version(scope: RequestScope, accessor: ObjectAccessor, stored: Document, expected: str) -> None:
    if not accessor.object.is_system("updated_at"):
        malformed(f"{quoted(accessor.name)} has no `updated_at`, so its records have no version to compare.")
    try:
        if READERS[Kind.DATETIME](expected.strip().strip('"')) == stored["updated_at"]:
            return
    except BadValueError:
        pass  # it is a version that the record does not have
    may_read = accessor.access.may_read(stored.get(ORGANIZATION)) and not scope.with_find_hooks([accessor])
    shown = may_read and "updated_at" not in accessor.access.hidden
    details = {"currentVersion": stored["updated_at"] if shown else None}
    with suppress(AnswerTooLargeError):
        record = accessor.everything.served(stored, scope.actor) if may_read else {}
        if len(jsontext.encode(record)) <= _QUOTED_RECORD_LENGTH:
            details["currentRecord"] = record
    message = f"The record is no longer at version {quoted(expected)}. Read it again, and repeat the change."
    raise TenonError(Reason.CONCURRENT_UPDATE, message, object=accessor.name, **details)


def _organization_for(scope: RequestScope, accessor: ObjectAccessor, data: Document) -> str | None:
    if not accessor.object.definition.walled:
        return None
    principal = scope.principal
    given = data.get(ORGANIZATION) if principal.posture.walled else None
    organization = principal.organization_id if given is None else given
    if organization is None:
        raise _no_organization(accessor)
    if organization not in principal.wall:
        message = f"You cannot add records to the organization {quoted(given)}. Leave `organization_id` out."
        raise accessor.access.denial(message, field=ORGANIZATION)
    return organization


def _check_transfer(accessor: ObjectAccessor, organization: str | None) -> None:
    if accessor.object.is_system(OWNER) and not accessor.access.may_transfer(organization):
        message = f"Giving a {quoted(accessor.name)} record another owner needs `allowTransfer`. Leave `owner_id` out."
        raise accessor.access.denial(message, field=OWNER)


def _no_organization(accessor: ObjectAccessor) -> TenonError:
    return accessor.access.denial(
        f"Each {quoted(accessor.name)} record belongs to an organization. Make one active first."
    )
