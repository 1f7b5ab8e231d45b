"""Runs statements that are joined from fragments."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy.engine import Connection

from tenon_store.sql.fragments import Sql


class Executor(ABC):
    """Runs `Sql` straight on the driver's cursor. What it raises is for `Errors.classify`."""

    @abstractmethod
    def run(self, tx: Connection, statement: Sql) -> list[Any]:
        """The rows, as tuples. There are none for a statement that returns none."""

    @abstractmethod
    def time_limit(self, tx: Connection, seconds: float) -> AbstractContextManager[None]:
        """A statement in the block that runs for longer fails as TIMED_OUT. So may a later one of `tx`."""

    @abstractmethod
    def discard_plans(self, tx: Connection) -> None:
        """For a transaction that has made a small table large, so that no plan goes on scanning it."""
