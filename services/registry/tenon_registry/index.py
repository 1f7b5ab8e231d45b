"""The index of the live entries. The feed and `Check` change it by the same code: fork, then `apply`."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError

import msgspec

from tenon_model import jsontext, limits
from tenon_model.items.checksums import checksum
from tenon_model.items.masking import Maskable
from tenon_model.items.permissions import ANY_OBJECT, STOCK_SETS
from tenon_model.items.references import Reference
from tenon_model.jsontext import Document
from tenon_model.keys import LAYOUT, NO_PACKAGE, OBJECT_PARTS, PACKAGE, Key, package_key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.effective import effective_object
from tenon_model.objects.layout import Layout
from tenon_model.objects.paths import followed, target_in
from tenon_model.packages.records import PackageRecord
from tenon_model.rights import may_read
from tenon_model.structs import replace
from tenon_registry.buckets import Buckets
from tenon_registry.entries import IndexedEntry

Changes = Mapping[Key, IndexedEntry | None]
"""None removes the entry."""


class EffectiveObject(msgspec.Struct, frozen=True, dict=True):
    """An object with its extensions merged in."""

    entry: IndexedEntry
    document: Document
    text: str
    merged: bool
    """It draws on more than its own entry."""
    guarded: tuple[str, ...]
    """The fields whose own keys hide them from some callers."""

    @cached_property
    def maskable(self) -> Maskable:
        return Maskable("object", self.text)

    @property
    def definition(self) -> ObjectDefinition | None:
        """None if its formulas form a cycle, which `inspect_effective` reports."""
        try:
            return ObjectDefinition.load(self.text)
        except CycleError:
            return None

    @cached_property
    def master(self) -> str | None:
        """The object that its conditions see as `parent`."""
        field = definition.master if (definition := self.definition) else None
        return field.reference if field else None


class Index:
    """The live entries, by key, by package and by what they refer to."""

    def __init__(self, parent: "Index | None" = None) -> None:
        self._entries: Buckets[Key, IndexedEntry] = Buckets(parent._entries if parent else None)
        self._objects: Buckets[str, EffectiveObject] = Buckets(parent._objects if parent else None)
        if parent is None:
            self.apply({entry.key: entry for entry in _stock_sets()})

    def fork(self) -> "Index":
        return Index(self)

    def merge(self) -> None:
        self._entries.merge()
        self._objects.merge()

    def apply(self, changes: Changes) -> list[str]:
        """Returns the objects whose effective form may have changed."""
        for key, entry in changes.items():
            for version, value in ((self.entry(key), None), (entry, entry)):
                for bucket in _buckets(version) if version else ():
                    self._entries.set(bucket, key, value)
        touched = sorted({name for key in changes for name in self._objects_drawing_on(key)})
        for name in touched:
            effective = self._merged(name)
            self._objects.set(None, name, effective)
            self._objects.set("guarded", name, effective if effective and effective.guarded else None)
        return touched

    def entry(self, key: Key) -> IndexedEntry | None:
        return self._entries.get(("type", key.type), key)

    def holders(self, type_name: str, name: str) -> list[IndexedEntry]:
        """Including those that could not be indexed."""
        return self._entries.values(("name", type_name, name))

    def served(self, type_name: str, name: str) -> list[IndexedEntry]:
        return [entry for entry in self.holders(type_name, name) if not entry.fault]

    def of_type(self, type_name: str) -> list[IndexedEntry]:
        return self._entries.values(("type", type_name))

    def of_package(self, package_id: str) -> list[IndexedEntry]:
        return self._entries.values(("package", package_id))

    def referrers(self, type_name: str, name: str) -> list[IndexedEntry]:
        return self._entries.values(("target", type_name, name))

    def referring_objects(self, name: str) -> list[str]:
        return sorted({entry.key.name for entry in self._entries.values(("related", name))})

    def contributions(self, name: str) -> list[IndexedEntry]:
        """An object's own entry, and its extensions'."""
        return self.served("object", name) + self.served("object_extension", name)

    def parent_references(self, entry: IndexedEntry) -> tuple[Reference, ...]:
        effective = self.effective(entry.key.name) if entry.parent_reads else None
        master = effective.master if effective else None
        return tuple(replace(read, name=master) for read in entry.parent_reads) if master else ()

    def path_references(self, reads: Iterable[Reference]) -> tuple[Reference, ...]:
        """Each under the object that its lookups lead to. Those that lead to none are left out."""
        ends = ((read, followed(read.name, read.via, self.target_of)) for read in reads)
        return tuple(replace(read, name=end) for read, end in ends if end)

    def target_of(self, name: str, lookup: str) -> str | None:
        effective = self.effective(name)
        return target_in(name, effective.document["fields"], lookup) if effective else None

    def leading_to(self, name: str) -> list[str]:
        """The object, and those from which a path may reach it."""
        found = latest = {name}
        for _ in range(limits.LOOKUP_DEPTH):
            latest = {start for each in latest for start in self.referring_objects(each)} - found
            found = found | latest
        return sorted(found)

    def path_users(self, name: str) -> list[IndexedEntry]:
        """The entries with a path that may pass through the object."""
        users = (entry for start in self.leading_to(name) for entry in self._entries.values(("path", start)))
        return list({entry.key: entry for entry in users}.values())

    def uses(self, type_name: str, name: str) -> Iterator[tuple[IndexedEntry, Reference]]:
        """The references to an item, and to its fields."""
        found = [(entry, entry.all_references) for entry in self.referrers(type_name, name)]
        if type_name == "object":
            details = (
                entry for detail in {name, *self.referring_objects(name)} for entry in self.contributions(detail)
            )
            found += ((entry, self.parent_references(entry)) for entry in details)
            found += (
                (entry, self.path_references(entry.path_reads + entry.overlay_path_reads))
                for entry in self.path_users(name)
            )
        return ((entry, each) for entry, held in found for each in held if (each.type, each.name) == (type_name, name))

    def guarded_objects(self) -> list[EffectiveObject]:
        return self._objects.values("guarded")

    def default_sets(self) -> list[IndexedEntry]:
        return self._entries.values("default sets")

    def sets_binding_every_object(self) -> list[IndexedEntry]:
        """Those with a row policy on `*`, but for the stock ones."""
        return self._entries.values("policies on every object")

    def rejected(self) -> list[IndexedEntry]:
        return self._entries.values("rejected")

    def effective(self, name: str) -> EffectiveObject | None:
        return self._objects.get(None, name)

    def definition(self, name: str) -> ObjectDefinition | None:
        return effective.definition if (effective := self.effective(name)) else None

    def present_name(self, name: str) -> str:
        """Of the object that has this name or else, of those that had it, the one that was made last."""
        if self.effective(name):
            return name
        stored = (entry for entry in self.of_type(LAYOUT) if not entry.fault and name in entry.text)
        layouts = ((Layout.load(entry.text), entry.key.name) for entry in stored)
        return max(((each.table_id, now) for each, now in layouts if name in each.former_names), default=(0, name))[1]

    def package(self, package_id: str) -> PackageRecord | None:
        entry = self.entry(package_key(package_id))
        return entry.record if entry else None

    def is_managed(self, package_id: str) -> bool:
        record = self.package(package_id)
        return record is not None and record.managed

    def is_disabled(self, package_id: str) -> bool:
        entry = self.entry(package_key(package_id))
        return entry is not None and entry.disabled

    def closure(self, package_id: str) -> set[str]:
        found, waiting = {package_id}, [package_id]
        while waiting:
            record = self.package(waiting.pop())
            new = record.dependencies.keys() - found if record else set()
            found |= new
            waiting += new
        return found

    def with_dependants(self, package_ids: Iterable[str]) -> list[str]:
        found = list(package_ids)
        for package_id in found:
            found += [entry.key.name for entry in self.referrers(PACKAGE, package_id) if entry.key.name not in found]
        return found

    def extensions(self, name: str) -> list[tuple[str, Document]]:
        return [(entry.key.package_id, entry.document) for entry in self.served("object_extension", name)]

    def differences(self, other: "Index") -> list[str]:
        entries, objects = self._entries.differences(other._entries), self._objects.differences(other._objects)
        return sorted([*map(str, entries), *(f"effective form of {name!r}" for name in objects)])

    def _objects_drawing_on(self, key: Key) -> Iterator[str]:
        if key.type in OBJECT_PARTS:
            yield key.name
        picklists: Iterable[str] = ()
        if key.type in ("picklist", "picklist_extension"):
            picklists = [key.name]
        elif key.type == PACKAGE:  # a closure decides which picklist of a name is meant, and which extensions apply
            entries = (entry for held in self.with_dependants([key.name]) for entry in self.of_package(held))
            picklists = {used.name for entry in entries for used in entry.references if used.type == "picklist"}
        for picklist in picklists:
            users = self.referrers("picklist", picklist)
            yield from (user.key.name for user in users if user.key.type in OBJECT_PARTS)

    def _merged(self, name: str) -> EffectiveObject | None:
        entry = next(iter(self.served("object", name)), None)
        if entry is None:
            return None
        extensions = self.extensions(name)
        merged = bool(extensions) or any(reference.type == "picklist" for reference in entry.references)
        if merged or entry.effective_alone is None:
            document = effective_object(entry.document, entry.key.package_id, extensions, self._options)
            text = jsontext.dump(document)
            guarded = tuple(name for name, field in document["fields"].items() if not may_read(field, ()))
            entry.effective_alone = None if merged or entry.overlaid else (document, text, guarded)
        else:
            document, text, guarded = entry.effective_alone
        return EffectiveObject(entry, document, text, merged, guarded)

    def _options(self, picklist: str, user: str) -> list[Document] | None:
        reach = self.closure(user)
        holders = {entry.key.package_id: entry for entry in self.served("picklist", picklist)}
        if not holders:
            return None
        holder = min(holders, key=lambda package_id: (package_id != user, package_id not in reach, package_id))
        options = {option["value"]: option for option in holders[holder].document["options"]}
        for extension in sorted(self.served("picklist_extension", picklist), key=lambda entry: entry.key):
            if holder in self.closure(extension.key.package_id):
                for option in extension.document["options"]:
                    options.setdefault(option["value"], option)
        return list(options.values())


def _buckets(entry: IndexedEntry) -> Iterator[Hashable]:
    key = entry.key
    yield from (("type", key.type), ("name", key.type, key.name), ("package", key.package_id))
    for target, name in {(reference.type, reference.name) for reference in entry.all_references}:
        yield "target", target, name
        if target == "object" and key.type in OBJECT_PARTS:
            yield "related", name
    yield from {("path", read.name) for read in entry.path_reads + entry.overlay_path_reads}
    if entry.fault:
        yield "rejected"
    elif key.type == "permission" and entry.document.get("isDefault"):
        yield "default sets"
    policies = entry.document.get("rowLevelSecurity") if key.type == "permission" and not entry.stock else None
    if any(policy["object"] == ANY_OBJECT for policy in policies or ()):
        yield "policies on every object"


def _stock_sets() -> Iterator[IndexedEntry]:
    for name, body in STOCK_SETS.items():
        key = Key("permission", name, NO_PACKAGE)
        yield IndexedEntry(key, jsontext.dump(body), checksum("permission", body), stock=True, document=body)
