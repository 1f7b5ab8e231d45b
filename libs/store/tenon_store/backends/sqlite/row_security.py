"""SQLite has no row-level security."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext

from sqlalchemy.engine import Connection

from tenon_store.backends.base.row_security import RowSecurity


class SqliteRowSecurity(RowSecurity):
    """Row-level security that does nothing, and says so."""

    def admit(self, tx: Connection, organizations: Collection[str] | None) -> None:
        pass

    def enable(self, tx: Connection, table: str, column: str) -> None:
        pass

    def disable(self, tx: Connection, table: str) -> None:
        pass

    def suspended(self, tx: Connection, table: str) -> AbstractContextManager[None]:
        return nullcontext()

    def protected_tables(self, tx: Connection) -> None:
        return None
