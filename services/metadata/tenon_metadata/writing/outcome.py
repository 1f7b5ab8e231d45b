"""What a command returns to the write path, beside the changes that it put in the `Edit`."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Generic, TypeVar

import msgspec

from tenon.metadata.v1.writes_pb2 import Advisory, MergeConflict
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit
from tenon_model.errors import TenonError
from tenon_model.keys import Key
from tenon_model.packages.not_run import NotRun

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class LoadMode(Enum):
    """How items and their seed rows arrive."""

    AUTHOR = auto()
    INSTALL = auto()
    RESEED = auto()


class Removal(Enum):
    """What becomes of the values of the objects and fields that an edit removes."""

    NEEDS_FORCE = auto()
    """The removal is a side effect, so what holds values is retired only with `force`."""
    RETIRE = auto()
    DESTROY = auto()


class Outcome(msgspec.Struct, Generic[T_co], frozen=True):
    """A command's result, and what the write path must do with its changes."""

    result: T_co
    """For the servicer."""
    mode: LoadMode = LoadMode.AUTHOR
    seeds: Sequence[Entry] = ()
    """Whose rows to load."""
    removal: Removal = Removal.NEEDS_FORCE
    purge: Sequence[str] = ()
    """Ids of retired tables and columns to destroy."""
    restored_revision: int | None = None
    """The revision whose definitions come back, and so whose retired values return."""
    parent_commit_id: str | None = None
    refusal: TenonError | None = None
    """Raised unless the registry finds something graver."""
    batch: Sequence[Key] = ()
    """The items that a refusal must account for, one by one."""
    conflicts: Sequence[MergeConflict] = ()
    not_run: Sequence[NotRun] = ()
    advisories: Sequence[Advisory] = ()


Command = Callable[[Edit], Outcome[T]]
