"""The background work on the event log: numbering what was written, waking watches, and expiring old events."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenon_model import clock
from tenon_model.background import BackgroundWorker, log_fault
from tenon_model.errors import Reason, TenonError
from tenon_rpc import deadlines
from tenon_rpc.streams import Signal
from tenon_rpc.workers import Topic, Workers
from tenon_store import request_log
from tenon_store.database import Database
from tenon_store.events import reading, retention, sequencer
from tenon_store.events.reading import Bounds, Mark
from tenon_store.tables import row_security

_POLL_SECONDS = 0.25
"""How often the writes of other replicas are looked for, while there is a watch."""
_UNWATCHED_SECONDS = 2.0
"""How long writes are left unnumbered while there is none."""
_INSPECTED = 20_000
"""After more new events than this, every watch is woken."""
_PAUSE_SECONDS = 0.01
_STEP_SECONDS = 10.0
_EXPIRY_SECONDS = 600.0


class Subscription:
    """One watch's wish to be woken by the events of some organizations."""

    def __init__(self) -> None:
        self.organizations: frozenset[str] = frozenset()
        self.woken = Signal()


class LogMonitor(BackgroundWorker):
    """One thread that looks at the log for all of a process's watches, so that an idle watch runs no query."""

    def __init__(self, database: Database, workers: Workers) -> None:
        # A stop waits only briefly, since the thread may be waiting for a database that is away.
        super().__init__("event log", retry_pause=_POLL_SECONDS, first_pause=_EXPIRY_SECONDS, stop_patience=1)
        self._database, self._workers = database, workers
        self._subscriptions: set[Subscription] = set()
        self._subscribing, self._numbering = threading.Lock(), threading.Lock()
        self._watched = threading.Event()
        self._seen: Mark | None = None
        self._expire_at = 0.0

    def start(self) -> None:
        self._database.after_each_write(self._after_write)
        self._workers.listen(Topic.EVENTS, self.wake, now=False)
        with suppress(TenonError):  # a full disk must not stop the start
            self._expire()
        super().start()

    def stop(self) -> None:
        with self._subscribing:
            self._stopped.set()
            self._watched.set()
        super().stop()

    @contextmanager
    def subscription(self) -> Iterator[Subscription]:
        subscription = Subscription()
        with self._subscribing:
            self._subscriptions.add(subscription)
            self._watched.set()
            self._workers.set_listening(Topic.EVENTS, True)
            self.wake()
        try:
            yield subscription
        finally:
            with self._subscribing:
                self._subscriptions.remove(subscription)
                if not self._subscriptions and not self.stopping:
                    self._watched.clear()
                    self._workers.set_listening(Topic.EVENTS, False)

    @property
    def seen(self) -> Mark | None:
        """The head of the log, when it was last looked at."""
        return self._seen

    def catch_up(self) -> Bounds:
        """Sees to it that every event that was committed before the call has a position."""
        if (wanted := (found := self._bounds()).last_unnumbered) is None:
            return found
        # Readers queue here, where they hold no connection.
        if not self._numbering.acquire(timeout=deadlines.remaining(_STEP_SECONDS)):
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The event log is busy. Try again.")
        try:
            last: int | None = 0
            while last is not None and last < wanted:
                with self._database.write() as tx:
                    last = sequencer.number_batch(tx)
                    tx.commit()
        finally:
            self._numbering.release()
        return self._bounds()

    def run_next(self) -> float:
        self._watched.wait(_UNWATCHED_SECONDS)
        self._woken.clear()  # this look covers what was written meanwhile
        if self.stopping:
            return 0
        try:
            with deadlines.within(_STEP_SECONDS):
                self._wake_watches(self.catch_up().head)
                self.sleep(_PAUSE_SECONDS)
                while time.monotonic() >= self._expire_at and not self.stopping:
                    self._expire()
                    self._wake_watches(self.catch_up().head)
                    self.sleep(_PAUSE_SECONDS)
        except Exception as error:  # noqa: BLE001
            log_fault(error, "The upkeep of the event log")
            self._seen = None
            for subscription in self._current():  # each then meets the failure itself, and tells its caller
                subscription.woken.set()
            self.sleep(_POLL_SECONDS)
        return _POLL_SECONDS if self._subscriptions else self._expire_at - time.monotonic()

    def _after_write(self) -> None:
        self.wake()
        self._workers.wake(Topic.EVENTS)

    def _wake_watches(self, head: Mark) -> None:
        seen, self._seen = self._seen, head
        if head == seen or not (subscriptions := self._current()):
            return
        written = None
        if seen and head.position - seen.position <= _INSPECTED:
            with self._database.read() as tx:
                row_security.admit_all(tx)
                if reading.holds(tx, seen):
                    written = reading.organizations_between(tx, seen.position + 1, head.position)
        for subscription in subscriptions:
            if written is None or not written.isdisjoint(subscription.organizations):
                subscription.woken.set()

    def _expire(self) -> None:
        """One batch. The next is due at once if this one found something."""
        self._expire_at = time.monotonic() + _EXPIRY_SECONDS
        if not self._workers.is_first:
            return
        with self._database.read() as tx:
            row_security.admit_all(tx)
            due, has_old_answers = retention.last_due(tx, clock.now()), request_log.has_expired(tx)
        if has_old_answers:  # writes sweep them too, but an organization that is over its quota makes none
            with self._database.write() as tx:
                if request_log.sweep(tx):
                    tx.commit()
                    self._expire_at = 0.0
        if due is not None:
            with self._database.write() as tx:
                if retention.expire_batch(tx, clock.now()):
                    tx.commit()
                    self._expire_at = 0.0

    def _bounds(self) -> Bounds:
        with self._database.read() as tx:
            row_security.admit_all(tx)
            return reading.bounds(tx)

    def _current(self) -> list[Subscription]:
        with self._subscribing:
            return list(self._subscriptions)
