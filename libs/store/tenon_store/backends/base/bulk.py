"""Moves many rows at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.column_types import ColumnType

Rows: TypeAlias = Sequence[Sequence[Any]]


class Bulk(ABC):
    """Reads and writes many rows in few round trips and bounded memory. The numbers that it is given are Python's."""

    @abstractmethod
    def stream(self, tx: Connection, select: str) -> AbstractContextManager[Iterator[Any]]:
        """The rows, a few in memory at a time. `tx` runs nothing else until the block ends."""

    @abstractmethod
    def decoded(self, rows: Rows, *, booleans: Sequence[int], numbers: Sequence[int]) -> Rows:
        """Rows from the driver, with Python's booleans and numbers in those places."""

    @abstractmethod
    def load(
        self, tx: Connection, table: str, columns: Sequence[str], batches: Iterable[Rows], *, numbers: Sequence[int]
    ) -> None:
        """Fills an empty table that has no row-level security. `numbers` are the places of its NUMERIC columns."""

    @abstractmethod
    def advance_serial(self, tx: Connection, column: sa.Column[Any]) -> None:
        """After a load, so that a column that numbers itself goes on from its highest value."""

    @abstractmethod
    def update(
        self, tx: Connection, table: str, columns: Mapping[str, ColumnType], key: Sequence[str], rows: Rows
    ) -> None:
        """Each row is the values of `columns` and of `key`, which begins with `id`. There are some, in its order."""


def converted(rows: Rows, positions: Sequence[int], convert: Callable[[Any], Any]) -> Rows:
    """With `convert` applied to the values in those places that are not null."""
    if not positions:
        return rows
    copies = list(map(list, rows))
    for row in copies:
        for position in positions:
            if row[position] is not None:
                row[position] = convert(row[position])
    return copies
