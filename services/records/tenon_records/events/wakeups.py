"""Wakes the calls that wait for triggers, when this process has committed an event that they want."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tenon_store.events import log


class Wakeups:
    """The waiting calls of one process. A write that none of them wants wakes no thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[threading.Event, tuple[frozenset[int], int]] = {}
        """Replaced, never changed, so that writers read it without the lock."""
        self.closed = False

    @contextmanager
    def waiting(self, table_ids: frozenset[int], revision: int) -> Iterator[threading.Event]:
        """The signal is set by an event of these tables, and by one under another revision of the ledger."""
        signal = threading.Event()
        with self._lock:
            self._waiting = self._waiting | {signal: (table_ids, revision)}
        try:
            yield signal
        finally:
            with self._lock:
                self._waiting = {other: wanted for other, wanted in self._waiting.items() if other is not signal}

    def after_write(self) -> None:
        """On the thread that wrote."""
        for table_id, revision in log.take_appended():
            for signal, (table_ids, known) in self._waiting.items():
                if table_id in table_ids or revision != known:
                    signal.set()

    def close(self) -> None:
        self.closed = True
        for signal in self._waiting:
            signal.set()
