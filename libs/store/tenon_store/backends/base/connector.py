"""Connections to one database, and the ends of its transactions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, MutableSequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.commits import Commits
from tenon_store.queries import Query

Observer = Callable[..., Any]
"""Called with a statement, the driver's function that runs it and that function's arguments. It returns the result."""


class ConnectionOptions(msgspec.Struct, frozen=True):
    """How to reach a database, and how long to wait for it."""

    location: str | Path
    lock_seconds: int
    deadline: Callable[[], float]
    """That of the calling thread, on the monotonic clock."""
    observer: Observer | None = None
    commit_numbers: MutableSequence[float] | None = None
    """Memory that the server's workers share for this database."""


class DataVersion(msgspec.Struct, frozen=True, eq=False):
    """What a database holds between two commits. It equals only itself."""

    stamp: int


class Connector(ABC):
    """Opens the connections of one process to one database, and says how its transactions begin and end.

    The driver runs in autocommit. Keeping connections is the job of `ConnectionPool`.
    """

    engine: sa.Engine
    commits = Commits()
    begin_read: str
    """Begins a transaction whose statements all see one snapshot."""
    begin_write: str
    has_one_writer: bool
    """Whether a write transaction excludes every other. The process's writers then queue before they begin."""

    def __init__(self, options: ConnectionOptions) -> None:
        self.options = options

    @abstractmethod
    def single_read(
        self, connection: sa.PoolProxiedConnection, query: Query, parameters: dict[str, Any]
    ) -> tuple[list[Any], int]:
        """Runs one SELECT outside any transaction. Returns its rows, and the `stamp` that goes with them."""

    def data_version(self) -> DataVersion | None:
        """The same one until anyone commits. None if the database cannot tell for much less than a query costs."""
        return None

    def close(self) -> None:  # noqa: B027
        """Closes what it keeps open for itself."""

    def begin(self, connection: sa.PoolProxiedConnection, statement: str) -> None:
        """Runs `begin_read` or `begin_write`. It fails if the connection was lost while it was idle."""
        connection.cursor().execute(statement)

    @abstractmethod
    def end_read(self, tx: Connection) -> None:
        """Called when a reader has succeeded, before it would be rolled back."""

    @abstractmethod
    def after_write(self, connection: sa.PoolProxiedConnection) -> None:
        """Called when a writer has committed or rolled back."""

    @abstractmethod
    def is_lost(self, connection: sa.PoolProxiedConnection) -> bool:
        """Whether the statement that has just failed found the connection ended."""

    @abstractmethod
    def stamp(self, connection: sa.PoolProxiedConnection) -> int:
        """Of the restore that the data comes from. It is 0 for a database that was never restored."""

    @abstractmethod
    def compact(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> None:
        """Where the database can do so for a file that is in use, no deleted value stays in that file's free space."""

    @abstractmethod
    def try_checkpoint(self, lend: Callable[[], AbstractContextManager[sa.PoolProxiedConnection]]) -> bool:
        """Where the database can, its log stops holding what was overwritten. False if a reader is in the way."""

    @abstractmethod
    def require_ordinary_role(self, fetch: Callable[[Query], list[Any]]) -> None:
        """Raises BootError if row-level security would not bind these connections."""


def unpooled_engine(url: sa.URL, **options: Any) -> sa.Engine:
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, **options)


def observed_cursor(plain: type[Any], observer: Observer) -> type[Any]:
    """A driver's cursor class, with its statements passing through `observer`."""

    class Cursor(plain):  # type: ignore[misc]
        """A driver's cursor that reports its statements."""

        def execute(self, statement: Any, *arguments: Any, **options: Any) -> Any:
            return observer(statement, super().execute, statement, *arguments, **options)

        def executemany(self, statement: Any, *arguments: Any, **options: Any) -> Any:
            return observer(statement, super().executemany, statement, *arguments, **options)

    return Cursor
