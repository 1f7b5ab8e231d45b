"""Backups and restores on PostgreSQL."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.backups import Backups
from tenon_store.backends.postgres.connector import ADMISSION_LOCK, IN_USE, STAMP_VIEW

_EVICT = sa.text(
    "SELECT pg_terminate_backend(pid) FROM pg_locks"
    " WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = :key"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND pid <> pg_backend_pid()"
)


class PostgresBackups(Backups):
    """Backups and restores by the advisory lock that every connection shares. The stamp is in a view."""

    def hold_snapshot(self, tx: Connection, tables: Collection[str]) -> None:
        tx.exec_driver_sql(f"LOCK TABLE {', '.join(tables)} IN ACCESS SHARE MODE")
        # It waits its turn behind the other databases, a slow reader of the file, or a long table change.
        tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        tx.exec_driver_sql("SET LOCAL lock_timeout = 0")

    def try_exclude_others(self, tx: Connection) -> bool:
        return bool(tx.scalar(sa.select(sa.func.pg_try_advisory_lock(IN_USE))))

    def take_over(self, tx: Connection) -> None:
        tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")  # it waits while the others are filled
        tx.execute(sa.select(sa.func.pg_advisory_lock(ADMISSION_LOCK)))
        tx.execute(_EVICT, {"key": IN_USE})
        tx.execute(sa.select(sa.func.pg_advisory_lock(IN_USE)))

    def hand_back(self, tx: Connection) -> None:
        """The server ends a closed connection's locks only some time after the close has returned."""
        tx.rollback()
        tx.execute(sa.select(sa.func.pg_advisory_unlock_all()))
        tx.invalidate()  # since it no longer shares `IN_USE`

    def write_stamp(self, tx: Connection, stamp: int, *, needs_restart: bool) -> None:
        connection: Any = tx.connection.dbapi_connection
        lineage = stamp if needs_restart else connection.lineage
        tx.exec_driver_sql(f"CREATE OR REPLACE VIEW {STAMP_VIEW} AS SELECT {stamp} AS stamp, {lineage} AS lineage")
