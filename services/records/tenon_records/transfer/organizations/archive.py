"""An organization's file: gzip of a heading and then lines of JSON, the last of which has a digest of the others.

It names objects and fields, never tables and columns, and does not depend on the environment's secret key.
"""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any, Final, TypeAlias

import msgspec

from tenon_model.errors import Reason, TenonError
from tenon_model.structs import replace
from tenon_store.events.log import Action, Cause

FORMAT: Final = 1
_HEADING = re.compile(rb"tenon-organization ([0-9]{1,9})\n")
_LINE_BYTES = 2**28

Value: TypeAlias = str | int | float | None
"""As it stands in a column: a list or any JSON is text, and a boolean is 0 or 1."""


class _Part(msgspec.Struct, rename="camel", frozen=True, omit_defaults=True):
    pass


class Line(_Part, tag_field="line", frozen=True):
    """A line of an organization's file."""


class ArchivedField(_Part, frozen=True):
    """What a field must be like for its values to fit."""

    form: str
    options: list[str] = []


class Manifest(Line, tag="manifest", frozen=True):
    """The first line: the people, and the objects of which the file holds anything."""

    created_at: str
    people: msgspec.Raw
    objects: dict[str, dict[str, ArchivedField]]


class FileHead(Line, tag="file", frozen=True):
    """The line that begins a file."""

    id: str
    uploader_id: str
    name: str
    content_type: str
    size: int
    created_at: int


class FileData(Line, tag="data", frozen=True):
    """The next bytes of the file that was begun last."""

    data: bytes


class Records(Line, tag="records", frozen=True):
    """Records of one object. Each is its id, and then its values in the order of the manifest's fields."""

    object: str
    rows: list[list[Value]]


class Link(_Part, frozen=True):
    """One file in one field of one record."""

    record_id: str
    field: str
    file_id: str


class Attachment(_Part, frozen=True):
    """A file that is attached to a record."""

    id: str
    record_id: str
    file_id: str
    file_name: str
    description: str | None
    created_at: str
    created_by: str | None
    updated_at: str
    updated_by: str | None


class Share(_Part, frozen=True):
    """A share of one record."""

    record_id: str
    recipient: str
    recipient_id: str
    editable: bool
    reason: str | None
    granted_by: str
    created_at: int
    updated_at: int


class Comment(_Part, frozen=True):
    """A comment on a record."""

    id: str
    record_id: str
    parent_id: str | None
    body: str | None
    mentions: str | None
    reactions: str | None
    author_name: str | None
    created_at: str | None
    created_by: str | None
    updated_at: str | None
    updated_by: str | None
    size: int


class Preference(_Part, frozen=True):
    """One of a member's preferences."""

    name: str | None
    content: str | None
    created_at: str | None
    created_by: str | None
    updated_at: str | None
    updated_by: str | None
    size: int


class Preferences(Line, tag="preferences", frozen=True):
    """Members' preferences."""

    preferences: list[Preference]


class Counter(_Part, frozen=True):
    """Where one series of an autonumber field stands."""

    field: str
    series: str
    last: int


class Related(Line, tag="related", frozen=True):
    """What is kept beside one object's records."""

    object: str
    links: list[Link] = []
    attachments: list[Attachment] = []
    shares: list[Share] = []
    comments: list[Comment] = []
    counters: list[Counter] = []


class Event(_Part, frozen=True):
    """One change in a record's history."""

    object: str
    record_id: str
    actor_id: str | None
    action: Action
    cause: Cause
    at: int
    kept: bool
    changes: dict[str, list[Any]]
    """By field: the value before and after, or neither if they cannot be shown."""


class Events(Line, tag="events", frozen=True):
    """Events, the oldest first."""

    events: list[Event]


class End(Line, tag="end", frozen=True):
    """The last line, with the totals."""

    records: int
    events: int
    files: int
    secrets: int
    key_fingerprint: str
    digest: str = ""


_DECODER: msgspec.json.Decoder[Line] = msgspec.json.Decoder(
    Manifest | FileHead | FileData | Records | Related | Preferences | Events | End
)


def damaged(why: str) -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, f"The file is damaged: {why}. Use another copy, or export it again.")


class ArchiveWriter:
    """Writes an organization's file."""

    def __init__(self, packed: gzip.GzipFile) -> None:
        self._packed, self._digest = packed, hashlib.sha256()
        packed.write(f"tenon-organization {FORMAT}\n".encode())

    def write(self, line: Line) -> None:
        if isinstance(line, End):
            line = replace(line, digest=self._digest.hexdigest())
        if len(text := msgspec.json.encode(line) + b"\n") >= _LINE_BYTES:
            message = f"A record is larger than {_LINE_BYTES >> 20} MB, which is an export's limit. Shorten it."
            raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)
        self._digest.update(text)
        self._packed.write(text)


class Archive:
    """An organization's file that is known to be whole. Its lines can be read any number of times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        digest, first, last = hashlib.sha256(), b"", b""
        for text in self._texts():
            digest.update(last)
            first, last = first or text, text
        if not (last.endswith(b"\n") and isinstance(end := _decoded(last), End)):
            raise damaged("it is cut short")
        if end.digest != digest.hexdigest():
            raise damaged("it is not as it was written")
        if not isinstance(manifest := _decoded(first), Manifest):
            raise damaged("it has no manifest")
        self.manifest, self.end = manifest, end

    def lines(self) -> Iterator[Line]:
        return map(_decoded, self._texts())

    def _texts(self) -> Iterator[bytes]:
        self._file.seek(0)
        is_gzip = self._file.read(2) == b"\x1f\x8b"
        self._file.seek(0)
        packed = gzip.GzipFile("", "rb", fileobj=self._file)
        try:
            if not (is_gzip and (heading := _HEADING.fullmatch(packed.readline(64)))):
                message = "That is no organization's file. Give it as `tenon orgs export` wrote it, still compressed."
                raise TenonError(Reason.INVALID_REQUEST, message)
            if int(heading[1]) > FORMAT:
                raise TenonError(Reason.INVALID_REQUEST, "A newer Tenon made the file. Upgrade this one.")
            while text := packed.readline(_LINE_BYTES):
                yield text
        except EOFError:
            raise damaged("it is cut short") from None
        except (gzip.BadGzipFile, zlib.error):
            raise damaged("it does not decompress") from None


def _decoded(text: bytes) -> Line:
    try:
        return _DECODER.decode(text)
    except msgspec.DecodeError as error:
        raise damaged(f"a line breaks the format ({error})") from None
