"""Tells whether a SQLite file has changed."""

import threading
from typing import Any

import sqlalchemy as sa

from tenon_store.backends.base.connector import DataVersion


class DataVersions:
    """The source of one file's versions.

    `PRAGMA data_version` changes with each commit of another connection, in any process. So the connection that asks
    is used for nothing else.
    """

    def __init__(self, engine: sa.Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._connection: sa.PoolProxiedConnection | None = None
        self._latest: tuple[int, DataVersion] | None = None

    def current(self) -> DataVersion:
        with self._lock:
            if self._connection is None:
                self._connection = self._engine.raw_connection()
            cursor: Any = self._connection.cursor()
            [(number,)] = cursor.execute("PRAGMA data_version").fetchall()
            if self._latest is None or self._latest[0] != number:
                [(stamp,)] = cursor.execute("PRAGMA user_version").fetchall()
                self._latest = number, DataVersion(stamp)
            return self._latest[1]

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection = self._latest = None
