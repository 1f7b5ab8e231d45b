"""ShareService."""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1 import sharing_pb2
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon.records.v1 import shares_pb2 as pb
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.sharing import recipient_of, require_shareable
from tenon_records.access.statements import Statements, admits
from tenon_records.access.transactions import Transactions
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.backends.base.dialect import RowLock
from tenon_store.sql.fragments import Sql, joined
from tenon_store.tables import guards, shares
from tenon_store.tables.catalog import record_shares

_Request = pb.ListSharesRequest | pb.GrantShareRequest | pb.RevokeShareRequest
_MANUAL = "manual"
_REASON_LENGTH = 255


class _ManagedRecord(NamedTuple):
    """A record whose shares the caller may manage."""

    table: StoredObject
    organization: str
    """Whose people it may be shared with."""
    key: dict[str, Any]
    shares: Sequence[Any]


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

        def store(unit: UnitOfWork, held: _ManagedRecord) -> pb.Share:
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
            _require_room(unit.tx, held)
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
        def delete(unit: UnitOfWork, held: _ManagedRecord) -> None:
            if not unit.tx.execute(record_shares.delete().filter_by(**held.key, id=request.share_id)).rowcount:
                raise TenonError(Reason.RESOURCE_NOT_FOUND, f"The record has no share {quoted(request.share_id)}.")

        self._units.run(call.caller, partial(_writing, request, delete))
        return pb.RevokeShareResponse(deleted=True)

    def _find(self, record: _ManagedRecord, named: list[tuple[Any, str]]) -> Sequence[sharing_pb2.FoundRecipient]:
        recipients = [sharing_pb2.Recipient(type=kind, name=name) for kind, name in named]
        request = sharing_pb2.FindRecipientsRequest(organization_id=record.organization, recipients=recipients)
        return list(self._identity.FindRecipients(request).found) if named else []

    def _enable(self, record: _ManagedRecord) -> None:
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


def _reading(request: _Request, scope: RequestScope) -> Callable[[Statements], _ManagedRecord]:
    accessor = _enter(scope, request)

    def work(statements: Statements) -> _ManagedRecord:
        record = _managed(scope, accessor, request, statements, RowLock.NONE)
        if scope.find_hooks:
            scope.find_hooks.found(accessor, [request.id])
        return record

    return work


def _writing(
    request: _Request, change: Callable[[UnitOfWork, _ManagedRecord], Any], scope: RequestScope
) -> Callable[[UnitOfWork], Any]:
    accessor = _enter(scope, request)
    scope.needed_guards |= guards.for_writing(accessor.name, deletes=False)
    return lambda unit: change(unit, _managed(scope, accessor, request, unit.statements, RowLock.UPDATE))


def _managed(
    scope: RequestScope, accessor: ObjectAccessor, request: _Request, statements: Statements, lock: RowLock
) -> _ManagedRecord:
    subject, access = accessor.object, accessor.access
    own = subject.columns[ORGANIZATION] if subject.definition.walled else Sql("NULL")
    columns = joined(", ", [own, admits(accessor, Purpose.SHARE), admits(accessor, Purpose.UPDATE)])
    if not (rows := statements.select(accessor, Purpose.READ, columns, statements.among([request.id]), lock)):
        raise not_found(accessor, request.id)
    [(organization, may_share, may_update)] = rows
    if not may_share:
        raise access.denial(
            "A record's shares are managed by its owner, and by those whose write scope covers it. Ask one of them."
        )
    if isinstance(request, pb.GrantShareRequest) and request.access_level == pb.ACCESS_LEVEL_EDIT and not may_update:
        raise access.denial("You may not update this record, so you cannot let others. Share it with `read`.")
    key = shares.key_of(subject.rows.stored, organization, request.id)
    return _ManagedRecord(
        subject.rows.stored,
        organization or scope.principal.organization_id or "",
        key,
        shares.of_record(statements.tx, key),
    )


def _require_room(tx: Connection, record: _ManagedRecord) -> None:
    own = {name: record.key[name] for name in ("table_id", "organization_id")}
    in_all = tx.execute(sa.select(sa.func.count()).select_from(record_shares).filter_by(**own)).scalar_one()
    for used, limit, what in (
        (len(record.shares), limits.SHARES_OF_A_RECORD, "A record"),
        (in_all, limits.SHARES, "One object's records"),
    ):
        if used >= limit:
            message = f"{what} may have {limit:,} shares. Revoke some, and share with a team or by a rule."
            raise TenonError(Reason.QUOTA_EXCEEDED, message, resource="shares", used=used, limit=limit)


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
