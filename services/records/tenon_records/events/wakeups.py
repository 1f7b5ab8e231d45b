"""Wakes the calls that wait for triggers, when a worker of this command has committed an event that they want."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tenon_rpc.workers import Region, Topic, Workers
from tenon_store.events import log

_TABLES = 4096
_ANY_REVISION = -1


class Wakeups:
    """The waiting calls of one process. A write that none of them wants wakes no thread.

    Automation follows the log in the first worker, which shows the others in shared memory what its calls want.
    """

    def __init__(self, workers: Workers) -> None:
        self._workers, self._lock = workers, threading.Lock()
        self._waiting: dict[threading.Event, tuple[frozenset[int], int]] = {}
        """Replaced, never changed, so that writers read it without the lock."""
        self.closed = False
        memory = workers.memory(Region.TRIGGERS)
        self._wanted_tables, self._known_revision = memory[:_TABLES], memory[_TABLES:].cast("q")
        workers.listen(Topic.TRIGGERS, self._wake_all, now=False)

    @contextmanager
    def waiting(self, table_ids: frozenset[int], revision: int) -> Iterator[threading.Event]:
        """The signal is set by an event of these tables, and by one under another revision of the ledger."""
        signal = threading.Event()
        with self._lock:
            self._replace(self._waiting | {signal: (table_ids, revision)})
        try:
            yield signal
        finally:
            with self._lock:
                self._replace({other: wanted for other, wanted in self._waiting.items() if other is not signal})

    def after_write(self) -> None:
        """On the thread that wrote."""
        for table_id, revision in log.take_appended():
            for signal, (table_ids, known) in self._waiting.items():
                if table_id in table_ids or revision != known:
                    signal.set()
            if self._wanted_tables[table_id % _TABLES] or revision != self._known_revision[0]:
                self._workers.wake(Topic.TRIGGERS)

    def close(self) -> None:
        self.closed = True
        self._wake_all()

    def _wake_all(self) -> None:
        for signal in self._waiting:
            signal.set()

    def _replace(self, waiting: dict[threading.Event, tuple[frozenset[int], int]]) -> None:
        self._waiting = waiting
        if self._workers.is_first:
            tables, revisions = bytearray(_TABLES), set[int]()
            for table_ids, revision in waiting.values():
                revisions.add(revision)
                for table_id in table_ids:
                    tables[table_id % _TABLES] = 1
            self._wanted_tables[:] = tables
            self._known_revision[0] = revisions.pop() if len(revisions) == 1 else _ANY_REVISION
            self._workers.set_listening(Topic.TRIGGERS, bool(waiting))
