"""The backup file: gzip of a heading and then lines of JSON, each signed together with all before it.

So nothing is acted on before it is known to be whole, in its place, and written by a holder of the secret key.
"""

import gzip
import hmac
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import IO, Any, Final, TypeAlias

import msgspec

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.layout import Physical
from tenon_store.cipher import Cipher

FORMAT: Final = 1

_HEADING = re.compile(rb"tenon-backup ([0-9]{1,9}) (.*)\n?")
_HEADING_BYTES = 256
_LINE_BYTES = 2**30

Rows: TypeAlias = Sequence[Sequence[Any]]


class ColumnKind(StrEnum):
    """How a column's values are written in a backup."""

    TEXT = auto()
    INTEGER = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    BINARY = auto()
    """In base64."""


class _Line(msgspec.Struct, tag_field="line", rename="camel", frozen=True, omit_defaults=True):
    pass


class ArchiveManifest(_Line, tag="manifest", frozen=True):
    """The first line of a backup: when it was made, and of what."""

    created_at: str
    schemas: dict[str, str]
    """The revision of each."""
    facts: Document


class ArchivedIndex(msgspec.Struct, frozen=True):
    """An index of a record table in a backup."""

    fields: tuple[str, ...]
    columns: tuple[Physical, ...]
    unique: bool
    sparse: bool


class ArchivedTable(_Line, tag="table", frozen=True):
    """The line that begins a table in a backup."""

    name: Physical
    columns: dict[Physical, ColumnKind]
    schema: str | None = None
    """None for a record table, which alone has the keys below. A schema's revisions make its tables."""
    indexes: dict[Physical, ArchivedIndex] = {}
    wall: Physical | None = None
    """The column that holds the organization."""


class Batch(_Line, tag="batch", frozen=True):
    """A line of rows in a backup."""

    rows: Sequence[Sequence[str | int | float | bool | None]]


class End(_Line, tag="end", frozen=True):
    """The last line of a backup, with its totals."""

    tables: int
    rows: int


_DECODER: msgspec.json.Decoder[_Line] = msgspec.json.Decoder(ArchiveManifest | ArchivedTable | Batch | End)


def damaged(why: str) -> TenonError:
    return _refusal(f"The backup is damaged: {why}. Use another copy of it.")


def too_new(what: str) -> TenonError:
    return _refusal(f"The backup needs a newer Tenon than this one, which does not know its {what}. Upgrade Tenon.")


def _refusal(message: str) -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, message)


class ArchiveWriter:
    """Writes and signs the lines of a backup."""

    def __init__(self, packed: gzip.GzipFile, cipher: Cipher) -> None:
        self._packed, self._cipher = packed, cipher
        self._previous = f"tenon-backup {FORMAT} {cipher.key_fingerprint}\n".encode()
        packed.write(self._previous)

    def write(self, line: _Line) -> None:
        text = msgspec.json.encode(line) + b"\n"
        self._previous = self._cipher.signature(self._previous + text).encode()
        if len(self._previous) + len(text) >= _LINE_BYTES:
            message = f"A row is larger than {_LINE_BYTES // 2**20:,} MB, which is a backup's limit. Shorten it."
            raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)
        self._packed.writelines((self._previous, b" ", text))


@contextmanager
def writing(file: IO[bytes], cipher: Cipher) -> Iterator[ArchiveWriter]:
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:
        yield ArchiveWriter(packed, cipher)


class ArchiveReader:
    """An open backup file. Making one refuses what is no backup, has a newer format or needs another key."""

    end: End
    """Once `tables` has run out."""

    def __init__(self, file: IO[bytes], cipher: Cipher) -> None:
        self._packed, self.cipher = gzip.GzipFile("", "rb", fileobj=file), cipher
        self._previous = self._read_heading()
        if not isinstance(manifest := self._next(), ArchiveManifest):
            raise damaged("it has no manifest")
        self.manifest, self._line = manifest, self._next()

    def tables(self) -> Iterator[tuple[ArchivedTable, Iterator[Rows]]]:
        """Each with its batches of rows. Those that the caller leaves unread are still checked."""
        while isinstance(table := self._line, ArchivedTable):
            batches = self._batches(table)
            yield table, batches
            for _ in batches:
                pass
        if not isinstance(self._line, End) or self._read(1):
            raise damaged("a line is out of place")
        self.end = self._line

    def _batches(self, table: ArchivedTable) -> Iterator[Rows]:
        self._line = self._next()
        while isinstance(self._line, Batch):
            if set(map(len, self._line.rows)) - {len(table.columns)}:
                raise damaged(f"a row of {table.name} does not fit its columns")
            yield self._line.rows
            self._line = self._next()

    def _read_heading(self) -> bytes:
        try:
            self._packed.peek(1)
        except gzip.BadGzipFile:
            heading = b""
        except (EOFError, zlib.error):
            raise damaged("its start cannot be read") from None
        else:
            heading = self._read(_HEADING_BYTES)
        if not (match := _HEADING.fullmatch(heading)):
            raise _refusal("That is no Tenon backup. Give the file as `tenon backup` wrote it, still compressed.")
        if int(match[1]) > FORMAT:
            raise too_new(f"format {int(match[1])}")
        if not heading.endswith(b"\n"):
            raise damaged("it is cut short")
        if match[2] != self.cipher.key_fingerprint.encode():
            retired = f"secret.key.{match[2][:8].decode(errors='replace')}"
            raise _refusal(
                "The backup was made with another secret key, so its secrets could not be read. "
                "Set OS_SECRET_KEY to that key, or put its secret.key in the data folder. "
                f"If the key was rotated since, it is the file {quoted(retired)}."
            )
        return heading

    def _next(self) -> _Line:
        signature, _, text = self._read(_LINE_BYTES).partition(b" ")
        if not text.endswith(b"\n"):
            raise damaged("it is cut short")
        if not hmac.compare_digest(signature, self.cipher.signature(self._previous + text).encode()):
            raise damaged("a line is not as it was written")
        self._previous = signature
        try:
            return _DECODER.decode(text)
        except msgspec.DecodeError as error:
            raise damaged(f"a line breaks the format ({error})") from None

    def _read(self, limit: int) -> bytes:
        try:
            return self._packed.readline(limit)
        except EOFError:
            raise damaged("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise damaged("it does not decompress") from None
