"""Tells the records service of the handovers and removals that wait in identity's tables."""

import logging

import sqlalchemy as sa

from tenon.records.v1.handovers_pb2 import ForgetUsersRequest, StartHandoverRequest
from tenon.records.v1.handovers_pb2_grpc import HandoverServiceStub
from tenon_identity.store import Row, changing
from tenon_identity.tables import handovers, removals
from tenon_model import clock
from tenon_model.background import BackgroundWorker
from tenon_model.errors import TenonError
from tenon_rpc import deadlines, restore_fence
from tenon_store.database import Database

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 10
_AT_ONCE = 100


class HandoverDispatcher(BackgroundWorker):
    """Passes handovers and removals to the records service: at once, and from a thread whatever that has left."""

    def __init__(self, database: Database, records: HandoverServiceStub) -> None:
        super().__init__("handovers", retry_pause=_PAUSE_SECONDS, first_pause=_PAUSE_SECONDS)
        self._database, self._records = database, records

    def run_next(self) -> float:
        restore_fence.current.set({})
        with deadlines.within(_PAUSE_SECONDS):
            self.dispatch()
        with deadlines.within(2 * _PAUSE_SECONDS):
            self.forget()
        return _PAUSE_SECONDS

    def dispatch(self, *only: str) -> None:
        """Those with these ids, or all that are due. One that fails is tried again later."""
        which = handovers.c.id.in_(only) if only else handovers.c.due_at <= clock.now()
        try:
            with self._database.read() as tx:
                due = tx.execute(sa.select(handovers).where(which).order_by(handovers.c.due_at).limit(_AT_ONCE)).all()
            for row in due:
                self._pass_on(row)
        except TenonError as error:
            log.debug("Handovers wait: %s", error.message)

    def forget(self, *only: str) -> None:
        """The removed users with these ids, or those that are due. Each waits until a call after that succeeds."""
        due = removals.c.due_at <= clock.now()
        try:
            with self._database.read() as tx:
                user_ids = only or tx.scalars(sa.select(removals.c.user_id).where(due).limit(_AT_ONCE)).all()
            if user_ids:
                with deadlines.within(_PAUSE_SECONDS):
                    self._records.ForgetUsers(ForgetUsersRequest(user_ids=user_ids))
                with changing(self._database) as tx:
                    tx.execute(removals.delete().where(due, removals.c.user_id.in_(user_ids)))
        except TenonError as error:
            log.debug("Removals wait: %s", error.message)

    def _pass_on(self, row: Row) -> None:
        change: sa.Delete | sa.Update = handovers.delete()
        try:
            self._records.StartHandover(
                StartHandoverRequest(**{k: v for k, v in row._asdict().items() if k != "due_at"})
            )
        except TenonError as error:
            log.warning("The handover %s waits for the records service: %s", row.id, error.message)
            change = handovers.update().values(due_at=clock.now())
        with changing(self._database) as tx:
            tx.execute(change.where(handovers.c.id == row.id))
