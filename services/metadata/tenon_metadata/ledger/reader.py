"""The live entries and the drafts, as one transaction sees them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.ledger import tables
from tenon_metadata.ledger.entries import DRAFT_COLUMNS, ENTRY_COLUMNS, Draft, Entry
from tenon_metadata.ledger.history import History
from tenon_model.keys import LAYOUT, PACKAGE, Key, package_key, unknown_package
from tenon_model.packages.records import PackageRecord
from tenon_store.list_sizes import admit_list
from tenon_store.queries import Query, parameter

_entries, _drafts = tables.entries.c, tables.drafts.c
_ENTRIES = sa.select(*(_entries[name] for name in ENTRY_COLUMNS))
_DRAFTS = sa.select(*(_drafts[name] for name in DRAFT_COLUMNS))
_TYPE, _NAME, _PACKAGE_ID = (parameter(name) for name in Key._fields)

_HOLDERS = Query(_ENTRIES.where(_entries.name == _NAME, _entries.type == _TYPE))
_OF_PACKAGE = Query(_ENTRIES.where(_entries.package_id == _PACKAGE_ID, _entries.type != LAYOUT))
_PACKAGES = Query(_ENTRIES.where(_entries.type == PACKAGE))
_SEEDS = Query(_ENTRIES.where(_entries.type == "seed"))
_HOOKS = Query(_ENTRIES.where(_entries.type == "hook"))
_OVERLAID = Query(_ENTRIES.where(_entries.overlay.is_not(None)))
_DRAFT_HOLDERS = Query(_DRAFTS.where(_drafts.name == _NAME, _drafts.type == _TYPE))
_DRAFTS_OF_PACKAGE = Query(_DRAFTS.where(_drafts.package_id == _PACKAGE_ID))
_ALL_DRAFTS = Query(_DRAFTS)


class Ledger:
    """Remembers the entries that it has read, so it must not be used across a write."""

    def __init__(self, tx: Connection) -> None:
        self.tx = tx
        self.history = History(tx)
        self._known: dict[Key, Entry] = {}
        self._holders: dict[tuple[str, str], dict[str, Entry]] = {}
        self._whole_packages: set[str] = set()

    def entry(self, key: Key) -> Entry | None:
        if key in self._known or (key.package_id in self._whole_packages and key.type != LAYOUT):
            return self._known.get(key)
        return self.holders(key.type, key.name).get(key.package_id)

    def holders(self, type_name: str, name: str) -> dict[str, Entry]:
        """By package id."""
        if (type_name, name) not in self._holders:
            found = self._read(_HOLDERS.run(self.tx, type=type_name, name=name))
            self._holders[type_name, name] = {entry.key.package_id: entry for entry in found}
        return self._holders[type_name, name]

    def items_of(self, package_id: str) -> list[Entry]:
        found = self._read(_OF_PACKAGE.run(self.tx, package_id=package_id))
        self._whole_packages.add(package_id)
        return [entry for entry in found if entry.key.type != PACKAGE]

    def overlaid(self) -> list[Entry]:
        return self._read(_OVERLAID.run(self.tx))

    def seeds(self) -> list[Entry]:
        return self._read(_SEEDS.run(self.tx))

    def hooks(self) -> list[Entry]:
        return self._read(_HOOKS.run(self.tx))

    def packages(self) -> list[Entry]:
        return self._read(_PACKAGES.run(self.tx))

    def listed_packages(self) -> list[Entry]:
        """As `packages`, for an answer."""
        admit_list(self.tx, _ENTRIES.where(_entries.type == PACKAGE), "Read the packages one by one.")
        return self.packages()

    def package(self, package_id: str) -> Entry:
        if entry := self.entry(package_key(package_id)):
            return entry
        raise unknown_package(package_id)

    def record(self, package_id: str) -> PackageRecord | None:
        """None for no package. An unknown one is refused."""
        return self.package(package_id).record() if package_id else None

    def everything(self) -> Iterator[Entry]:
        return map(Entry.from_row, self.tx.execute(_ENTRIES))

    def draft(self, key: Key) -> Draft | None:
        return self.draft_holders(key.type, key.name).get(key.package_id)

    def draft_holders(self, type_name: str, name: str) -> dict[str, Draft]:
        found = map(Draft.from_row, _DRAFT_HOLDERS.run(self.tx, type=type_name, name=name))
        return {draft.key.package_id: draft for draft in found}

    def drafts(self, package_id: str | None = None) -> list[Draft]:
        rows = (
            _ALL_DRAFTS.run(self.tx) if package_id is None else _DRAFTS_OF_PACKAGE.run(self.tx, package_id=package_id)
        )
        return sorted(map(Draft.from_row, rows), key=lambda draft: draft.key)

    def _read(self, rows: Iterable[Sequence[Any]]) -> list[Entry]:
        found = sorted(map(Entry.from_row, rows), key=lambda entry: entry.key)
        self._known.update((entry.key, entry) for entry in found)
        return found
