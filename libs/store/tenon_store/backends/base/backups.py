"""What a backup and a restore need of a database that services are using."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Final

from sqlalchemy.engine import Connection

NEVER_RESTORED: Final = 0
"""The stamp of a database until its first restore."""


class Backups(ABC):
    """Keeps a backup's snapshot whole, and takes a database over for a restore."""

    @abstractmethod
    def hold_snapshot(self, tx: Connection, tables: Collection[str]) -> None:
        """Lets the reader `tx` take as long as it needs, and keeps `tables` for it meanwhile."""

    @abstractmethod
    def try_exclude_others(self, tx: Connection) -> bool:
        """Whether no other connection is open. If so, none can be used until this one closes.

        `tx` is a writer that has changed nothing, and stays open either way.
        """

    @abstractmethod
    def take_over(self, tx: Connection) -> None:
        """No one else writes until the writer `tx` ends."""

    @abstractmethod
    def hand_back(self, tx: Connection) -> None:
        """Ends `tx`, and whatever still keeps others out."""

    @abstractmethod
    def write_stamp(self, tx: Connection, stamp: int, *, needs_restart: bool) -> None:
        """Marks the data as that of one restore. `needs_restart` says that no running service may go on with it."""
