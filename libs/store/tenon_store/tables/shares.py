"""Shares of single records. An organization that has never shared one of a table does not look for them."""

import secrets
from collections.abc import Sequence
from typing import Any, Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.layout import StoredObject
from tenon_store.events.log import SHARED
from tenon_store.locks import lock
from tenon_store.queries import Query, chunks, parameter
from tenon_store.tables import guards, record_locks
from tenon_store.tables.catalog import record_shares, shared_tables, sharing_version
from tenon_store.tables.row_changes import RowChange, ids_by_organization

SHARING_ORGANIZATIONS: Final = Query(
    sa.select(shared_tables.c.organization_id).where(shared_tables.c.table_id == parameter("table"))
)
"""Its answers hold for as long as `sharing_version` stays the same."""


def is_enabled(tx: Connection, stored: StoredObject, organization: str) -> bool:
    marked = sa.select(shared_tables).filter_by(table_id=stored.layout.table_id, organization_id=organization)
    return tx.execute(marked).first() is not None


def enable(tx: Connection, stored: StoredObject, organization: str) -> None:
    """For good, and before the first share. The table becomes lockable, so that its deletes look for shares."""
    if not record_locks.is_lockable(tx, stored):
        record_locks.make_lockable(tx, stored)
    lock(tx, "shared tables")
    if not is_enabled(tx, stored, organization):
        tx.execute(shared_tables.insert().values(table_id=stored.layout.table_id, organization_id=organization))
        tx.execute(sharing_version.delete())
        tx.execute(sharing_version.insert().values(version=secrets.token_hex(12)))


def of_record(tx: Connection, key: dict[str, Any]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """Oldest first. `key` is from `key_of`."""
    own = record_shares.select().filter_by(**key)
    return tx.execute(own.order_by(record_shares.c.created_at, record_shares.c.id)).all()


def key_of(stored: StoredObject, organization: str | None, record_id: str) -> dict[str, Any]:
    return {"table_id": stored.layout.table_id, "organization_id": organization or SHARED, "record_id": record_id}


def release(tx: Connection, stored: StoredObject, deleted: Sequence[RowChange]) -> None:
    """A record's shares go with it."""
    if not guards.may_have_locks(tx, stored.layout.table_id):
        return
    for organization, some in ids_by_organization(deleted).items():
        own = record_shares.delete().filter_by(table_id=stored.layout.table_id, organization_id=organization or SHARED)
        for chunk in chunks(some):
            tx.execute(own.where(record_shares.c.record_id.in_(chunk)))
