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
    ddl_blocks_reads: bool
    """Whether adding a column, or dropping anything, shuts the table's readers out until the commit."""
    drops_rewrite_rows: bool
    """Whether dropping a column writes every row anew."""

    @abstractmethod
    def type_name(self, kind: ColumnType) -> str: ...

    @abstractmethod
    def column_definition(self, kind: ColumnType) -> str:
        """The type, with what makes text compare by code point."""

    @abstractmethod
    def typed_parameter(self, kind: ColumnType) -> str:
        """A `?` that compares as a column of this type does."""

    @abstractmethod
    def run_all(self, tx: Connection, statements: Sequence[str]) -> None:
        """In their order, up to the first that fails. They have no parameters and no results."""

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
        """Of a record table, in their order, without the reserved ones."""

    @abstractmethod
    def reserved_columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        """Those that were added ahead of a change, and that no change has taken yet. They are empty."""

    @abstractmethod
    def mark_reserved(self, tx: Connection, table: str, column: str, reserved: bool) -> None:
        """It holds up neither readers nor writers. Only for a database whose DDL blocks reads."""

    @abstractmethod
    def lock_tables(self, tx: Connection, tables: Sequence[str], seconds: float) -> bool:
        """Whether all were locked for DDL, with no longer a wait for any. If not, `tx` has locked none of them."""

    @abstractmethod
    def primary_key(self, tx: Connection, table: str) -> list[str]:
        """Its columns. There are none if the table does not exist."""

    @abstractmethod
    def set_primary_key(self, tx: Connection, table: str, columns: Sequence[str]) -> None:
        """Replaces a record table's key. Its rows, its other indexes and its row-level security stay."""

    @abstractmethod
    def indexed_columns(self, tx: Connection, table: str) -> list[IndexedColumn]:
        """By the index's name, and then in its order."""
