"""Collects the files that no record holds, and destroys discarded bytes. Several processes may do so at once."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import clock
from tenon_store.files import entries, holders
from tenon_store.files.contents import FileContents
from tenon_store.files.entries import Blob, File
from tenon_store.files.tables import blobs, files
from tenon_store.tables import row_security

_BATCH = 100


def organizations_due(contents: FileContents) -> list[str]:
    due = sa.union_all(
        sa.select(files.c.organization_id).where(files.c.due_at <= clock.now()),
        sa.select(blobs.c.organization_id).where(_blob_is_due(contents)),
    )
    with contents.database.read() as tx:
        row_security.admit_all(tx)
        return list(tx.scalars(sa.select(due.subquery().c.organization_id).distinct()))


def collect_files(tx: Connection, organization_id: str) -> int:
    """One batch, which frees its room in the quota. Returns how many files it looked at."""
    due = files.select().where(files.c.organization_id == organization_id, files.c.due_at <= clock.now())
    found = list(map(File._make, tx.execute(due.limit(_BATCH).with_for_update(skip_locked=True))))
    if found:  # a statement of its own, which sees every holder that committed before the locks were had
        still_held = files.update().where(files.c.id.in_([file.id for file in found]), holders.is_held(files.c.id))
        held = set(tx.scalars(still_held.values(due_at=None).returning(files.c.id)))
        for file in found:
            if file.id not in held:
                entries.remove(tx, file)
    return len(found)


def next_blob(contents: FileContents, tx: Connection, organization_id: str) -> Blob | None:
    """One to destroy. If it is the rest of an upload whose process died, it is discarded first."""
    due = blobs.select().where(blobs.c.organization_id == organization_id, _blob_is_due(contents))
    if (row := tx.execute(due.limit(1).with_for_update(skip_locked=True)).first()) is None:
        return None
    entries.discard_blobs(tx, blobs.c.id == row.id)
    return Blob._make(row)


def _blob_is_due(contents: FileContents) -> sa.ColumnElement[bool]:
    return (blobs.c.due_at <= clock.now()) & (sa.true() if contents.has_bucket else ~blobs.c.in_bucket)
