"""Each object's guard keeps record writes and changes to its definition apart. Both sides lock in name order."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends import backend_of
from tenon_store.locks import lock_all, try_lock_all
from tenon_store.queries import Query
from tenon_store.sql.fragments import Sql, bound, sql

_MOVE = Query(
    sa.text(
        "INSERT INTO storage_guards (object, revision) VALUES (:object, :revision)"
        " ON CONFLICT (object) DO UPDATE SET revision = excluded.revision"
    ).params(object=None, revision=None)
)


def share(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` are current. If so, they stay so until the transaction ends.

    A record transaction calls this first and once, with every object that it knows of.
    """
    lock_all(tx, {f"guard {name}": True for name in objects})
    return current(tx, objects, head)


def try_share(tx: Connection, objects: Collection[str], head: int) -> bool:
    """As `share`, for further objects. It is false where it would wait, since that could deadlock."""
    return try_lock_all(tx, {f"guard {name}": True for name in objects}) and current(tx, objects, head)


def current(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` describe the tables as this transaction sees them."""
    backend = backend_of(tx)
    named = backend.dialect.among(Sql("object"), list(objects))
    moved = sql("SELECT 1 FROM storage_guards WHERE {} AND revision > {}", named, bound(head))
    return not backend.executor.run(tx, moved)


def move(tx: Connection, objects: Collection[str], revision: int) -> None:
    """Waits for the record transactions on these objects, shuts out new ones, and outdates earlier definitions."""
    lock_all(tx, {f"guard {name}": False for name in objects})
    _MOVE.run_many(tx, [{"object": name, "revision": revision} for name in objects])
