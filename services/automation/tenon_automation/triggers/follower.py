"""Follows the event log, and hands each event to the consumers once.

One thread learns which organizations have events. A few others take a page of one organization's at a time, in turns.
A page's effects commit with that organization's cursor, so of several replicas that read it, one acts on it.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

import grpc
import msgspec
from google.protobuf.duration_pb2 import Duration

from tenon.records.v1 import triggers_pb2 as pb
from tenon.records.v1.triggers_pb2_grpc import TriggerServiceStub
from tenon_automation.background import as_a_call, backoff
from tenon_automation.definitions import DefinitionSource
from tenon_automation.store import Store
from tenon_automation.triggers import cursors
from tenon_automation.triggers.events import Consumer, RecordEvent
from tenon_model.background import BackgroundWorker, log_fault
from tenon_model.errors import Reason, TenonError
from tenon_rpc import restore_fence
from tenon_rpc.acting import ActingSigner

log = logging.getLogger(__name__)

Untraced = Callable[[], AbstractContextManager[None]]
"""Keeps polling out of the traces."""

_THREADS = 4
_WAIT = Duration(seconds=2)
_PAUSE_SECONDS = 0.02
"""Between two looks at the log, so that a stream of writes is taken in pages."""
_SAVE_SECONDS = 30.0


class _Backlog(msgspec.Struct):
    """One organization's events that have been found and not yet handled."""

    span: pb.TriggerSpan
    handled: pb.LogCursor
    """It has none up to here."""
    failures: int = 0
    retry_at: float | None = None


