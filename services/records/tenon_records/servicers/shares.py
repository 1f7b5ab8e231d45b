"""ShareService."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tenon.identity.v1 import sharing_pb2
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon.records.v1 import shares_pb2 as pb
from tenon_model.errors import Reason, TenonError, quoted
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.sharing import recipient_of, require_shareable
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.write.shares import ManagedRecord, managed_record, require_room
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.backends.base.dialect import RowLock
from tenon_store.tables import guards, shares
from tenon_store.tables.catalog import record_shares

_Request = pb.ListSharesRequest | pb.GrantShareRequest | pb.RevokeShareRequest
_MANUAL = "manual"
_REASON_LENGTH = 255


class ShareServicer:
    """The handlers of ShareService."""

    def __init__(self, transactions: Transactions, units: UnitRunner, identity: SharingDirectoryServiceStub) -> None:
        self._transactions, self._units, self._identity = transactions, units, identity

    def list_shares(self, request: pb.ListSharesRequest, call: Call) -> pb.ListSharesResponse:
        record = self._transactions.read(call.caller, partial(_reading, request))
        found = self._find(record, [(_type_of(row), row.recipient_id) for row in record.shares])
        return pb.ListSharesResponse(
            shares=[
                _message(request, row, live=row.recipient == recipient_of(_type_of(row), present.key))
                for row, present in zip(record.shares, found, strict=True)
            ]
        )

    def grant_share(self, request: pb.GrantShareRequest, call: Call) -> pb.Share:
        _check(request)
        record = self._transactions.read(call.caller, partial(_reading, request))
        kind = request.recipient_type or sharing_pb2.RECIPIENT_TYPE_USER
        [recipient] = self._find(record, [(kind, request.recipient_id)])
        if not recipient.key:
            noun = sharing_pb2.RecipientType.Name(kind).removeprefix("RECIPIENT_TYPE_").lower()
            message = f"The record's organization has no `{noun}` {quoted(request.recipient_id)}."
            raise _invalid("recipientId", "reference_not_found", message)
        self._enable(record)

        def store(unit: UnitOfWork, held: ManagedRecord) -> pb.Share:
            if held.key != record.key:  # another record has taken the id meanwhile
                raise TenonError(Reason.SERVICE_UNAVAILABLE, "The record was replaced during this call. Try again.")
            values = {
                "editable": request.access_level == pb.ACCESS_LEVEL_EDIT,
                "reason": request.reason or None,
                "granted_by": call.caller.user_id,
                "updated_at": unit.scope.actor.now,
            }
            key = held.key | {"recipient": recipient_of(kind, recipient.key)}
            if any(row.recipient == key["recipient"] for row in held.shares):
                changed = record_shares.update().filter_by(**key).values(values).returning(record_shares)
                return _message(request, unit.tx.execute(changed).one(), live=True)
            require_room(unit.tx, held)
            unit.scope.principal.quotas.require_room(unit.tx, held.organization)
            made = {
                "id": f"shr_{secrets.token_hex(12)}",
                "recipient_id": recipient.id,
                "created_at": values["updated_at"],
            }
            added = record_shares.insert().values(key | values | made).returning(record_shares)
            return _message(request, unit.tx.execute(added).one(), live=True)

        stored: pb.Share = self._units.run(call.caller, partial(_writing, request, store))
        return stored

    def revoke_share(self, request: pb.RevokeShareRequest, call: Call) -> pb.RevokeShareResponse:
        def delete(unit: UnitOfWork, held: ManagedRecord) -> None:
            if not unit.tx.execute(record_shares.delete().filter_by(**held.key, id=request.share_id)).rowcount:
                raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The record has no share {quoted(request.share_id)}.")

        self._units.run(call.caller, partial(_writing, request, delete))
        return pb.RevokeShareResponse(deleted=True)

    def _find(self, record: ManagedRecord, named: list[tuple[Any, str]]) -> Sequence[sharing_pb2.FoundRecipient]:
        recipients = [sharing_pb2.Recipient(type=kind, name=name) for kind, name in named]
        request = sharing_pb2.FindRecipientsRequest(organization_id=record.organization, recipients=recipients)
        return list(self._identity.FindRecipients(request).found) if named else []

    def _enable(self, record: ManagedRecord) -> None:
        database, organization = self._transactions.database, record.key["organization_id"]
        with database.read() as tx:
            if shares.is_enabled(tx, record.table, organization):
                return
        with database.write() as tx:
            shares.enable(tx, record.table, organization)
            tx.commit()


def _check(request: pb.GrantShareRequest) -> None:
    if request.recipient_type not in sharing_pb2.RecipientType.values():
        raise _invalid("recipientType", "invalid_option", "There is no such type of recipient.")
    if request.access_level not in pb.AccessLevel.values():
        raise _invalid("accessLevel", "invalid_option", "It must be `read` or `edit`.")
    if request.source not in ("", _MANUAL):
        raise _invalid("source", "invalid_option", "It can only be `manual`. Save a sharing rule for the others.")
    if len(request.reason) > _REASON_LENGTH:
        raise _invalid("reason", "max_length", f"It may have {_REASON_LENGTH} characters.")


def _enter(scope: RequestScope, request: _Request) -> ObjectAccessor:
    accessor = scope.enter(request.object, "get")
    if isinstance(request, pb.GrantShareRequest):
        require_shareable(accessor.object, scope.principal)
    return accessor


def _reading(request: _Request, scope: RequestScope) -> Callable[[Statements], ManagedRecord]:
    accessor = _enter(scope, request)

    def work(statements: Statements) -> ManagedRecord:
        record = _managed(scope, accessor, request, statements, RowLock.NONE)
        if scope.find_hooks:
            scope.find_hooks.found(accessor, [request.id])
        return record

    return work


def _writing(
    request: _Request, change: Callable[[UnitOfWork, ManagedRecord], Any], scope: RequestScope
) -> Callable[[UnitOfWork], Any]:
    accessor = _enter(scope, request)
    scope.needed_guards |= guards.for_writing(accessor.name, deletes=False)
    return lambda unit: change(unit, _managed(scope, accessor, request, unit.statements, RowLock.UPDATE))


def _managed(
    scope: RequestScope, accessor: ObjectAccessor, request: _Request, statements: Statements, lock: RowLock
) -> ManagedRecord:
    edits = isinstance(request, pb.GrantShareRequest) and request.access_level == pb.ACCESS_LEVEL_EDIT
    return managed_record(scope, accessor, request.id, statements, lock, to_give_edit=edits)


def _type_of(row: Any) -> Any:
    return int(row.recipient.partition(":")[0])


def _message(request: _Request, row: Any, *, live: bool) -> pb.Share:
    return pb.Share(
        id=row.id,
        object=request.object,
        record_id=row.record_id,
        recipient_type=_type_of(row),
        recipient_id=row.recipient_id,
        access_level=pb.ACCESS_LEVEL_EDIT if row.editable else pb.ACCESS_LEVEL_READ,
        reason=row.reason,
        granted_by=row.granted_by,
        created_at=to_timestamp(row.created_at),
        updated_at=to_timestamp(row.updated_at),
        live=live,
        source=_MANUAL,
    )


def _invalid(field: str, code: str, message: str) -> TenonError:
    fields = [{"field": field, "code": code, "message": message}]
    return TenonError(Reason.VALIDATION_FAILED, f"{field}: {message}", fields=fields)
