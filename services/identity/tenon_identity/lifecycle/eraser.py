"""Leads each erasure through the services. Only the organization's state is stored, so a killed one begins again."""

import logging
import threading

import grpc
import sqlalchemy as sa

from tenon.automation.v1.erasure_pb2 import CountOrganizationRunsRequest, EraseOrganizationRunsRequest
from tenon.automation.v1.erasure_pb2_grpc import AutomationErasureServiceStub
from tenon.identity.v1.lifecycle_pb2 import ErasureCounts
from tenon.records.v1.erasure_pb2 import CountOrganizationRecordsRequest, EraseOrganizationRecordsRequest
from tenon.records.v1.erasure_pb2_grpc import RecordErasureServiceStub
from tenon_identity.lifecycle import erasure, transitions
from tenon_identity.organizations.states import State
from tenon_identity.store import IdentityContext, Row, changing
from tenon_identity.tables import organizations
from tenon_model import clock
from tenon_model.admission import context
from tenon_model.admission.pools import without_seat
from tenon_model.admission.requesters import Requester, RequesterType
from tenon_model.background import BackgroundWorker
from tenon_model.errors import TenonError
from tenon_model.tenancy import Posture
from tenon_rpc import deadlines, restore_fence
from tenon_rpc.workers import Topic, Workers
from tenon_store.erasure import stages
from tenon_store.queries import Query, parameter

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0
_TURN_SECONDS = 30.0
_WAIT_SECONDS = 10.0
_AT_ONCE = 20
_SETTLED_AFTER = 10 * 60_000
"""No call that was admitted before a suspension is still writing after this time."""
_DUE = Query(
    sa.select(organizations.c.id)
    .where(organizations.c.due_at <= parameter("now"))
    .order_by(organizations.c.due_at)
    .limit(_AT_ONCE)
)


