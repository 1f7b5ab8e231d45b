"""The service's transactions. None may stay open across a call to another service."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final

from sqlalchemy.engine import Connection

from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.locks import lock
from tenon_store.tables import row_security

WRITES: Final = "automation writes"
"""The lock that every write shares, and that a backup takes for itself."""

_announced: ContextVar[bool] = ContextVar("announced", default=False)


class Store:
    """The automation database. A transaction is for one organization or, with None, for all."""

    def __init__(self, database: Database, cipher: Cipher, has_news: threading.Event | None = None) -> None:
        self.database, self.cipher = database, cipher
        self.has_news = has_news or threading.Event()
        """Set after this process has committed work for the worker."""

    @contextmanager
    def read(self, organization_id: str | None) -> Iterator[Connection]:
        with self.database.read() as tx:
            _admit(tx, organization_id)
            yield tx

    @contextmanager
    def write(self, organization_id: str | None) -> Iterator[Connection]:
        """Commits when the block ends without an error."""
        outer = _announced.set(False)
        try:
            with self.database.write(grouped=True) as tx:
                lock(tx, WRITES, shared=True)
                _admit(tx, organization_id)
                yield tx
                tx.commit()
            if _announced.get():
                self.has_news.set()
        finally:
            _announced.reset(outer)


def announce_work() -> None:
    """Within `Store.write`: wakes the worker after the commit. Other replicas find the work when they next look."""
    _announced.set(True)


def _admit(tx: Connection, organization_id: str | None) -> None:
    if organization_id is None:
        row_security.admit_all(tx)
    else:
        row_security.admit(tx, [organization_id])
