"""Backups and restores on SQLite."""

import sqlite3
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.backups import Backups
from tenon_store.backends.sqlite.errors import primary_code


class SqliteBackups(Backups):
    """Backups and restores by SQLite's own locks. The stamp is a number in the file's header."""

    def hold_snapshot(self, tx: Connection, tables: Collection[str]) -> None:
        """Nothing ends a snapshot, or reaches into it."""

    def try_exclude_others(self, tx: Connection) -> bool:
        """In WAL mode every connection shares a lock on the file for as long as it is open."""
        for statement in ("ROLLBACK", "PRAGMA locking_mode = EXCLUSIVE", "PRAGMA busy_timeout = 0"):
            tx.exec_driver_sql(statement)
        try:
            tx.exec_driver_sql("BEGIN IMMEDIATE")
        except sa.exc.OperationalError as error:
            if primary_code(error) != sqlite3.SQLITE_BUSY:
                raise
            tx.exec_driver_sql("BEGIN")
            return False
        return True

    def take_over(self, tx: Connection) -> None:
        """`tx` has the one write lock, and readers keep their snapshots."""

    def hand_back(self, tx: Connection) -> None:
        """Its locks end at once with the transaction, or with the connection."""

    def write_stamp(self, tx: Connection, stamp: int, *, needs_restart: bool) -> None:
        tx.exec_driver_sql(f"PRAGMA user_version = {stamp}")
