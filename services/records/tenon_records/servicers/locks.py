"""LockService."""

from collections.abc import Callable
from functools import partial

from tenon.records.v1 import locks_pb2 as pb
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.transactions import Transactions
from tenon_records.schema.snapshots import Principal
from tenon_records.servicers.records import values_in
from tenon_records.write.batches import single
from tenon_records.write.operations import Operation, make_ready
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc.acting import chain_from
from tenon_rpc.call import Call
from tenon_store.backends.base.dialect import RowLock
from tenon_store.tables import record_locks

_Request = pb.LockRecordRequest | pb.UnlockRecordRequest


class LockServicer:
    """The handlers of LockService."""

    def __init__(self, transactions: Transactions, units: UnitRunner) -> None:
        self._transactions, self._units = transactions, units

    def lock_record(self, request: pb.LockRecordRequest, call: Call) -> pb.LockRecordResponse:
        scope = self._transactions.scope(Principal.of(call.caller), chain_from(call.caller.acting.chain))
        stored, database = _enter(scope, request).object.rows.stored, self._transactions.database
        with database.read() as tx:
            is_lockable = record_locks.is_lockable(tx, stored)
        if not is_lockable:
            with database.write() as tx:
                record_locks.make_lockable(tx, stored)
                tx.commit()
        return self._units.run(call.caller, partial(_plan, request, True))

    def unlock_record(self, request: pb.UnlockRecordRequest, call: Call) -> pb.LockRecordResponse:
        return self._units.run(call.caller, partial(_plan, request, False))


def _enter(scope: RequestScope, request: _Request) -> ObjectAccessor:
    if not scope.principal.system:
        raise TenonError(Reason.PERMISSION_DENIED, "Locking and unlocking a record need system rights.")
    return scope.enter(request.object, "get")


def _plan(request: _Request, locks: bool, scope: RequestScope) -> Callable[[UnitOfWork], pb.LockRecordResponse]:
    accessor = _enter(scope, request)
    update, table = Operation(accessor, "update", request.id, values_in(request.data)), accessor.object.rows.stored
    make_ready(scope, [update])

    def work(unit: UnitOfWork) -> pb.LockRecordResponse:
        if (stored := _held_row(unit, accessor, request.id)) is None:
            if locks:
                raise not_found(accessor, request.id)
            return pb.LockRecordResponse()
        key = stored[ORGANIZATION] if table.definition.walled else None, request.id, request.holder
        if locks:
            record_locks.lock(unit.tx, table, *key)
        is_holder = locks or record_locks.unlock(unit.tx, table, *key)
        if is_holder and any(name not in stored or stored[name] != value for name, value in update.data.items()):
            single(unit, [update])
            stored = _held_row(unit, accessor, request.id)  # as its hooks have left it
        answer = pb.LockRecordResponse()
        if stored is not None:
            record = accessor.readable.served(stored, scope.actor)
            answer.record.text = jsontext.dump(
                {name: record[name] for name in record if name not in accessor.access.hidden}
            )
        return answer

    return work


def _held_row(unit: UnitOfWork, accessor: ObjectAccessor, record_id: str) -> Document | None:
    statements, everything = unit.statements, accessor.everything
    rows = statements.select(accessor, Purpose.FIND, everything.columns, statements.among([record_id]), RowLock.UPDATE)
    return everything.stored(rows[0]) if rows else None
