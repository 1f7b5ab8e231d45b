"""Comments on records, and users' preferences. Both count for their organization's quota."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.layout import StoredObject
from tenon_store.erasure import stages
from tenon_store.queries import chunks
from tenon_store.tables import guards
from tenon_store.tables.catalog import comments, preferences
from tenon_store.tables.row_changes import FileAccess, RowChange, ids_by_organization
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage

USAGE: Final = -2
"""In place of a record table's id, in the counts."""


def remove(tx: Connection, table: sa.Table, which: sa.ColumnElement[bool]) -> None:
    """Of `comments` or `preferences`."""
    freed = Counter[str]()
    for organization_id, size in tx.execute(
        table.delete().where(which).returning(table.c.organization_id, table.c.size)
    ):
        freed[organization_id] += size
    for organization_id, size in freed.items():
        counts.add(tx, organization_id, USAGE, Usage(records=-size))


def release(tx: Connection, stored: StoredObject, deleted: Sequence[RowChange], access: FileAccess | None) -> None:
    """A record's comments go with it. The first comment makes its table lockable, so no other table's deletes look."""
    if not guards.may_have_locks(tx, table_id := stored.layout.table_id):
        return
    for organization, some in ids_by_organization(deleted).items():
        own = (comments.c.table_id == table_id) & (comments.c.organization_id == organization if organization else True)
        with access.across_the_wall() if access and not organization else nullcontext():
            for chunk in chunks(some):
                remove(tx, comments, own & comments.c.record_id.in_(chunk))


def forget_some(tx: Connection, user_ids: Sequence[str]) -> bool:
    """Deletes a batch of these users' preferences, and their names from a batch of comments. Whether it found any."""
    c, freed = comments.c, Counter[str]()
    signed = sa.select(c.organization_id, c.id, c.author_name).where(c.created_by.in_(user_ids), c.author_name > "")
    for organization_id, comment_id, name in tx.execute(signed.limit(stages.BATCH).with_for_update()).all():
        unsigned = comments.update().filter_by(organization_id=organization_id, id=comment_id)
        tx.execute(unsigned.values(author_name=None, size=c.size - len(name.encode())))
        freed[organization_id] += len(name.encode())
    for organization_id, size in freed.items():
        counts.add(tx, organization_id, USAGE, Usage(records=-size))
    theirs = preferences.c.created_by.in_(user_ids)
    remove(tx, preferences, stages.some(preferences, theirs))
    return bool(freed or tx.execute(sa.select(preferences.c.id).where(theirs).limit(1)).first())


def measure(tx: Connection) -> dict[str, Usage]:
    """What the counts under USAGE should be, by organization."""
    held = Counter[str]()
    for table in (comments, preferences):
        sizes = sa.select(table.c.organization_id, sa.func.sum(table.c.size)).group_by(table.c.organization_id)
        held.update({owner: int(size) for owner, size in tx.execute(sizes)})
    return {owner: Usage(size) for owner, size in held.items()}
