"""Wakes the ledger's watches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenon_metadata.ledger.head import current_position
from tenon_rpc import deadlines
from tenon_rpc.streams import Signal
from tenon_rpc.workers import Topic, Workers
from tenon_store.database import Database

_POLL_SECONDS = 0.25  # how late a watcher hears of another replica's commit
_STEP_SECONDS = 10.0


class HeadMonitor:
    """One thread that looks at the ledger's head for all of a process's watches, while there are any."""

    def __init__(self, database: Database, workers: Workers) -> None:
        self._database, self._workers, self._committed = database, workers, threading.Event()
        workers.listen(Topic.LEDGER, self._committed.set, now=False)
        self._signals: set[Signal] = set()
        self._lock, self._running = threading.Lock(), False

    def after_commit(self) -> None:
        self._committed.set()
        self._workers.wake(Topic.LEDGER)

    @contextmanager
    def subscription(self) -> Iterator[Signal]:
        """The signal is set when the head has moved, or cannot be read."""
        with self._lock:
            self._signals.add(signal := Signal())
            if not self._running:
                self._running = True
                self._workers.set_listening(Topic.LEDGER, True)
                threading.Thread(target=self._run, name="ledger head", daemon=True).start()
        try:
            yield signal
        finally:
            with self._lock:
                self._signals.remove(signal)

    def _run(self) -> None:
        seen = None
        while self._is_wanted():
            self._committed.clear()
            head = None
            with suppress(Exception), deadlines.within(_STEP_SECONDS):  # each watch then meets the failure itself
                head = current_position(self._database)
            if head is None or head != seen:
                with self._lock:
                    for signal in self._signals:
                        signal.set()
            seen = head
            self._committed.wait(_POLL_SECONDS)

    def _is_wanted(self) -> bool:
        with self._lock:
            self._running = bool(self._signals)
            self._workers.set_listening(Topic.LEDGER, self._running)
            return self._running
