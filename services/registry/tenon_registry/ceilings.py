"""Holds permission sets to what their granter holds, with the index's knowledge of objects."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import msgspec

from tenon_model import jsontext, rights
from tenon_model.caching import cached
from tenon_model.ceilings import Ceiling, Holding
from tenon_model.items.permissions import PermissionSet
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.derivations import derived_from
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index

_EVERY_MEMBER = frozenset({"everyone", "org_member"})


class IndexedObjects(msgspec.Struct, frozen=True):
    """The index, as a ceiling asks it about objects."""

    index: Index

    def is_private(self, name: str) -> bool:
        access = effective.document.get("access") if (effective := self.index.effective(name)) else None
        return isinstance(access, dict) and access.get("default") == "private"

    def private_names(self) -> Collection[str]:
        return [entry.key.name for entry in self.index.of_type("object") if self.is_private(entry.key.name)]

    def derived_from_hidden(self, name: str, holding: Holding) -> Collection[str]:
        if (effective := self.index.effective(name)) is None:
            return ()
        fields, prefix = effective.document["fields"], f"{name}."
        hidden = {field for field in effective.guarded if not rights.may_read(fields[field], holding.capabilities)}
        hidden |= {
            key.removeprefix(prefix) for key, on in holding.fields.items() if key.startswith(prefix) and not on.readable
        }
        return derived_from(ObjectDefinition.load(effective.text), hidden) if hidden else ()


def holding(sets: Iterable[IndexedEntry], positions: Collection[str]) -> Holding:
    return Holding([parsed(entry.text) for entry in sets], positions)


def capped(entry: IndexedEntry, ceiling: Ceiling) -> tuple[IndexedEntry, list[str]]:
    """The set as far as it stays within the ceiling, and what of it does not."""
    keys, excess = ceiling.cap(parsed(entry.text))
    return _with(entry, keys) if excess else entry, excess


def restrictions_of(entry: IndexedEntry) -> IndexedEntry:
    """A default set that gives nothing, but whose field permissions and row policies bind as they bind a member."""
    policies = [
        policy if _EVERY_MEMBER.isdisjoint(policy.get("positions") or ()) else policy | {"positions": []}
        for policy in entry.document.get("rowLevelSecurity") or ()
    ]
    return _with(entry, {"objects": {}, "systemPermissions": [], "tabPermissions": {}, "rowLevelSecurity": policies})


@cached(16, per_character=30)
def parsed(text: str) -> PermissionSet:
    return PermissionSet.model_validate(jsontext.load(text))


def _with(entry: IndexedEntry, keys: Document) -> IndexedEntry:
    document = entry.document | keys
    return replace(entry, document=document, text=jsontext.dump(document), _maskable=None)
