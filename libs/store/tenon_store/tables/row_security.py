"""Row-level security on PostgreSQL: a transaction sees no walled row until it states its scope.

This is the second wall. SQLite has none, so every statement must also name its organizations itself.
"""

from collections.abc import Collection

from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of


def admit(tx: Connection, organizations: Collection[str]) -> None:
    backend_of(tx).row_security.admit(tx, organizations)


def admit_all(tx: Connection) -> None:
    """For the write path, `tenon check`, backups, and an environment that has no wall."""
    backend_of(tx).row_security.admit(tx, None)


def raise_wall(tx: Connection, table: str, column: str) -> None:
    backend_of(tx).row_security.enable(tx, table, column)


def lower_wall(tx: Connection, table: str) -> None:
    backend_of(tx).row_security.disable(tx, table)
