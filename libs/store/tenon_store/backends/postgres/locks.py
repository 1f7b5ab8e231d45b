"""Named locks on PostgreSQL."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from psycopg.errors import DeadlockDetected, LockNotAvailable
from sqlalchemy.engine import Connection

from tenon_store.backends.base.locks import Locks
from tenon_store.queries import Query


def _for_each_key(function: str) -> Query:
    return Query(
        sa.text(
            f"SELECT CASE WHEN shared THEN {function}_shared(key) ELSE {function}(key) END"
            " FROM unnest(CAST(:keys AS bigint[]), CAST(:shared AS boolean[])) AS wanted(key, shared)"
        ).params(keys=None, shared=None)
    )


_TAKE, _TRY = _for_each_key("pg_advisory_xact_lock"), _for_each_key("pg_try_advisory_xact_lock")


class PostgresLocks(Locks):
    """Advisory locks on a hash of each name. Any number of them take one statement."""

    def take(self, tx: Connection, shared: Mapping[str, bool]) -> None:
        _run(_TAKE, tx, shared)

    def try_take(self, tx: Connection, shared: Mapping[str, bool]) -> bool:
        return all(taken for (taken,) in _run(_TRY, tx, shared))

    def take_within(self, tx: Connection, shared: Mapping[str, bool], seconds: float) -> bool:
        return not shared or locked_within(tx, seconds, lambda: self.take(tx, shared))


def locked_within(tx: Connection, seconds: float, take: Callable[[], object], first: str = "") -> bool:
    """Whether `take` had each of its locks in time. If not, they are let go, with those of the statement `first`."""
    run = tx.connection.cursor().execute
    try:
        run(f"SAVEPOINT locking; {first}; SET LOCAL lock_timeout = {int(seconds * 1000) + 1}")
        take()
    except (LockNotAvailable, DeadlockDetected):
        run("ROLLBACK TO locking; RELEASE locking")
        return False
    run("SET LOCAL lock_timeout TO DEFAULT; RELEASE locking")
    return True


def _run(query: Query, tx: Connection, shared: Mapping[str, bool]) -> list[Any]:
    names = sorted(shared)
    return query.run(tx, keys=list(map(_key, names)), shared=[shared[name] for name in names]) if names else []


def _key(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
