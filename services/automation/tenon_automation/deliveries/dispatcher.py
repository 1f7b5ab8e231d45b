"""Sends due deliveries, on threads of its own, so that no receiver holds a thread of the worker that runs flows."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Final, NamedTuple

import sqlalchemy as sa

from tenon_automation.background import as_a_call
from tenon_automation.deliveries import outbox
from tenon_automation.deliveries.outbox import Delivery, Ending, Kind, Status
from tenon_automation.leases import LeaseKeeper
from tenon_automation.store import Store, announce_work
from tenon_automation.suspensions import Suspensions
from tenon_automation.tables import deliveries
from tenon_model import clock
from tenon_model.background import is_transient
from tenon_model.errors import TenonError
from tenon_outbound.errors import OutboundError

log = logging.getLogger(__name__)

Send = Callable[[], Ending]
"""Talks to the outside, and to nothing else. It may raise OutboundError."""
Carrier = Callable[[Delivery], Send | Ending | None]
"""Prepares one attempt at its kind of delivery, or ends it at once. With None the delivery is forgotten."""

THREADS: Final = 256
THREADS_PER_ORGANIZATION: Final = 12
THREADS_PER_SOURCE: Final = 4

_OUTAGE_MILLISECONDS = 2_000
_STOP_SECONDS = 5.0
_c = deliveries.c


class Dispatcher:
    """The worker's queue of deliveries. A thread is started for due work, and ends when its organization has none."""

    table = deliveries

    def __init__(
        self, store: Store, keeper: LeaseKeeper, suspensions: Suspensions, carriers: Mapping[Kind, Carrier]
    ) -> None:
        self._store, self._keeper, self._carriers = store, keeper, carriers
        self._suspensions = suspensions
        self._changed, self._stopping = threading.Condition(), False
        self._sending: dict[str, list[_Lane]] = {}
        """By organization. An attempt is here from before its claim until after its ending is stored."""

    def claim(self, organization_id: str) -> Callable[[], None] | None:
        if taken := self._take(organization_id):
            return threading.Thread(target=self._run, args=taken, name="delivery", daemon=True).start
        return None

    def stop(self) -> None:
        """An attempt that outlasts the wait is made again when its lease runs out."""
        with self._changed:
            self._stopping = True
            self._changed.wait_for(lambda: not self._sending, _STOP_SECONDS)

    def _run(self, delivery: Delivery, lane: "_Lane") -> None:
        organization_id = delivery.organization_id
        taken: tuple[Delivery, _Lane] | None = delivery, lane
        try:
            while taken:
                try:
                    self._attempt(taken[0])
                finally:
                    self._leave(organization_id, taken[1])
                with as_a_call(organization_id):
                    taken = None if self._suspensions.is_suspended(organization_id) else self._take(organization_id)
        except Exception as error:
            if not self._stopping and not is_transient(error):
                log.exception("Sending deliveries failed")

    def _take(self, organization_id: str) -> "tuple[Delivery, _Lane] | None":
        while lane := self._enter_next(organization_id):
            delivery = None
            try:
                with self._store.write(organization_id) as tx:
                    claimed = outbox.claim(tx, organization_id, lane.delivery_id)
                delivery = claimed
            finally:
                if delivery is None:
                    self._leave(organization_id, lane)
            if delivery:
                return delivery, lane
        return None

    def _enter_next(self, organization_id: str) -> "_Lane | None":
        """The delivery that has been due longest, among those that what is being sent leaves room for."""
        while True:
            with self._changed:
                if not self._has_room(organization_id):
                    return None
                busy = list(self._sending.get(organization_id, ()))
            with self._store.read(organization_id) as tx:
                row = tx.execute(_next_due(organization_id, busy)).first()
            if row is None:
                return None
            with self._changed:
                if self._has_room(organization_id) and self._sending.get(organization_id, []) == busy:
                    self._sending.setdefault(organization_id, []).append(lane := _Lane(*row))
                    return lane

    def _has_room(self, organization_id: str) -> bool:
        """An organization gets another thread only while it has fewer than are free."""
        free = THREADS - sum(map(len, self._sending.values()))
        return not self._stopping and len(self._sending.get(organization_id, ())) < min(THREADS_PER_ORGANIZATION, free)

    def _leave(self, organization_id: str, lane: "_Lane") -> None:
        with self._changed:
            self._sending[organization_id].remove(lane)
            if not self._sending[organization_id]:
                del self._sending[organization_id]
            self._changed.notify_all()

    def _attempt(self, delivery: Delivery) -> None:
        ending: Ending | None = None
        outage = False
        with self._keeper.keeping(partial(outbox.renew, delivery)):
            try:
                with as_a_call(delivery.organization_id):
                    prepared = self._carriers[Kind(delivery.kind)](delivery)
                ending = prepared() if callable(prepared) else prepared
            except OutboundError as error:
                ending = Ending(Status.DEAD if error.permanent else Status.PENDING, error=error.message)
            except TenonError as error:
                outage = is_transient(error)
                ending = Ending(Status.PENDING, error=error.message)
            except Exception:
                log.exception("Delivery %s failed", delivery.id)
                ending = Ending(Status.PENDING, error="Tenon failed unexpectedly. The server's log has the cause.")
        with as_a_call(delivery.organization_id), self._store.write(delivery.organization_id) as tx:
            if outage:
                outbox.release(tx, delivery, _OUTAGE_MILLISECONDS)
            elif ending is None:
                outbox.discard(tx, delivery)
            else:
                outbox.settle(tx, delivery, ending)
            if outage or (ending and ending.status is Status.PENDING):
                announce_work()


class _Lane(NamedTuple):
    """What an attempt under way keeps others from: its source's share of the threads, and its record's turn."""

    delivery_id: str
    source: str
    record_id: str


def _next_due(organization_id: str, busy: list[_Lane]) -> sa.Select[str, str, str]:
    full = [source for source, count in Counter(lane.source for lane in busy).items() if count >= THREADS_PER_SOURCE]
    records = [(lane.source, lane.record_id) for lane in busy if lane.record_id]
    due = sa.select(_c.id, _c.source, _c.record_id).where(
        _c.organization_id == organization_id, _c.due_at <= clock.now()
    )
    if busy:
        due = due.where(_c.id.not_in([lane.delivery_id for lane in busy]))
    if full:
        due = due.where(_c.source.not_in(full))
    if records:
        due = due.where(sa.tuple_(_c.source, _c.record_id).not_in(records))
    return due.order_by(_c.due_at, _c.position).limit(1)
