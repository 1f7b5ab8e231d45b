"""What an import job keeps in its row, and the chunks in which its rows and their outcomes are stored."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, Final

import msgspec

from tenon_model import limits
from tenon_records.transfer.formats.tables import too_large
from tenon_records.transfer.imports.options import IgnoredColumn, Outcome, Plan, StagedRow
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.events.reading import live_objects
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import ChunkStore, Stream
from tenon_store.jobs.job import Job

KIND: Final = "import"
PLAN: Final = msgspec.json.Decoder(Plan)
ROWS: Final = msgspec.json.Decoder(StagedRow)
OUTCOMES: Final = msgspec.json.Decoder(list[Outcome])

_BLOCK_ROWS = 1_000
_BLOCK_BYTES = 512 * 1024
_LONGEST_READ = 4 * 1024 * 1024


class Progress(msgspec.Struct, rename="camel"):
    """A job's `parameters`. They are not encrypted, and hold no cell."""

    object: str
    write_mode: str = "insert"
    dry_run: bool = False
    format: str = ""
    encoding: str = ""
    sheet: str = ""
    ignored: list[IgnoredColumn] = []
    created: int = 0
    updated: int = 0
    skipped: int = 0
    undo_bytes: int = 0
    """Of the values that it has replaced, as far as they were counted."""
    started_at: int | None = None
    reverted_at: int | None = None

    @classmethod
    def of(cls, job: Job) -> "Progress":
        return msgspec.json.decode(job.parameters, type=cls)

    @classmethod
    def current(cls, database: Database, job: Job) -> "Progress":
        """With the name that the job's object has today."""
        progress = cls.of(job)
        with database.read() as tx:
            progress.object = live_objects(tx, [job.table_id or 0]).get(job.table_id or 0, progress.object)
        return progress

    def document(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def count(self, outcomes: Iterable[Outcome]) -> None:
        for outcome in outcomes:
            self.created += outcome.action == "created"
            self.updated += outcome.action == "updated"
            self.skipped += outcome.action == "skipped"


def keeps_every_outcome(job: Job) -> bool:
    """A larger job keeps only its failures, and so cannot be undone."""
    return job.total <= limits.IMPORT_UNDO_ROWS


def blocks(rows: Iterable[StagedRow]) -> Iterator[list[bytes]]:
    block, size, encode = [], 0, msgspec.json.Encoder().encode
    for row in rows:
        block.append(line := encode(row))
        if (size := size + len(line)) >= _BLOCK_BYTES or len(block) == _BLOCK_ROWS:
            yield block
            block, size = [], 0
    if block:
        yield block


class ChunkReader:
    """The reader of one job's chunks, each in a transaction of its own."""

    def __init__(self, database: Database, cipher: Cipher, job: Job) -> None:
        self._database, self._cipher, self._job = database, cipher, job

    def at(self, stream: Stream, position: int) -> tuple[int, bytes] | None:
        with self._database.read() as tx:
            queue.admit(tx, self._job)
            return ChunkStore(self._cipher, self._job, stream).at(tx, position)

    def sizes(self, stream: Stream) -> dict[int, int]:
        with self._database.read() as tx:
            queue.admit(tx, self._job)
            return ChunkStore(self._cipher, self._job, stream).sizes(tx)

    def each(self, stream: Stream, positions: Iterable[int] | None = None) -> Iterator[bytes]:
        for position in self.sizes(stream) if positions is None else positions:
            found = self.at(stream, position)
            if found is None or found[0] != position:
                raise queue.destroyed()
            yield found[1]


class StoredUpload(io.RawIOBase):
    """An upload as a file. A workbook is read from its end, and the bytes never lie on a disk unencrypted."""

    def __init__(self, chunks: ChunkReader, size: int) -> None:
        self._chunks, self._size, self._position = chunks, size, 0
        self._start, self._chunk = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._chunk):
            if (found := self._chunks.at(Stream.UPLOAD, self._position)) is None:
                raise queue.destroyed()
            self._start, self._chunk = found
        data = memoryview(self._chunk)[self._position - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class BoundedFile(io.BufferedReader):
    """A file of which no reader takes much at once. Only an archive's list of parts is read that way."""

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > _LONGEST_READ:
            too_large(f"The workbook's list of parts takes more than {_LONGEST_READ >> 20} MB", "Save it as CSV.")
        return super().read(size)
