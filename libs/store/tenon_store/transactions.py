"""SQLAlchemy's `Connection`, as one transaction on a connection of Tenon's own pool.

SQLAlchemy documents no way to make one but from its own pool. So this calls the constructor and stands in for the
pooled connection, and pyproject.toml holds SQLAlchemy to the versions in which that works.
"""

import time
from collections.abc import Callable
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError
from tenon_store.backends import backend_of
from tenon_store.backends.base.commits import Commits
from tenon_store.failures import translated


class _Loan:
    def __init__(self, connection: sa.PoolProxiedConnection) -> None:
        self._connection, self.cursor = connection, connection.cursor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def close(self) -> None:
        pass


class Transaction(Connection):
    """One transaction. Closing it leaves its connection open for the next."""

    def __init__(self, engine: sa.Engine, connection: sa.PoolProxiedConnection) -> None:
        # To join the engine's listeners takes most of the constructor's time, and it seldom has any.
        super().__init__(
            engine, cast(sa.PoolProxiedConnection, _Loan(connection)), None if engine._has_events else False
        )


class WriteTransaction(Transaction):
    """A transaction that does not commit after its deadline, and that says so if a commit's outcome is unknown."""

    def __init__(
        self, engine: sa.Engine, connection: sa.PoolProxiedConnection, deadline: Callable[[], float], commits: Commits
    ) -> None:
        super().__init__(engine, connection)
        self._deadline, self._commits = deadline, commits
        self.begin()  # or `commit` would pass over statements that went straight to the driver

    def commit(self) -> None:
        if time.monotonic() >= self._deadline():  # a caller who has given up must not find the write there later
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The write ran past its deadline, and was not stored.")
        try:
            self._commits.commit(self)
        except sa.exc.DBAPIError as error:
            raise translated(error, backend_of(self).errors, committing=True) from None
