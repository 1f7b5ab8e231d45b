"""Named locks that last until the transaction ends."""

import hashlib
from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.queries import Query

_TAKE = Query(
    sa.text(
        "SELECT CASE WHEN shared THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END"
        " FROM unnest(CAST(:keys AS bigint[]), CAST(:shared AS boolean[])) AS wanted(key, shared)"
    ).params(keys=None, shared=None)
)


def lock(tx: Connection, name: str, *, shared: bool = False) -> None:
    """Waits for `name`, across processes. On SQLite a write transaction already excludes every other."""
    lock_all(tx, {name: shared})


def lock_all(tx: Connection, shared: Mapping[str, bool]) -> None:
    """Takes each lock, shared or not, in name order and in one statement."""
    if shared and tx.dialect.name == "postgresql":
        names = sorted(shared)
        _TAKE.run(tx, keys=list(map(_key, names)), shared=[shared[name] for name in names])


def try_lock(tx: Connection, name: str) -> bool:
    """Takes `name` alone, unless that would mean waiting."""
    return tx.dialect.name != "postgresql" or bool(tx.scalar(sa.select(sa.func.pg_try_advisory_xact_lock(_key(name)))))


def _key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
