"""Connections to a SQLite file."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError
from tenon_store.backends.base.connector import (
    ConnectionOptions,
    Connector,
    DataVersion,
    Observer,
    observed_cursor,
    unpooled_engine,
)
from tenon_store.backends.sqlite import functions
from tenon_store.backends.sqlite.commits import SqliteCommits
from tenon_store.backends.sqlite.schema import STALE_STATISTICS
from tenon_store.backends.sqlite.versions import DataVersions
from tenon_store.queries import Query

_OLDEST_VERSION = (3, 35, 5)
"""3.35 brought RETURNING and DROP COLUMN, and until this release the latter could corrupt a file."""
_READER_MILLISECONDS = 250
_LOG_BYTES = 8 * 1024 * 1024
"""Twice the size at which SQLite checkpoints its write-ahead log, so ordinary writes never reach it."""
_STAMP = "PRAGMA user_version"


class SqliteConnector(Connector):
    """The connections of one process to one file, in WAL mode."""

    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    has_one_writer = True

    def __init__(self, options: ConnectionOptions) -> None:
        super().__init__(options)
        _require_version()
        arguments: dict[str, Any] = {"isolation_level": None, "timeout": options.lock_seconds}
        if options.observer:
            arguments["factory"] = _observed_connection(options.observer)
        url = sa.URL.create("sqlite", database=str(options.location))
        self.engine = unpooled_engine(url, paramstyle="named", connect_args=arguments | {"check_same_thread": False})
        sa.event.listen(self.engine, "connect", _configure)
        self._log = Path(f"{Path(options.location).resolve()}-wal")  # SQLite follows links
        self.commits = SqliteCommits(self._log, options.commit_numbers)
        self._versions = DataVersions(self.engine)

    def single_read(
        self, connection: sa.PoolProxiedConnection, query: Query, parameters: dict[str, Any]
    ) -> tuple[list[Any], int]:
        """One snapshot for the rows and the stamp: SQLite keeps it for as long as a statement has a row unread."""
        stamp = _driver(connection).execute(_STAMP)
        try:
            return query.run_raw(connection, self.engine.dialect, parameters), stamp.fetchone()[0]
        finally:
            stamp.close()

    def data_version(self) -> DataVersion:
        return self._versions.current()

    def close(self) -> None:
        self._versions.close()

    def end_read(self, tx: Connection) -> None:
        pass

    def after_write(self, connection: sa.PoolProxiedConnection) -> None:
        driver = _driver(connection)
        with suppress(OSError, sqlite3.OperationalError):  # the write has its outcome already
            # Other connections load new statistics with the changed schema. The one that changed it must be told to.
            if connection.info.pop(STALE_STATISTICS, False):
                driver.execute("PRAGMA writable_schema = RESET")
            if self._log.stat().st_size > _LOG_BYTES:
                self._shrink_log(driver)

    def is_lost(self, connection: sa.PoolProxiedConnection) -> bool:
        return False

    def stamp(self, connection: sa.PoolProxiedConnection) -> int:
        stamp: int = _driver(connection).execute(_STAMP).fetchone()[0]
        return stamp

    def compact(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> None:
        """`secure_delete` is not enough: a page that was rebalanced keeps old cells between those in use."""
        with lend() as connection:
            connection.cursor().execute("VACUUM")

    def try_checkpoint(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> bool:
        with lend() as connection:
            return self._shrink_log(_driver(connection), _READER_MILLISECONDS)

    def require_ordinary_role(self, fetch: Callable[[Query], list[Any]]) -> None:
        """SQLite has no roles."""

    def _shrink_log(self, driver: sqlite3.Connection, milliseconds: int = 0) -> bool:
        """SQLite reuses its log, and never gives the room back. While the log is in use, a later write does this."""
        driver.execute(f"PRAGMA busy_timeout = {milliseconds}")
        try:
            [(is_busy, *_)] = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            return not is_busy
        finally:
            driver.execute(f"PRAGMA busy_timeout = {self.options.lock_seconds * 1000}")


def _require_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        found, needed = (".".join(map(str, version)) for version in (sqlite3.sqlite_version_info, _OLDEST_VERSION))
        raise BootError(
            f"This Python has SQLite {found}, and Tenon needs {needed} or later. Use a Python with a newer SQLite, "
            "or set OS_DATABASE_URL to a PostgreSQL database."
        )


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
    functions.register(connection)


def _observed_connection(observer: Observer) -> type[sqlite3.Connection]:
    observed = observed_cursor(sqlite3.Cursor, observer)

    class ObservedConnection(sqlite3.Connection):
        """A SQLite connection that reports its statements and commits."""

        def cursor(self, factory: Any = observed) -> Any:
            return super().cursor(factory)

        def commit(self) -> None:
            observer("COMMIT", super().commit)

    return ObservedConnection


def _driver(connection: sa.PoolProxiedConnection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.dbapi_connection)
