"""What a driver's errors mean."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import Enum, auto

import sqlalchemy as sa


class Failure(Enum):
    """A kind of database error that some caller acts on. Not every database has every kind."""

    UNIQUE_VIOLATION = auto()
    BAD_DATA = auto()
    """A value that its column does not take, or that breaks any other constraint."""
    ROW_TOO_WIDE = auto()
    TOO_COMPLEX = auto()
    TIMED_OUT = auto()
    DEADLOCK = auto()
    UNDEFINED_TABLE = auto()
    UNDEFINED_COLUMN = auto()
    PERMISSION_DENIED = auto()
    DISK_FULL = auto()
    LOCK_TABLE_FULL = auto()
    CORRUPT = auto()


class Errors(ABC):
    """Reads a driver's errors. Each method takes any exception, also one that SQLAlchemy has wrapped."""

    raised: tuple[type[Exception], ...]
    """All that a statement can raise, for an `except`."""
    commit_survives_full_disk: bool
    """Whether a commit that reports a full disk may have been stored all the same."""

    @abstractmethod
    def classify(self, error: BaseException) -> Failure | None: ...

    @abstractmethod
    def is_outage(self, error: BaseException) -> bool:
        """Whether the database was away or busy, rather than the statement wrong."""

    @abstractmethod
    def violates(self, error: BaseException, table: str, index: str, columns: Sequence[str]) -> bool:
        """Whether it is the UNIQUE_VIOLATION of this index."""

    def summary(self, error: BaseException) -> str:
        """The database's own words, without the later lines, which quote rows."""
        return str(unwrapped(error)).partition("\n")[0]


def unwrapped(error: BaseException) -> BaseException:
    return error.orig if isinstance(error, sa.exc.StatementError) and error.orig else error
