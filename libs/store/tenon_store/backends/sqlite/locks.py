"""Named locks on SQLite."""

from collections.abc import Mapping

from sqlalchemy.engine import Connection

from tenon_store.backends.base.locks import Locks


class SqliteLocks(Locks):
    """Locks that are always free: a write transaction excludes every other, and a reader's snapshot needs none."""

    def take(self, tx: Connection, shared: Mapping[str, bool]) -> None:
        pass

    def try_take(self, tx: Connection, shared: Mapping[str, bool]) -> bool:
        return True

    def take_within(self, tx: Connection, shared: Mapping[str, bool], seconds: float) -> bool:
        return True
