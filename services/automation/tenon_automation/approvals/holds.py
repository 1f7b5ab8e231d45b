"""A request's hold on its record: the lock, and the status field.

They are in another database than the request. So the request's row is stored before the lock is taken, and from then
on a timer is set whenever the request is not pending. That timer is finished only once the record has been let go.
"""

from contextlib import suppress
from typing import Final

import grpc
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.records.v1.locks_pb2 import LockRecordRequest, UnlockRecordRequest
from tenon.records.v1.locks_pb2_grpc import LockServiceStub
from tenon.records.v1.queries_pb2 import GetRecordRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon.records.v1.records_pb2 import UpdateRecordRequest
from tenon.records.v1.records_pb2_grpc import RecordServiceStub
from tenon_automation import timers
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.state import Request, Status
from tenon_automation.flows import state as runs
from tenon_automation.flows.engine import Engine
from tenon_automation.record_reads import Credential, present_name
from tenon_automation.tables import approval_requests
from tenon_automation.timers import Timer
from tenon_model import clock
from tenon_model.background import is_transient
from tenon_model.errors import Reason, TenonError, quoted
from tenon_rpc.acting import ActingSigner
from tenon_rpc.headers import REQUEST_ID
from tenon_rpc.messages import to_json

RELEASE_TIMER: Final = "approval release"
_SOON = 1_000
_OBJECT_MAY_RETURN = 30_000
_LAST_CREDENTIAL = 10 * 60_000
"""A process that stalled while it opened a request can lock the record until its credential has expired."""


def set_release_timer(tx: Connection, request: Request, delay: int = _SOON) -> None:
    timers.schedule(tx, request.organization_id, RELEASE_TIMER, request.id, clock.now() + delay)


class RecordHolds:
    """Takes and releases records, with system rights. Call it in no transaction."""

    def __init__(self, engine: Engine, rows: RequestRows, channel: grpc.Channel, signer: ActingSigner) -> None:
        self._engine, self._store, self._rows, self._signer = engine, engine.store, rows, signer
        self._locks, self._records = LockServiceStub(channel), RecordServiceStub(channel)
        self._queries = QueryServiceStub(channel)

    def credential(self, request: Request, user_id: str = "") -> Credential:
        return self._signer.metadata(request.organization_id, user_id=user_id, system=True, chain=request.chain)

    def object_name(self, request: Request) -> str:
        if name := present_name(self._engine.definitions.current(), request.object, request.table_id):
            return name
        raise TenonError(Reason.OBJECT_NOT_FOUND, f"The object {quoted(request.object)} has been removed.")

    def record_exists(self, request: Request) -> bool:
        asked = GetRecordRequest(object=self.object_name(request), id=request.record_id, select=["id"])
        try:
            self._queries.GetRecord(asked, metadata=self.credential(request))
        except TenonError as error:
            if error.reason is not Reason.RECORD_NOT_FOUND:
                raise
            return False
        return True

    def lock(self, request: Request) -> None:
        held = LockRecordRequest(object=request.object, id=request.record_id, holder=request.id, data=to_json({}))
        self._locks.LockRecord(held, metadata=self.credential(request))
        with self._store.read(request.organization_id) as tx:
            stored = self._rows.get(tx, request.organization_id, request.id)
        if not (stored and stored.status.holds_record):  # it was released before the lock arrived
            self._unlock(request)
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The request was given up while it was being opened.")

    def write_status(self, request: Request, status: str, actor_id: str) -> None:
        """Once for each status. The write is the actor's, while they are a member."""
        if not (field := request.config.approval_status_field):
            return
        name = self.object_name(request)
        field = self._engine.definitions.current().renamed_fields(name).get(field, field)
        update = UpdateRecordRequest(object=name, id=request.record_id, data=to_json({field: status}))
        once = ((REQUEST_ID, f"{request.id}.{status}"),)
        try:
            self._records.UpdateRecord(update, metadata=self.credential(request, actor_id) + once)
        except TenonError as error:
            if not (actor_id and error.reason in (Reason.PERMISSION_DENIED, Reason.UNAUTHENTICATED)):
                raise
            self._records.UpdateRecord(update, metadata=self.credential(request) + once)

    def release_all(self, organization_id: str, which: sa.ColumnElement[bool]) -> None:
        """Does at once what those requests' timers would. What it cannot do is left to them."""
        with self._store.read(organization_id) as tx:
            found = self._rows.find(tx, which & ~approval_requests.c.is_released)
        for request in reversed(found):
            if not request.status.holds_record:
                try:
                    self._release(request)
                except TenonError as error:
                    if is_transient(error):
                        raise

    def release_for(self, run: runs.Run) -> None:
        with suppress(TenonError):
            self.release_all(run.organization_id, approval_requests.c.run_id == run.id)

    def on_timer(self, timer: Timer) -> None:
        request, delay = self._discard_if_abandoned(timer), None
        if request and request.status is Status.OPENING:
            delay = _SOON
        elif request and request.status is not Status.PENDING:
            left = (request.completed_at or 0) + _LAST_CREDENTIAL - clock.now()
            try:
                self._release(request)
                delay = left if left > 0 and request.config.lock_record else None
            except TenonError as error:
                if is_transient(error):
                    raise
                delay = _OBJECT_MAY_RETURN  # a removed object keeps its locks until it is purged
        with self._store.write(timer.organization_id) as tx:
            if request and request.status is Status.DISCARDED and delay is None:
                self._rows.delete(tx, [request.id])
            timers.finish(tx, timer)
            if request and delay is not None:
                set_release_timer(tx, request, delay)

    def discard(self, tx: Connection, request: Request, status_to_write: str = "") -> None:
        """For an opening request that `tx` has locked."""
        request.status, request.completed_at, request.status_to_write = Status.DISCARDED, clock.now(), status_to_write
        self._rows.update(tx, request)

    def _discard_if_abandoned(self, timer: Timer) -> Request | None:
        with self._store.read(timer.organization_id) as tx:
            request = self._rows.get(tx, timer.organization_id, timer.key)
        if request is None or request.status is not Status.OPENING:
            return request
        with self._store.write(timer.organization_id) as tx:
            run = self._engine.rows.get(tx, timer.organization_id, request.run_id, locked=True)
            request = self._rows.get(tx, timer.organization_id, timer.key, locked=True)
            is_under_way = run and request and run.status is runs.Status.RUNNING and run.state.visits == request.visit
            if request and request.status is Status.OPENING and not is_under_way:
                self.discard(tx, request, Status.RECALLED)
        return request

    def _release(self, request: Request) -> None:
        warning = ""
        if request.status_to_write and not request.is_released:
            self.object_name(request)
            try:
                self.write_status(request, request.status_to_write, request.ended_by)
            except TenonError as error:
                if is_transient(error) or error.reason is Reason.OBJECT_PACKAGE_DISABLED:
                    raise
                warning = f"Its status field was not set to '{request.status_to_write}': {error.reason.name}."
        if request.config.lock_record:
            self._unlock(request)
        if not request.is_released:
            with self._store.write(request.organization_id) as tx:
                stored = self._rows.get(tx, request.organization_id, request.id, locked=True)
                if stored and stored.status is request.status:
                    stored.is_released, stored.release_warning = True, warning
                    self._rows.update(tx, stored)

    def _unlock(self, request: Request) -> None:
        name = self.object_name(request)
        held = UnlockRecordRequest(object=name, id=request.record_id, holder=request.id, data=to_json({}))
        self._locks.UnlockRecord(held, metadata=self.credential(request))
