"""Keeps the index up with the ledger: a snapshot first, then the feed, fetched when a call needs a later revision."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tenon.metadata.v1 import ledger_pb2
from tenon.metadata.v1.ledger_pb2 import HeadRequest, Position, ReadFeedRequest, SnapshotRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key
from tenon_registry.entries import IndexedEntry, key_of, read_entry
from tenon_registry.index import Changes, Index
from tenon_rpc import deadlines

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 30.0


class Follower:
    """Keeps the index at the ledger's head."""

    def __init__(self, ledger: LedgerServiceStub) -> None:
        self._ledger = ledger
        self._index, self._position = Index(), Position()
        self._advancing = threading.RLock()  # held while the index is being moved on, or must not be
        self._reading = threading.Lock()  # held by each quick read, and for the instant of a merge
        self._checked: dict[Key, tuple[ledger_pb2.Entry, IndexedEntry]] = {}

    @contextmanager
    def reading(self, at: Position) -> Iterator[tuple[Index, Position]]:
        """For a quick read of the index at `at` or later."""
        self.catch_up(at)
        with self._reading:
            if at.epoch and (at.epoch != self._position.epoch or at.revision > self._position.revision):
                raise TenonError(Reason.SERVICE_UNAVAILABLE, "A backup was restored during this call. Call again.")
            yield self._index, self._position

    @contextmanager
    def holding(self, at: Position) -> Iterator[tuple[Index, Position]]:
        """For long work on the index at `at` or later. Reads go on meanwhile."""
        with self._exclusive():
            self.catch_up(at)
            yield self._index, self._position

    def read_proposed(self, messages: list[ledger_pb2.Entry]) -> Changes:
        """Proposed entries usually come back through the feed next, and are then not read a second time."""
        self._checked = {key_of(m): (m, read_entry(m, inspect=True)) for m in messages if m.HasField("body")}
        return self._read(messages)

    def differences(self) -> list[str]:
        """Where the index differs from one built afresh from the ledger."""
        with self._exclusive():
            rebuilt, position = self._rebuild()
            self.catch_up(position)
            return self._index.differences(rebuilt)

    def lag(self) -> int:
        """How many of the ledger's revisions the index lacks."""
        head, position = self._ledger.Head(HeadRequest()), self._position
        return max(head.revision - position.revision, 0) if head.epoch == position.epoch else head.revision

    def _rebuild(self) -> tuple[Index, Position]:
        index, position = Index(), Position()
        changes: dict[Key, IndexedEntry | None] = {}
        for page in self._ledger.Snapshot(SnapshotRequest()):
            position.CopyFrom(page.position)
            changes |= {key_of(message): read_entry(message) for message in page.entries}
        index.apply(changes)
        return index, position

    def catch_up(self, at: Position) -> None:
        """A call that names an earlier position has raced a commit, or the database was set back. The ledger knows."""
        if not at.epoch:
            at = self._ledger.Head(HeadRequest())
        position = self._position
        if _is_at(position, at) or (_is_past(position, at) and not _was_left(position, self._feed(position, at))):
            return
        with self._exclusive():
            while not _is_at(self._position, at) and self._advance(at):
                pass
            if not _is_at(self._position, at) and not _is_past(self._position, at):
                message = f"The registry cannot reach revision {at.revision}: the ledger does not have it."
                raise TenonError(Reason.SERVICE_UNAVAILABLE, message)

    def _feed(self, position: Position, to: Position) -> ledger_pb2.ReadFeedResponse:
        return self._ledger.ReadFeed(
            ReadFeedRequest(
                after=position.revision, after_id=position.commit_id, through=to.revision, through_id=to.commit_id
            )
        )

    def _advance(self, to: Position) -> bool:
        """Takes one step, and never goes past `to`. False if there was none to take."""
        feed = self._feed(self._position, to) if self._position.epoch else None
        if feed is None or _was_left(self._position, feed):
            if feed is not None and feed.head.epoch == self._position.epoch:
                log.warning("The database was set back, and has lost revision %d. Reloading.", self._position.revision)
            self._load()
            return True
        for commit in feed.commits:
            fork = self._index.fork()
            fork.apply(self._read(commit.entries))
            with self._reading:
                fork.merge()
                self._position = Position(epoch=feed.head.epoch, revision=commit.revision, commit_id=commit.id)
        self._checked = {}
        return bool(feed.commits)

    def _load(self) -> None:
        index, position = self._rebuild()
        with self._reading:
            self._index, self._position = index, position
        if rejected := index.rejected():
            for entry in rejected:
                log.error("The stored %s is not served, because it cannot be indexed: %r", entry.key, entry.fault)
            log.error("%d stored items could not be indexed. GET /api/v1/meta/diagnostics lists them.", len(rejected))

    def _read(self, messages: Iterable[ledger_pb2.Entry]) -> Changes:
        changes: dict[Key, IndexedEntry | None] = {}
        for message in messages:
            key = key_of(message)
            proposed, entry = self._checked.get(key, (None, None))
            changes[key] = entry if proposed == message else read_entry(message) if message.HasField("body") else None
        return changes

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._advancing.acquire(timeout=deadlines.remaining(_PATIENCE_SECONDS)):
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The registry is still catching up. Try again.")
        try:
            yield
        finally:
            self._advancing.release()


def _is_at(position: Position, at: Position) -> bool:
    same_commit = at.commit_id in ("", position.commit_id)
    return position.epoch == at.epoch and position.revision == at.revision and same_commit


def _is_past(position: Position, at: Position) -> bool:
    return position.epoch == at.epoch and position.revision > at.revision


def _was_left(position: Position, feed: ledger_pb2.ReadFeedResponse) -> bool:
    """Whether `position` is no part of the ledger's history."""
    return feed.diverged or feed.head.epoch != position.epoch
