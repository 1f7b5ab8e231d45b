"""Row-level security."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager

from sqlalchemy.engine import Connection


class RowSecurity(ABC):
    """The database's own wall between organizations, if it has one. Statements name their organizations regardless."""

    @abstractmethod
    def admit(self, tx: Connection, organizations: Collection[str] | None) -> None:
        """Whose rows `tx` sees from here on. None stands for all. Until this is called it sees no protected row."""

    @abstractmethod
    def enable(self, tx: Connection, table: str, column: str) -> None:
        """`column` holds each row's organization."""

    @abstractmethod
    def disable(self, tx: Connection, table: str) -> None: ...

    @abstractmethod
    def suspended(self, tx: Connection, table: str) -> AbstractContextManager[None]:
        """For a bulk load into a table that may be protected. If the block fails, `tx` must roll back."""

    @abstractmethod
    def protected_tables(self, tx: Connection) -> set[str] | None:
        """None if the database has no row-level security."""
