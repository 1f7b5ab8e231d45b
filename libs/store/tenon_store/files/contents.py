"""The bytes of files, in the database or in a bucket. No transaction lasts longer than one chunk takes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from importlib.util import find_spec
from typing import TYPE_CHECKING, Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import BootError, Reason, TenonError
from tenon_store.database import Database
from tenon_store.files import entries
from tenon_store.files.entries import Blob, File
from tenon_store.files.tables import blobs, chunks
from tenon_store.tables import row_security

if TYPE_CHECKING:
    from tenon_store.files.bucket import Bucket

CHUNK_BYTES: Final = 512 * 1024
"""Of every stored chunk but a blob's last. It is part of the stored format."""
_DELETED_BYTES = 16 * CHUNK_BYTES


class FileContents:
    """The store of files' bytes. With a bucket, new files go there, and earlier ones stay in the database."""

    def __init__(self, database: Database, storage_url: str | None = None) -> None:
        self.database = database
        self._snapshot: Connection | None = None
        self._bucket: Bucket | None = None
        if storage_url:
            if find_spec("obstore") is None:
                raise BootError("OS_STORAGE_URL needs Tenon's `s3` extra: pip install 'tenon[s3]'.")
            from tenon_store.files import bucket

            self._bucket = bucket.Bucket(storage_url)

    @property
    def has_bucket(self) -> bool:
        return self._bucket is not None

    def as_of(self, snapshot: Connection) -> "FileContents":
        """The same store, read in a transaction that has admitted the organizations."""
        pinned = copy(self)
        pinned._snapshot = snapshot
        return pinned

    @contextmanager
    def reading(self, organization_id: str) -> Iterator[Connection]:
        if self._snapshot is not None:
            yield self._snapshot
            return
        with self.database.read() as tx:
            row_security.admit(tx, [organization_id])
            yield tx

    @contextmanager
    def writing(self, organization_id: str) -> Iterator[Connection]:
        """A transaction that commits when the block ends."""
        with self.database.write() as tx:
            row_security.admit(tx, [organization_id])
            yield tx
            tx.commit()

    def write(self, blob: Blob, data: Iterable[bytes]) -> None:
        """Refuses data of another size than the blob's, as soon as that shows."""
        if blob.in_bucket:
            self._required_bucket().write(_key(blob), blob.size, _in_chunks(data, blob.size))
            return
        own = {"blob_id": blob.id, "organization_id": blob.organization_id}
        is_wanted = sa.select(blobs.c.file_id).where(blobs.c.id == blob.id).with_for_update(read=True)
        for number, chunk in enumerate(_in_chunks(data, blob.size)):
            with self.writing(blob.organization_id) as tx:
                if tx.scalar(is_wanted) is None:
                    raise gone()
                tx.execute(chunks.insert(), own | {"position": number * CHUNK_BYTES, "data": chunk})

    def read(self, file: File, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """Raises, rather than ends, if the file is collected meanwhile."""
        end = file.size if end is None else end
        with self.reading(file.organization_id) as tx:
            parts = entries.parts(tx, file.id)
        if len(parts) != file.part_count:
            raise gone()
        for blob in parts:
            offset = blob.part * file.part_size
            if (first := max(start - offset, 0)) < (last := min(end - offset, blob.size)):
                yield from self._read_blob(blob, first, last)

    def destroy(self, blob: Blob) -> None:
        """Of a discarded blob. It may be repeated."""
        if blob.in_bucket:
            self._required_bucket().delete(_key(blob))
        for start in () if blob.in_bucket else range(0, blob.size, _DELETED_BYTES):
            with self.writing(blob.organization_id) as tx:
                tx.execute(
                    chunks.delete().where(chunks.c.blob_id == blob.id, chunks.c.position < start + _DELETED_BYTES)
                )
        with self.writing(blob.organization_id) as tx:
            entries.forget_blob(tx, blob)

    def _read_blob(self, blob: Blob, start: int, end: int) -> Iterator[bytes]:
        if blob.in_bucket:
            yield from self._required_bucket().read(_key(blob), start, end)
            return
        for position in range(start - start % CHUNK_BYTES, end, CHUNK_BYTES):
            with self.reading(blob.organization_id) as tx:
                data = tx.scalar(sa.select(chunks.c.data).filter_by(blob_id=blob.id, position=position))
            if data is None:
                raise gone()
            yield data[max(start - position, 0) : end - position]

    def _required_bucket(self) -> "Bucket":
        if self._bucket is None:
            message = "The file is in a bucket, and the server has none. Ask the operator to set OS_STORAGE_URL again."
            raise TenonError(Reason.SERVICE_UNAVAILABLE, message)
        return self._bucket


def gone() -> TenonError:
    return TenonError(Reason.RESOURCE_NOT_FOUND, "There is no such file or upload, or you may not see it.")


def _key(blob: Blob) -> str:
    return f"{blob.organization_id}/{blob.id}"


def _in_chunks(data: Iterable[bytes], size: int) -> Iterator[bytes]:
    pending, received = bytearray(), 0
    for piece in data:
        if (received := received + len(piece)) > size:
            message = f"More arrived than the {size:,} bytes that were stated, so nothing was stored."
            raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)
        pending += piece
        while len(pending) >= CHUNK_BYTES:
            yield bytes(pending[:CHUNK_BYTES])
            del pending[:CHUNK_BYTES]
    if received < size:
        message = f"Only {received:,} of the {size:,} bytes that were stated arrived, so nothing was stored."
        raise TenonError(Reason.INVALID_REQUEST, f"{message} Send it again.")
    if pending:
        yield bytes(pending)
