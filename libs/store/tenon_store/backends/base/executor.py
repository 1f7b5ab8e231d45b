"""Runs statements that are joined from fragments."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from sqlalchemy.engine import Connection

from tenon_store.sql.fragments import Sql

BLOATED = "bloated"
"""In a connection's `info`: its driver keeps buffers as large as the values that it has carried, until it is closed."""
_BLOATING_BYTES = 8 * 1024 * 1024


def note_carried(tx: Connection, size: int) -> None:
    if size > _BLOATING_BYTES:
        tx.connection.info[BLOATED] = True


class SizedRows(NamedTuple):
    """The leading rows of a result that fit a number of bytes."""

    rows: list[Any]
    complete: bool


class Executor(ABC):
    """Runs `Sql` straight on the driver's cursor. What it raises is for `Errors.classify`."""

    @abstractmethod
    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        """The rows, as tuples. There are none for a statement that returns none."""

    @abstractmethod
    def run_within(self, tx: Connection, select: Sql, width: int, room: int, least: int | None = None) -> SizedRows:
        """As many rows, of `width` columns, as hold `room` bytes of text. It asks `memory` for what it reads.

        A caller that has a use for part of the result says how many rows it needs at `least`. Fewer may come as none.
        """

    @abstractmethod
    def batches(self, tx: Connection, select: Sql, size: int) -> Iterator[list[Any]]:
        """The rows, of which no more than `size` are in memory at once."""

    @abstractmethod
    def time_limit(self, tx: Connection, seconds: float) -> AbstractContextManager[None]:
        """A statement in the block that runs for longer fails as TIMED_OUT. So may a later one of `tx`."""

    @abstractmethod
    def discard_plans(self, tx: Connection) -> None:
        """For a transaction that has made a small table large, so that no plan goes on scanning it."""
