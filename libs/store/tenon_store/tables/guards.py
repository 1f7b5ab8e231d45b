"""Each object's guard keeps record writes and changes to its definition apart. Both sides lock in name order."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.database import Query
from tenon_store.locks import lock
from tenon_store.tables.catalog import guards

_REVISION = Query(sa.select(guards.c.revision).where(guards.c.object == sa.bindparam("object", "")))
_MOVE = sa.text(
    "INSERT INTO storage_guards (object, revision) VALUES (:object, :revision)"
    " ON CONFLICT (object) DO UPDATE SET revision = excluded.revision"
)


def share(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` are current. If so, they stay so until the transaction ends.

    A record transaction calls this first and once, with every object that it may touch.
    """
    for name in sorted(objects):
        lock(tx, f"guard {name}", shared=True)
    return current(tx, objects, head)


def current(tx: Connection, objects: Collection[str], head: int) -> bool:
    """Whether definitions read at revision `head` describe the tables as this transaction sees them."""
    return all(revision <= head for name in objects for (revision,) in _REVISION.run(tx, object=name))


def move(tx: Connection, objects: Collection[str], revision: int) -> None:
    """Waits for the record transactions on these objects, shuts out new ones, and outdates earlier definitions."""
    for name in sorted(objects):
        lock(tx, f"guard {name}")
    if objects:
        tx.execute(_MOVE, [{"object": name, "revision": revision} for name in objects])