class EventFollower(BackgroundWorker):
    """The reader of the records service's events, for all consumers."""

    def __init__(
        self,
        store: Store,
        definitions: DefinitionSource,
        channel: grpc.Channel,
        signer: ActingSigner,
        untraced: Untraced = nullcontext,
    ) -> None:
        super().__init__("event follower", retry_pause=_PAUSE_SECONDS, stop_patience=0)
        self._store, self._definitions, self._signer = store, definitions, signer
        self._untraced = untraced
        self._records = TriggerServiceStub(channel)
        self._consumers: list[Consumer] = []
        self._lock, self._working = threading.Lock(), threading.Lock()
        self._backlogs: dict[str, _Backlog] = {}
        self._scanned = self._saved = pb.LogCursor()
        self._stamp: dict[str, str] = {}
        self._watched, self._revision = set[str](), 0
        self._save_at, self._failures = 0.0, 0
        self._pool = ThreadPoolExecutor(_THREADS, "events")

    def add(self, consumer: Consumer) -> None:
        """Before `start`."""
        self._consumers.append(consumer)

    def start(self) -> None:
        with as_a_call():
            self._load()
        super().start()

    def stop(self) -> None:
        """Waits for the pages under way. The wait for events is left to end by itself."""
        with self._working, self._lock:
            super().stop()
        self._pool.shutdown(cancel_futures=True)

    def _load(self) -> None:
        """Goes on from the stored cursor or, the first time, from the end of the log."""
        with self._store.read(None) as tx:
            saved = cursors.stored(tx, cursors.ALL)
        if saved is None:
            end = self._records.AwaitTriggers(pb.AwaitTriggersRequest()).cursor
            with self._store.write(None) as tx:
                cursors.move(tx, cursors.ALL, None, end)
                saved = cursors.stored(tx, cursors.ALL)
        assert saved is not None
        with self._lock:
            self._backlogs.clear()
        self._scanned = self._saved = saved
        self._stamp, self._save_at = dict(restore_fence.seen()), time.monotonic() + _SAVE_SECONDS

    def run_next(self) -> float:
        try:
            with as_a_call(), self._untraced():
                self._look()
        except Exception as error:  # noqa: BLE001
            if not self.stopping:
                log_fault(error, "Following the event log")
            self._failures += 1
            return min(backoff(self._failures) / 1000, 2)
        self._failures = 0
        return _PAUSE_SECONDS

    def _look(self) -> None:
        watched = self._watched
        request = pb.AwaitTriggersRequest(after=self._scanned, objects=watched, revision=self._revision, wait=_WAIT)
        answer = self._records.AwaitTriggers(request)
        with self._working:
            if self.stopping:
                return
            definitions = self._definitions.current()
            self._watched = {name for consumer in self._consumers for name in consumer.watched(definitions)}
            self._revision = definitions.position.revision
            if restore_fence.seen() != self._stamp or (answer.cursor_lost and self._backlogs):
                self._load()
            elif self._watched <= watched:  # or the same stretch is read again, for the objects that were left out
                if answer.cursor_lost:
                    log.warning("Events have expired or were lost, so automation goes on with those that are left.")
                self._take(answer)
                self._save()

    def _take(self, answer: pb.AwaitTriggersResponse) -> None:
        with self._lock:
            for organization_id, span in answer.spans.items():
                if backlog := self._backlogs.get(organization_id):
                    backlog.span = pb.TriggerSpan(
                        first_position=backlog.span.first_position,
                        last_position=span.last_position,
                        table_ids={*backlog.span.table_ids, *span.table_ids},
                    )
                else:
                    self._backlogs[organization_id] = _Backlog(span, self._scanned, retry_at=0.0)
            for organization_id, backlog in self._backlogs.items():
                if backlog.retry_at is not None and backlog.retry_at <= time.monotonic():
                    backlog.retry_at = None
                    self._pool.submit(self._take_turn, organization_id, backlog)
        self._scanned = answer.cursor

    def _save(self) -> None:
        """This cursor only spares the next start some reading, so it may lag."""
        if time.monotonic() < self._save_at:
            return
        with self._lock:
            places = [self._scanned, *(backlog.handled for backlog in self._backlogs.values())]
        if (least := min(places, key=lambda cursor: cursor.position)) != self._saved:
            with self._store.write(None) as tx:
                cursors.move(tx, cursors.ALL, cursors.stored(tx, cursors.ALL), least)
        self._saved, self._save_at = least, time.monotonic() + _SAVE_SECONDS

    def _take_turn(self, organization_id: str, backlog: _Backlog) -> None:
        span = backlog.span
        try:
            with as_a_call(organization_id):
                has_more, backlog.failures = self._handle_page(organization_id, backlog, span), 0
        except Exception as error:  # noqa: BLE001
            log_fault(error, f"Handling the events of {organization_id}")
            backlog.failures += 1
            backlog.retry_at = time.monotonic() + backoff(backlog.failures) / 1000
            return
        with self._lock:
            if self._backlogs.get(organization_id) is not backlog or self.stopping:
                return
            if has_more or backlog.span is not span:
                self._pool.submit(self._take_turn, organization_id, backlog)
            else:
                del self._backlogs[organization_id]

    def _handle_page(self, organization_id: str, backlog: _Backlog, span: pb.TriggerSpan) -> bool:
        """Returns whether the span may hold more."""
        with self._store.read(organization_id) as tx:
            old = cursors.stored(tx, organization_id)
        if restore_fence.seen() != self._stamp or self._backlogs.get(organization_id) is not backlog:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The log was set back, so its events must be found again.")
        try:
            page = self._records.ListTriggers(
                pb.ListTriggersRequest(span=span, after=old),
                metadata=self._signer.metadata(organization_id, system=True),
            )
        except TenonError as error:
            if error.reason is Reason.PERMISSION_DENIED:  # no logic runs in this organization
                return False
            raise
        if not page.HasField("cursor"):
            return False
        definitions, events = (
            self._definitions.current(),
            [RecordEvent.of(organization_id, each) for each in page.triggers],
        )
        works = [consumer.prepare(definitions, organization_id, events) for consumer in self._consumers]
        with self._store.write(organization_id) as tx:
            if not cursors.move(tx, organization_id, old, page.cursor):
                return True
            for work in works:
                work(tx)
        backlog.handled = page.cursor
        return bool(page.has_more)