class Eraser(BackgroundWorker):
    """The thread that erases organizations and undoes abandoned imports. Idle, it makes one indexed read in a while."""

    def __init__(self, identity: IdentityContext, channel: grpc.Channel, workers: Workers) -> None:
        super().__init__(
            "erasures", retry_pause=_POLL_SECONDS, first_pause=_POLL_SECONDS, woken=workers.event(Topic.ERASURES)
        )
        self._database, self._shares_answers = identity.database, identity.posture is Posture.GROUP
        self._operators = identity.operators
        self._records, self._automation = RecordErasureServiceStub(channel), AutomationErasureServiceStub(channel)
        self._workers, self._ended = workers, threading.Condition()
        workers.listen(Topic.ERASED, self._tell_waiters)
        self._erasures: dict[str, _Erasure] = {}
        self._stamp: dict[str, str] = {}

    def count(self, organization_id: str) -> ErasureCounts:
        with self._database.read() as tx:
            counts = erasure.count(tx, organization_id, self._operators)
        for answer in (
            self._records.CountOrganizationRecords(CountOrganizationRecordsRequest(organization_id=organization_id)),
            self._automation.CountOrganizationRuns(CountOrganizationRunsRequest(organization_id=organization_id)),
        ):
            counts |= {field.name: value for field, value in answer.ListFields()}
        return ErasureCounts(**counts)

    def wait_for(self, organization_id: str) -> State:
        """For some seconds, until its erasure ends. Returns how it stands then."""
        self.wake()
        with without_seat(), self._ended:
            patience = min(_WAIT_SECONDS, deadlines.remaining() / 2)
            self._ended.wait_for(lambda: self._state(organization_id) is State.ERASED, patience)
        return self._state(organization_id)

    def _state(self, organization_id: str) -> State:
        with self._database.read() as tx:
            return State(tx.scalar(sa.select(organizations.c.state).filter_by(id=organization_id)) or State.ERASED)

    def run_next(self) -> float:
        restore_fence.current.set({})
        with deadlines.within(_TURN_SECONDS):
            due = [each for (each,) in self._database.fetch(_DUE, now=clock.now())]
        known = self._erasures if restore_fence.seen() == self._stamp else {}  # a restore may bring rows back
        self._erasures = {each: known.get(each) or _Erasure() for each in due}
        self._stamp = dict(restore_fence.seen())
        pause = _POLL_SECONDS
        for organization_id, progress in self._erasures.items():
            if not self.stopping and self._tried(organization_id, progress):
                pause = 0
        return pause

    def _tried(self, organization_id: str, progress: "_Erasure") -> bool:
        """Whether a turn was taken."""
        requester = Requester(RequesterType.ORGANIZATION, (organization_id,))
        try:
            with context.setting(context.requester, requester), deadlines.within(_TURN_SECONDS):
                self._take_turn(organization_id, progress)
        except TenonError as error:
            log.warning("The erasure of %s waits: %s", organization_id, error.message)
        except Exception:
            log.exception("The erasure of %s failed, and will be tried again", organization_id)
        else:
            return True
        return False

    def _take_turn(self, organization_id: str, progress: "_Erasure") -> None:
        parts = self._erase_runs, self._erase_records, self._erase_people
        if progress.part < 0:
            progress.began_at = clock.now()
            progress.part = 0 if self._begin(organization_id) else -1
        elif progress.part < len(parts):
            progress.stage = parts[progress.part](organization_id, progress.stage)
            progress.part += not progress.stage
        else:
            self._end(organization_id, progress.began_at)
            progress.part = -1
            self._tell_waiters()
            self._workers.wake(Topic.ERASED)

    def _tell_waiters(self) -> None:
        with self._ended:
            self._ended.notify_all()

    def _begin(self, organization_id: str) -> bool:
        """Whether there is anything to erase. An erased one is due again only for what a late call has written."""
        is_clean = False
        if self._state(organization_id) is State.ERASED:
            is_clean = not self.count(organization_id).ListFields()
        with changing(self._database) as tx:
            if (row := self._still_due(tx, organization_id)) is None:
                return False
            if row.state == State.IMPORTING:
                transitions.abandon(tx, organization_id)
            elif row.state == State.ERASED and is_clean:
                transitions.move(tx, organization_id, State.ERASED, due_at=None, stopped_at=None)
                return False
            elif row.state == State.ERASED:
                transitions.move(tx, organization_id, State.ERASING)
            return True

    def _end(self, organization_id: str, began_at: int) -> None:
        with changing(self._database) as tx:
            if (row := self._still_due(tx, organization_id)) and row.state == State.ABANDONED:
                tx.execute(organizations.delete().filter_by(id=organization_id))
            elif row and row.state == State.ERASING:
                settled_at = (row.stopped_at or 0) + _SETTLED_AFTER
                transitions.move(
                    tx, organization_id, State.ERASED, due_at=settled_at if began_at < settled_at else None
                )

    def _still_due(self, tx: sa.Connection, organization_id: str) -> Row | None:
        due = organizations.select().where(organizations.c.id == organization_id, organizations.c.due_at <= clock.now())
        return tx.execute(due).first()

    def _erase_runs(self, organization_id: str, stage: str) -> str:
        request = EraseOrganizationRunsRequest(organization_id=organization_id, stage=stage)
        return str(self._automation.EraseOrganizationRuns(request).next_stage)

    def _erase_records(self, organization_id: str, stage: str) -> str:
        request = EraseOrganizationRecordsRequest(
            organization_id=organization_id, stage=stage, shares_answers=self._shares_answers
        )
        return str(self._records.EraseOrganizationRecords(request).next_stage)

    def _erase_people(self, organization_id: str, stage: str) -> str:
        return stages.take_turn(erasure.stages_of(self._database, organization_id, self._operators), stage)


class _Erasure:
    """How far this process has come with one organization."""

    part = -1
    """The place of the service that it is at. -1 before the first."""
    stage = ""
    began_at = 0
