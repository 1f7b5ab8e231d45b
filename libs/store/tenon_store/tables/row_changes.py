"""What the row writer is given, and what it answers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import msgspec

from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import Prepared
from tenon_model.objects.rules import FieldError
from tenon_store.events.log import Action
from tenon_store.files.entries import File
from tenon_store.tables.encoding import Hashed


class RowChange(msgspec.Struct):
    """One insert, update or delete that its author is allowed. A row that exists is locked already."""

    action: Action
    id: str
    """Of a new row, the id that it gets if `given` has none. If this is empty too, one is made."""
    organization: str | None
    """None outside the wall."""
    given: Document = msgspec.field(default_factory=dict)
    previous: Document | None = None
    """Of an update: the stored record, with its summaries."""
    unreadable: Collection[str] = ()
    """The fields of whose values no failure may say anything."""
    hashes: Mapping[str, Hashed] = msgspec.field(default_factory=dict)
    """Of the passwords in `given`, where they were hashed before the transaction began."""
    assigned: Collection[str] = ()
    """The fields in `given` whose values a hook has set. They are stored even if they are read-only."""
    valid: Mapping[str, Any] | None = None
    """The values that passed their fields' checks when they were shown to its before-hooks."""
    prepared: Prepared | None = None
    """Its validated values, where they were worked out before the transaction began."""


def ids_by_organization(changes: Iterable[RowChange]) -> dict[str | None, list[str]]:
    ids: dict[str | None, list[str]] = {}
    for change in changes:
        ids.setdefault(change.organization, []).append(change.id)
    return ids


class RowResult(NamedTuple):
    """What became of one change. It was stored unless it has failures."""

    id: str
    failures: list[FieldError]
    values: Document
    """Those that were stored, as they are read. A new row has all of its fields."""
    dropped: dict[str, str]
    """The fields whose given values were left out, each with the reason."""


class References(Protocol):
    """What one object's rows may refer to. A request and a seed answer this differently."""

    @property
    def sees_new_rows(self) -> bool:
        """Whether a lookup may name any row that an earlier change of the same list adds to its organization."""

    @property
    def ids_repeat(self) -> bool:
        """Whether other organizations may have records with the same ids."""

    def held_elsewhere(self, ids: list[str]) -> bool:
        """Whether another organization has one of these ids, where it may not repeat. If not, they stay free."""

    def parents(self, changes: Sequence[RowChange]) -> Sequence[Document | None]:
        """Each change's master, as expressions see it. None where it has none, or no rule reads it."""

    def usable(self, lookup: Field, ids: set[str], organization: str | None) -> set[str]:
        """Those of the ids that the lookup may take. Their records stay until the transaction ends."""

    def member_failures(self, values: Document, known: Document, organization: str | None) -> Iterable[FieldError]:
        """For the ids of users and organizations that `values` adds to those in `known`."""


class FileAccess(Protocol):
    """The files that one object's rows may hold."""

    def usable(self, ids: Collection[str]) -> dict[str, File]:
        """Those that the writer may put in a record. They stay until the transaction ends."""

    def may_be_held(self) -> bool:
        """False only if no row holds a file, in a field or as an attachment."""

    def across_the_wall(self) -> AbstractContextManager[None]:
        """Admits all organizations, since a row outside the wall may hold the files of several."""


class InterdependentError(Exception):
    """The outcome of some changes depends on their order, so they must be undone and written in shorter lists."""
