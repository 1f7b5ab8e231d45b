"""Each object's guards keep record writes and table changes apart. A write shares them, and never waits for one."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of
from tenon_store.ledger_head import HEAD_AND_LOCKABLE
from tenon_store.locks import try_lock_all
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql, bound, sql

_OUTDATED = -1
_MOVE = Query(
    sa.text(
        "INSERT INTO storage_guards (object, revision) VALUES (:object, :revision)"
        " ON CONFLICT (object) DO UPDATE SET revision = excluded.revision"
    ).params(object=None, revision=None)
)
_lockable: WeakKeyDictionary[Connection, set[int]] = WeakKeyDictionary()
"""By transaction, the tables whose records may be locked."""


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
    if not are_free(tx, Guard.DEFINITION.of(*objects).union(others)):
        return False
    both = sql("{} UNION ALL SELECT table_id FROM storage_lockable_tables", _moved(tx, objects, head))
    if table_ids := {table_id for (table_id,) in backend_of(tx).executor.run(tx, both)}:
        _lockable[tx] = table_ids
    return _OUTDATED not in table_ids


def try_share_at(tx: Connection, objects: Collection[str], head: list[Any], others: Collection[str]) -> bool:
    """As `try_share`, but true only if HEAD_AND_SHARING would still answer `head`, so that nothing has changed."""
    if not are_free(tx, Guard.DEFINITION.of(*objects).union(others)):
        return False
    rows = HEAD_AND_LOCKABLE.run(tx)
    if table_ids := {row[-1] for row in rows} - {None}:
        _lockable[tx] = table_ids
    return [row[:-1] for row in rows[:1]] == head


def may_have_locks(tx: Connection, table_id: int) -> bool:
    """Of a table whose guard `try_share` has shared. It learnt this without a statement more."""
    return table_id in _lockable.get(tx, ())


def note_lockable(tx: Connection, table_id: int) -> None:
    """For the rest of the transaction that has made it so."""
    _lockable.setdefault(tx, set()).add(table_id)


def are_free(tx: Connection, guards: Collection[str]) -> bool:
    """Whether no change holds one of these, or waits for it. If so, they are shared until the transaction ends."""
    return try_lock_all(tx, dict.fromkeys(guards, True))


def current(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` describe the tables as this transaction sees them."""
    return not backend_of(tx).executor.run(tx, _moved(tx, objects, head))


def _moved(tx: Connection, objects: Collection[str], head: int) -> Sql:
    named = backend_of(tx).dialect.among(Sql("object"), list(objects))
    return sql(f"SELECT {_OUTDATED} FROM storage_guards WHERE {{}} AND revision > {{}}", named, bound(head))


def take(tx: Connection, guards: Collection[str], seconds: float) -> bool:
    """Shuts out the writes that share these. It is false, and holds none, if one under way takes over `seconds`."""
    return backend_of(tx).locks.take_within(tx, dict.fromkeys(guards, False), seconds)


def outdate(tx: Connection, objects: Collection[str], revision: int) -> None:
    """Outdates earlier definitions from the commit on. The transaction must hold their guards by then."""
    _MOVE.run_many(tx, [{"object": name, "revision": revision} for name in objects])
