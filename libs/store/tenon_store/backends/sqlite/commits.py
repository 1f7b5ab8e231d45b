"""Group commit on SQLite.

A grouped transaction commits to the write-ahead log without a sync, and lets the next writer in. It then syncs the log,
unless another has done so meanwhile: one sync serves every commit before it. Each is still a transaction of its own,
and fails alone. A transaction that may have seen an unsynced commit waits for the same sync before it ends, so nothing
that a power cut could undo is acknowledged, shown or acted on.
"""

import fcntl
import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, MutableSequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import cast

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.admission import interpreter
from tenon_model.admission.pools import without_seat
from tenon_model.errors import Reason, TenonError
from tenon_store.backends.base.commits import Commits

log = logging.getLogger(__name__)

_BEGUN, _WRITTEN, _UNSYNCED, _FAILED = range(4)
"""Grouped commits count from 1, and 0 is whatever the log held at the start. `_UNSYNCED` is the first not on disk."""
_GROUPED = "tenon_grouped"
_LARGE_SECONDS = 0.02
"""Of processor time. What such a transaction has written is synced before its commit, or readers would wait for it."""
_SLOW_SYNC_SECONDS, _RECENT_SYNCS = 0.0005, 4
"""The disk is slow if so many in a row took longer. A single one may have waited for a core or for the interpreter."""
_OVERDUE_SECONDS = 1.0
"""A worker whose sync takes longer may hang. Reads would hang with it, so the others sync beside it."""

sync: Callable[[int], None] = getattr(os, "fdatasync", os.fsync)  # as SQLite chooses


class SqliteCommits(Commits):
    """The commits to one file."""

    def __init__(self, write_ahead_log: Path, numbers: MutableSequence[float] | None = None) -> None:
        """`numbers` are shared with the server's other workers, if it has any."""
        self._log, self._numbers = write_ahead_log, [0.0] * 4 if numbers is None else numbers
        self._grouped_since: float | None = None
        self._slow_syncs = 0
        self._syncing, self._waiter = threading.Lock(), ThreadPoolExecutor(1, "turn to sync")
        self._turn: Future[None] | None = None

    def prepare(self, connection: sa.PoolProxiedConnection, *, grouped: bool) -> None:
        driver = cast(sqlite3.Connection, connection.dbapi_connection)
        if self._numbers[_FAILED]:
            self._empty_log(driver)
        if connection.info.get(_GROUPED, False) != grouped:
            driver.execute(f"PRAGMA synchronous = {'NORMAL' if grouped else 'FULL'}")
            connection.info[_GROUPED] = grouped
        self._grouped_since = time.thread_time() if grouped else None

    def commit(self, tx: Connection) -> None:
        if self._grouped_since is None:
            super().commit(tx)
            return
        if time.thread_time() - self._grouped_since > _LARGE_SECONDS and not self._sync():
            raise _unwritable()
        self._numbers[_BEGUN] += 1
        try:
            super().commit(tx)
        finally:
            self._numbers[_WRITTEN] = self._numbers[_BEGUN]

    def latest(self) -> float:
        return self._numbers[_BEGUN]

    def await_disk(self, latest: float) -> bool:
        if latest < self._numbers[_UNSYNCED]:
            return True
        if self._slow_syncs < _RECENT_SYNCS:
            return self._sync(latest)
        interpreter.expect_a_wait()
        with without_seat():
            return self._sync(latest)

    def _sync(self, latest: float = math.inf) -> bool:
        with self._syncing:
            return latest < self._numbers[_UNSYNCED] or self._sync_log(latest)

    def _sync_log(self, latest: float) -> bool:
        """SQLite locks other files than its log, so closing this one drops no lock."""
        numbers = self._numbers
        try:
            descriptor = os.open(self._log, os.O_RDONLY)
        except FileNotFoundError:  # the last connection has closed, and has synced all of it into the database
            return True
        except OSError:
            return False
        try:
            self._await_turn(descriptor)
            if latest < numbers[_UNSYNCED]:
                return True
            if numbers[_FAILED]:
                return False
            written, began = numbers[_WRITTEN], time.monotonic()
            sync(descriptor)
            numbers[_UNSYNCED] = written + 1
            self._slow_syncs = self._slow_syncs + 1 if time.monotonic() - began > _SLOW_SYNC_SECONDS else 0
        except OSError as error:
            log.error("Cannot sync %s: %s", self._log.name, error.strerror)
            numbers[_FAILED] = True
            return False
        finally:
            os.close(descriptor)
        return True

    def _await_turn(self, descriptor: int) -> None:
        """Workers sync in turn, so each learns of another's failure. A thread waits: `flock` has no timeout."""
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if self._turn is None or self._turn.done():  # otherwise the holder is overdue already
                self._turn = self._waiter.submit(_lock_through, os.dup(descriptor))
                with suppress(TimeoutError):
                    self._turn.result(_OVERDUE_SECONDS)

    def _empty_log(self, driver: sqlite3.Connection) -> None:
        """After a failed sync the next may succeed without writing, and a hole in the log loses all that follows."""
        [(is_busy, *_)] = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        if is_busy:
            raise _unwritable()
        self._numbers[_UNSYNCED], self._numbers[_FAILED] = self._numbers[_BEGUN] + 1, False


def _lock_through(copy: int) -> None:
    """The lock lasts until the descriptor that this is a copy of is closed too."""
    try:
        fcntl.flock(copy, fcntl.LOCK_EX)
    finally:
        os.close(copy)


def _unwritable() -> TenonError:
    return TenonError(Reason.SERVICE_UNAVAILABLE, "The database's disk has failed to store a write. Try again.")
