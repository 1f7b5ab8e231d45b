"""The query for the ledger's position. Metadata owns the tables, and records asks it before every request."""

from collections.abc import Sequence
from typing import Any, Final

import sqlalchemy as sa

from tenon_store.database import Database
from tenon_store.failures import incomplete
from tenon_store.queries import Query

_head = sa.table("ledger_head", sa.column("epoch"), sa.column("revision"))
_commits = sa.table("ledger_commits", sa.column("id"), sa.column("revision"))
_LATEST_ID = sa.select(_commits.c.id).where(_commits.c.revision == _head.c.revision).scalar_subquery()

HEAD: Final = Query(sa.select(_head.c.epoch, _head.c.revision, _LATEST_ID))
_SHARING = sa.select(sa.table("storage_sharing_version", sa.column("version"))).scalar_subquery()
_WITH_SHARING = sa.select(_head.c.epoch, _head.c.revision, _LATEST_ID, _SHARING)
HEAD_AND_SHARING: Final = Query(_WITH_SHARING)
"""As HEAD, with the version of which tables have shares."""
_lockable = sa.table("storage_lockable_tables", sa.column("table_id"))
HEAD_AND_LOCKABLE: Final = Query(
    _WITH_SHARING.add_columns(_lockable.c.table_id).outerjoin_from(_head, _lockable, sa.true())
)
"""As HEAD_AND_SHARING, once with each table whose records may be locked, or once with null."""


def has_head(database: Database) -> bool:
    """Whether an environment has been started there, which ties it to a secret key."""
    with database.read() as tx:
        return sa.inspect(tx).has_table(_head.name) and tx.scalar(sa.select(_head.c.epoch)) is not None


def position_fields(rows: Sequence[Any]) -> dict[str, Any]:
    """The fields of a `Position`, from the rows of HEAD."""
    if not rows:
        raise incomplete()
    [(epoch, revision, commit_id)] = rows
    return {"epoch": epoch, "revision": revision, "commit_id": commit_id}
