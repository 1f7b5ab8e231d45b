"""What the ledger holds, as values, and as the rows and messages that carry them."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any, Final

import msgspec

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1 import ledger_pb2
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.packages.records import PackageRecord
from tenon_model.structs import replace

ENTRY_COLUMNS: Final = (
    *Key._fields,
    *("body", "checksum", "secrets", "overlay", "overlay_checksum", "disabled"),
    *("incarnation", "version", "revision", "created_at", "created_by", "updated_at"),
    "overlay_secrets",
)
DRAFT_COLUMNS: Final = (*Key._fields, "body", "checksum", "secrets", "base_checksum", "updated_at", "updated_by")


class Layer(StrEnum):
    """The last digit of a version token. The token is also the ETag, and an item is served with how it stands."""

    BASE = "0"
    OVERLAY = "1"
    RECAST = "2"
    """In a package whose id began as an authored one's and is now a managed one's, or the other way."""


class Content(msgspec.Struct, frozen=True, eq=False):
    """One document. Two are equal if they mean the same, in whatever order their keys stand, in any layer."""

    text: str
    """With each secret masked."""
    checksum: str
    secrets: str | None = None
    """The secrets by path, sealed."""

    def document(self) -> Document:
        with suppress(ValueError):
            if isinstance(document := jsontext.load(self.text), dict):
                return document
        message = "A stored item is damaged. Save it again or delete it: GET /meta/diagnostics names it."
        raise TenonError(Reason.INVALID_METADATA, message, issues=[])

    def in_layer(self, layer: Layer) -> "Content":
        return self if self.checksum.endswith(layer) else replace(self, checksum=self.checksum[:-1] + layer)

    def has_version(self, token: str | None) -> bool:
        """In whichever layer."""
        return token is not None and self.checksum[:-1] == token[:-1]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and self.has_version(other.checksum)


class Entry(msgspec.Struct, frozen=True):
    """A live item, package or layout in the ledger."""

    key: Key
    base: Content
    overlay: Content | None = None
    disabled: bool = False
    # The write path fills in the rest.
    incarnation: str = ""
    version: int = 0
    revision: int = 0
    created_at: int = 0
    created_by: str = ""
    updated_at: int = 0

    @property
    def live(self) -> Content:
        return self.overlay or self.base

    def record(self) -> PackageRecord:
        """For a package's own entry."""
        return PackageRecord.load(self.base.text)

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Entry":
        overlay = Content(row[6], row[7], row[15]) if row[6] is not None else None
        return cls(Key(*row[:3]), Content(*row[3:6]), overlay, bool(row[8]), *row[9:15])

    def to_row(self) -> dict[str, Any]:
        base, overlay = self.base, self.overlay
        contents = (base.text, base.checksum, base.secrets, overlay and overlay.text, overlay and overlay.checksum)
        stamps = (self.incarnation, self.version, self.revision, self.created_at, self.created_by, self.updated_at)
        values = (*self.key, *contents, self.disabled, *stamps, overlay and overlay.secrets)
        return dict(zip(ENTRY_COLUMNS, values, strict=True))


class Draft(msgspec.Struct, frozen=True):
    """An item's unpublished content."""

    key: Key
    content: Content
    base_checksum: str | None
    """Of the live item when the draft began, or None if there was none."""
    updated_at: int
    updated_by: str

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Draft":
        return cls(Key(*row[:3]), Content(*row[3:6]), *row[6:9])

    def to_row(self) -> dict[str, Any]:
        content = (self.content.text, self.content.checksum, self.content.secrets)
        values = (*self.key, *content, self.base_checksum, self.updated_at, self.updated_by)
        return dict(zip(DRAFT_COLUMNS, values, strict=True))


def same_contents(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.base, one.overlay) == (other.base, other.overlay)


def to_message(key: Key, entry: Entry | None, *, draft: bool = False) -> ledger_pb2.Entry:
    if entry is None:
        return ledger_pb2.Entry(**key._asdict())
    return ledger_pb2.Entry(
        type=key.type,
        name=key.name,
        package_id=key.package_id,
        body=Json(text=entry.base.text),
        overlay=Json(text=entry.overlay.text) if entry.overlay else None,
        disabled=entry.disabled,
        incarnation=entry.incarnation,
        checksum=entry.live.checksum,
        draft=draft,
    )
