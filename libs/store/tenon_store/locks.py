"""Named locks that last until the transaction ends."""

import hashlib

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.database import Query

_KEY = sa.bindparam("key", None, type_=sa.BigInteger)
_EXCLUSIVE = Query(sa.select(sa.func.pg_advisory_xact_lock(_KEY)))
_SHARED = Query(sa.select(sa.func.pg_advisory_xact_lock_shared(_KEY)))


def lock(tx: Connection, name: str, *, shared: bool = False) -> None:
    """Waits for `name`, across processes. On SQLite a write transaction already excludes every other."""
    if tx.dialect.name == "postgresql":
        key = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
        (_SHARED if shared else _EXCLUSIVE).run(tx, key=key)
