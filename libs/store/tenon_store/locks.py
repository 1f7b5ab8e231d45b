"""Named locks that last until the transaction ends."""

from collections.abc import Mapping

from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of


def lock(tx: Connection, name: str, *, shared: bool = False) -> None:
    """Waits for `name`, across processes. On SQLite a write transaction already excludes every other."""
    lock_all(tx, {name: shared})


def lock_all(tx: Connection, shared: Mapping[str, bool]) -> None:
    """Takes each lock, shared or not, in name order and in one statement."""
    backend_of(tx).locks.take(tx, shared)


def try_lock(tx: Connection, name: str, *, shared: bool = False) -> bool:
    """Takes `name`, unless that would mean waiting."""
    return try_lock_all(tx, {name: shared})


def try_lock_all(tx: Connection, shared: Mapping[str, bool]) -> bool:
    """Whether each lock was had without waiting. If not, `tx` may hold some of them."""
    return backend_of(tx).locks.try_take(tx, shared)
