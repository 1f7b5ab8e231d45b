"""The rows that describe files and their parts, and what they count for. Each `tx` must admit their organization."""

import secrets
from collections import Counter
from collections.abc import Collection
from enum import StrEnum, auto
from typing import Final, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import clock, limits
from tenon_store.files.tables import attachments, blobs, files
from tenon_store.queries import chunks
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage

FILES: Final = -1
"""In place of a record table's id in the counts. Live bytes count as records, and those kept for backups as events."""
DESCRIPTION_BYTES: Final = 1024
"""What a file or an attachment counts for, beside the file's bytes."""

_DAY = 86_400_000


class State(StrEnum):
    """How far a file has come."""

    RECEIVING = auto()
    UPLOADED = auto()
    """It is whole, and its uploader's alone."""
    CLAIMED = auto()
    """A record holds it or has held it, so only records give access to it."""


class File(NamedTuple):
    """A file's description."""

    id: str
    organization_id: str
    uploader_id: str
    name: str
    content_type: str
    size: int
    part_size: int
    state: str
    created_at: int
    due_at: int | None

    @property
    def part_count(self) -> int:
        return max(-(-self.size // self.part_size), 1)

    def size_of(self, part: int) -> int:
        return min(self.part_size, self.size - part * self.part_size)


class Blob(NamedTuple):
    """The bytes of one part of a file, and where they are."""

    id: str
    organization_id: str
    file_id: str | None
    part: int
    size: int
    in_bucket: bool
    due_at: int | None


def add(tx: Connection, file: File) -> None:
    tx.execute(files.insert().values(file._asdict()))
    counts.add(tx, file.organization_id, FILES, Usage(records=DESCRIPTION_BYTES))


def find(tx: Connection, ids: Collection[str], *, lock: bool = False) -> dict[str, File]:
    query = files.select().order_by(files.c.id)
    query = query.with_for_update() if lock else query
    return {row.id: File(*row) for some in chunks(sorted(ids)) for row in tx.execute(query.where(files.c.id.in_(some)))}


def parts(tx: Connection, file_id: str) -> list[Blob]:
    """The whole ones, in order."""
    whole = blobs.select().where(blobs.c.file_id == file_id, blobs.c.due_at.is_(None))
    return list(map(Blob._make, tx.execute(whole.order_by(blobs.c.part))))


def begin_part(tx: Connection, file: File, part: int, *, in_bucket: bool) -> Blob:
    """It counts in full from now on, and is destroyed in time unless `end_part` follows."""
    due_at = clock.now() + 2_000 * limits.UPLOAD_SECONDS
    blob = Blob(secrets.token_hex(16), file.organization_id, file.id, part, file.size_of(part), in_bucket, due_at)
    tx.execute(blobs.insert().values(blob._asdict()))
    counts.add(tx, file.organization_id, FILES, Usage(records=blob.size))
    return blob


def end_part(tx: Connection, blob: Blob) -> bool:
    """Puts it in the place of any earlier one. False if it was discarded meanwhile. The file must be locked."""
    own = blobs.c.file_id == blob.file_id
    discard_blobs(tx, own & (blobs.c.part == blob.part) & blobs.c.due_at.is_(None))
    return tx.execute(blobs.update().where(own, blobs.c.id == blob.id).values(due_at=None)).rowcount == 1


def complete(tx: Connection, file: File) -> File:
    whole = file._replace(state=State.UPLOADED, due_at=clock.now() + limits.UNHELD_FILE_HOURS * 3_600_000)
    tx.execute(files.update().where(files.c.id == file.id).values(state=whole.state, due_at=whole.due_at))
    return whole


def remove(tx: Connection, file: File) -> None:
    """Of a locked file that nothing holds. A backup may name the objects of one that was held, so they stay a while."""
    own = blobs.c.file_id == file.id
    if file.state == State.CLAIMED:
        discard_blobs(tx, own & blobs.c.in_bucket, days=limits.BUCKET_RETENTION_DAYS)
    discard_blobs(tx, own)
    tx.execute(files.delete().where(files.c.id == file.id))
    counts.add(tx, file.organization_id, FILES, Usage(records=-DESCRIPTION_BYTES))


def discard_blobs(tx: Connection, which: sa.ColumnElement[bool], *, days: int = 0) -> None:
    """They leave the quota. Until they are destroyed, which is due in so many days, they count as history."""
    statement = blobs.update().where(which, blobs.c.file_id.is_not(None))
    statement = statement.values(file_id=None, due_at=clock.now() + days * _DAY)
    for organization_id, size in tx.execute(statement.returning(blobs.c.organization_id, blobs.c.size)).all():
        counts.add(tx, organization_id, FILES, Usage(records=-size, events=size))


def forget_blob(tx: Connection, blob: Blob) -> None:
    """Of a discarded one, once its bytes are destroyed."""
    if tx.execute(blobs.delete().where(blobs.c.id == blob.id)).rowcount:
        counts.add(tx, blob.organization_id, FILES, Usage(events=-blob.size))


def measure(tx: Connection) -> dict[str, Usage]:
    """What the counts under FILES should be, by organization."""
    live, discarded = Counter[str](), Counter[str]()
    for table in (files, attachments):
        for owner, count in tx.execute(sa.select(table.c.organization_id, sa.func.count()).group_by("organization_id")):
            live[owner] += count * DESCRIPTION_BYTES
    sizes = sa.select(blobs.c.organization_id, sa.func.sum(blobs.c.size)).group_by(blobs.c.organization_id)
    for totals, which in ((live, blobs.c.file_id.is_not(None)), (discarded, blobs.c.file_id.is_(None))):
        totals.update({owner: int(size) for owner, size in tx.execute(sizes.where(which))})
    return {owner: Usage(live[owner], discarded[owner]) for owner in live.keys() | discarded.keys()}
