"""What differs in making and inspecting record tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy.engine import Connection

from tenon_store.column_types import ColumnType


class IndexedColumn(NamedTuple):
    """One column of an index, as the database's catalog has it."""

    index_name: str
    unique: bool
    partial: bool
    column: str


class SchemaEditor(ABC):
    """The parts of DDL that databases spell differently, and what their catalogs hold as a transaction sees them."""

    nulls_first: str
    """Follows an index's column, so that nulls come first, as queries sort them."""
    updates_rewrite_indexes: bool
    """Whether an updated row is entered anew in every index, also in those on other columns."""

    @abstractmethod
    def type_name(self, kind: ColumnType) -> str: ...

    @abstractmethod
    def column_definition(self, kind: ColumnType) -> str:
        """The type, with what makes text compare by code point."""

    @abstractmethod
    def typed_parameter(self, kind: ColumnType) -> str:
        """A `?` that compares as a column of this type does."""

    @abstractmethod
    def assume_statistics(self, tx: Connection, table: str, index: str, rows: Sequence[int]) -> None:
        """For a new index, unless the database gathers its own.

        `rows` are the table's, and then those that are alike in the index's first column, first two, and so on.
        """

    @abstractmethod
    def erase_freed_space(self, tx: Connection) -> None:
        """Where the database can, what `tx` overwrites or deletes from here on does not stay in its file."""

    @abstractmethod
    def columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        """Of a record table, in their order."""

    @abstractmethod
    def indexed_columns(self, tx: Connection, table: str) -> list[IndexedColumn]:
        """By the index's name, and then in its order."""
