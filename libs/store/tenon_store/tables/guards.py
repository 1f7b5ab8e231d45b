"""Each object's guards keep record writes and table changes apart. A write shares them, and never waits for one."""

from collections.abc import Collection
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of
from tenon_store.locks import try_lock_all
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql, bound, sql

_MOVE = Query(
    sa.text(
        "INSERT INTO storage_guards (object, revision) VALUES (:object, :revision)"
        " ON CONFLICT (object) DO UPDATE SET revision = excluded.revision"
    ).params(object=None, revision=None)
)


class Guard(StrEnum):
    """One of an object's locks, by what it keeps from changing."""

    DEFINITION = "definition"
    """Shared by every write that relies on the object. A change takes it last."""
    ROWS = "rows"
    """Shared by writes of the object's own rows. A change takes it before it looks at them."""
    IDS = "ids"
    """Shared by deletes of its rows. A change takes it before it tests lookups against them."""

    def of(self, *objects: str) -> set[str]:
        return {f"guard {self} {name}" for name in objects}


def for_writing(name: str, *, deletes: bool) -> set[str]:
    """The guards that a write of the object's rows shares, beside that of its definition."""
    return Guard.ROWS.of(name) | (Guard.IDS.of(name) if deletes else set())


def try_share(tx: Connection, objects: Collection[str], head: int, others: Collection[str] = ()) -> bool:
    """Whether definitions read at revision `head` are current. If so, they stay so until the transaction ends.

    It shares the guards `others` too, and is false where it would wait for a change.
    """
    return are_free(tx, Guard.DEFINITION.of(*objects).union(others)) and current(tx, objects, head)


def are_free(tx: Connection, guards: Collection[str]) -> bool:
    """Whether no change holds one of these, or waits for it. If so, they are shared until the transaction ends."""
    return try_lock_all(tx, dict.fromkeys(guards, True))


def current(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` describe the tables as this transaction sees them."""
    backend = backend_of(tx)
    named = backend.dialect.among(Sql("object"), list(objects))
    moved = sql("SELECT 1 FROM storage_guards WHERE {} AND revision > {}", named, bound(head))
    return not backend.executor.run(tx, moved)


def take(tx: Connection, guards: Collection[str], seconds: float) -> bool:
    """Shuts out the writes that share these. It is false, and holds none, if one under way takes over `seconds`."""
    return backend_of(tx).locks.take_within(tx, dict.fromkeys(guards, False), seconds)


def outdate(tx: Connection, objects: Collection[str], revision: int) -> None:
    """Outdates earlier definitions from the commit on. The transaction must hold their guards by then."""
    _MOVE.run_many(tx, [{"object": name, "revision": revision} for name in objects])
