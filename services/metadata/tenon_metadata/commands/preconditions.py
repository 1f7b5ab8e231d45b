"""If-Match and If-None-Match on a write."""

import msgspec

from tenon_metadata.ledger.entries import Content
from tenon_model.errors import Reason, TenonError
from tenon_model.keys import Key


class Precondition(msgspec.Struct, frozen=True):
    """The version that a write expects to find."""

    if_match: str = ""
    if_none_match: str = ""

    def refusal(self, key: Key, current: Content | None) -> TenonError | None:
        version = current.checksum if current else None
        if self.if_match and not _names(self.if_match, version):
            cause = "has changed since that version was read" if current else "does not exist there"
        elif _names(self.if_none_match, version):
            cause = "already exists"
        else:
            return None
        return TenonError(Reason.METADATA_CONFLICT, f"The {key} {cause}. Read it again.", currentVersion=version)


def _names(header: str, version: str | None) -> bool:
    """A tag is a version, bare or quoted. An ETag's suffix is about the served form, and does not count here."""
    tags = {tag.strip().removeprefix("W/").strip('"').partition("+")[0] for tag in header.split(",")}
    return version is not None and not tags.isdisjoint((version, "*"))
