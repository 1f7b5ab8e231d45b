"""The encrypted chunks in which an import's file, rows and outcomes are stored."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, Final

import msgspec

from tenon_records.transfer.formats.tables import too_large
from tenon_records.transfer.imports.options import Outcome, Plan, StagedRow
from tenon_store.cipher import Cipher
from tenon_store.database import Database
from tenon_store.jobs import queue
from tenon_store.jobs.chunks import ChunkStore, Stream
from tenon_store.jobs.job import Job

PLAN: Final = msgspec.json.Decoder(Plan)
ROWS: Final = msgspec.json.Decoder(StagedRow)
OUTCOMES: Final = msgspec.json.Decoder(list[Outcome])
_BLOCK_ROWS = 1_000
_BLOCK_BYTES = 512 * 1024
_LONGEST_READ = 4 * 1024 * 1024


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
