"""All of one organization's files: to export, import or erase them.

Links and attachments are rows of `tables.links` and `tables.attachments`. They name tables and fields by id, so
whoever moves the records moves them too.
"""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from tenon_model import clock, limits
from tenon_store.erasure import stages
from tenon_store.files import entries, holders
from tenon_store.files.contents import FileContents
from tenon_store.files.entries import Blob, File, State
from tenon_store.files.tables import attachments, blobs, files, links

_BATCH = 200


def exported(contents: FileContents, organization_id: str) -> Iterator[tuple[File, Iterator[bytes]]]:
    """Each file that a record holds, with its bytes, which are read as they are asked for."""
    held = files.select().where(files.c.organization_id == organization_id, holders.is_held(files.c.id))
    for file in _all(contents, organization_id, held):
        yield file, contents.read(file)


def import_file(contents: FileContents, file: File, data: Iterable[bytes]) -> File:
    """Under the id and the organization that `file` gives. It is collected unless a holder claims it in time."""
    due_at = clock.now() + limits.UNHELD_FILE_HOURS * 3_600_000
    file = file._replace(part_size=max(file.size, 1), state=State.RECEIVING, due_at=due_at)
    with contents.writing(file.organization_id) as tx:
        entries.add(tx, file)
        blob = entries.begin_part(tx, file, 0, in_bucket=contents.has_bucket)
    contents.write(blob, data)
    with contents.writing(file.organization_id) as tx:
        entries.end_part(tx, blob)
        return entries.complete(tx, file)


def erase_some(contents: FileContents, organization_id: str) -> bool:
    """Destroys a few now, in the bucket too, and is false once none is left. Nothing may be writing for it."""
    with contents.writing(organization_id) as tx:
        if stages.delete_some(tx, links, organization_id):
            return True
        attached = stages.some(attachments, attachments.c.organization_id == organization_id)
        if tx.scalar(sa.select(sa.exists().where(attached))):
            holders.detach(tx, attached)
            return True
        own = sa.select(files.c.id).where(files.c.organization_id == organization_id).limit(_BATCH)
        if found := entries.find(tx, tx.scalars(own).all(), lock=True):
            for file in found.values():
                entries.remove(tx, file)
            return True
        row = tx.execute(blobs.select().where(blobs.c.organization_id == organization_id).limit(1)).first()
    if row:
        contents.destroy(Blob._make(row))
    return row is not None


def _all(contents: FileContents, organization_id: str, query: sa.Select[*tuple[object, ...]]) -> Iterator[File]:
    last = ""
    while True:
        with contents.reading(organization_id) as tx:
            rows = tx.execute(query.where(files.c.id > last).order_by(files.c.id).limit(_BATCH)).all()
        if not rows:
            return
        yield from map(File._make, rows)
        last = rows[-1].id
