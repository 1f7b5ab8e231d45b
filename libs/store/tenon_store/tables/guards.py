"""Each object's guard keeps record writes and changes to its definition apart."""

from collections.abc import Collection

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


def try_share(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` are current. If so, they stay so until the transaction ends.

    It is false where it would wait for a change.
    """
    return are_free(tx, objects) and current(tx, objects, head)


def are_free(tx: Connection, objects: Collection[str]) -> bool:
    """Whether no change holds one of these guards, or waits for it."""
    return try_lock_all(tx, {f"guard {name}": True for name in objects})


def current(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` describe the tables as this transaction sees them."""
    backend = backend_of(tx)
    named = backend.dialect.among(Sql("object"), list(objects))
    moved = sql("SELECT 1 FROM storage_guards WHERE {} AND revision > {}", named, bound(head))
    return not backend.executor.run(tx, moved)


def move(tx: Connection, objects: Collection[str], revision: int, seconds: float) -> bool:
    """Shuts out record writes to these objects, and outdates earlier definitions.

    It is false, and does nothing, if the writes under way on one of them take more than `seconds`.
    """
    if not backend_of(tx).locks.take_within(tx, {f"guard {name}": False for name in objects}, seconds):
        return False
    _MOVE.run_many(tx, [{"object": name, "revision": revision} for name in objects])
    return True
