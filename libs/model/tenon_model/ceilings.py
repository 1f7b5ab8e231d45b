"""What "gives no more than the granter holds" means for a permission set."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Protocol

import msgspec
from pydantic.alias_generators import to_camel

from tenon_model import rights
from tenon_model.items.permissions import ANY_OBJECT, STOCK_SETS, FieldPermission, PermissionSet, RowPolicy
from tenon_model.jsontext import Document

_FLAGS = (
    *(f"allow_{verb}" for verb in ("create", "read", "edit", "delete", "transfer", "export")),
    "view_all_records",
    "modify_all_records",
)
_OPERATIONS = ("select", "insert", "update", "delete")
_IDENTITY_OBJECTS = STOCK_SETS["organization_admin"]["objects"].keys() - {ANY_OBJECT}
"""Capabilities and roles decide about these, and no object permission does."""
_OPEN = FieldPermission(readable=True, editable=True)


class Objects(Protocol):
    """What a ceiling must know of the environment's objects."""

    def is_private(self, name: str) -> bool: ...

    def private_names(self) -> Collection[str]: ...

    def derived_from_hidden(self, name: str, holding: "Holding") -> Collection[str]:
        """The object's fields that are made from those which the holder may not read."""


class Holding(msgspec.Struct, frozen=True, dict=True):
    """The permission sets and positions that someone holds."""

    sets: Sequence[PermissionSet]
    positions: Collection[str]

    @cached_property
    def capabilities(self) -> frozenset[str]:
        return frozenset(name for each in self.sets for name in each.system_permissions)

    @cached_property
    def fields(self) -> dict[str, FieldPermission]:
        return rights.on_fields(self.sets)

    @cached_property
    def policies(self) -> list[RowPolicy]:
        """Those that bind the holder. The stock floor is left out, since it widens nothing."""
        return [
            policy
            for each in self.sets
            if each.name not in STOCK_SETS
            for policy in each.row_level_security
            if policy.enabled and (not policy.positions or not set(policy.positions).isdisjoint(self.positions))
        ]

    def conditions(self, name: str, operation: str) -> set[tuple[str | None, str | None]]:
        """A row must pass one of them, if there are any."""
        return {
            (policy.using, policy.check)
            for policy in self.policies
            if policy.object in (name, ANY_OBJECT) and policy.operation in (operation, "all")
        }


class Ceiling(msgspec.Struct, frozen=True):
    """The most that a granter may give."""

    granter: Holding
    limits: Holding
    """Whose field permissions and row policies say what is restricted at all."""
    objects: Objects

    def cap(self, given: PermissionSet) -> tuple[Document, list[str]]:
        """The keys to replace in the set's document so that it stays within the ceiling, and what exceeded it."""
        beyond = [name for name in given.system_permissions if name not in self.granter.capabilities]
        excess = [f"the capability `{name}`" for name in beyond]
        capped = {
            "systemPermissions": [name for name in given.system_permissions if name not in beyond],
            "objects": self._objects(given, excess),
            "fields": self._fields(given, excess),
            "rowLevelSecurity": list(self._policies(given, excess)),
        }
        return capped, excess

    def escapes(self, given: Sequence[PermissionSet], grantee: Holding) -> Iterator[str]:
        """The granter's restrictions that would not bind a grantee, who holds `given` among other sets."""
        for key, own in self.granter.fields.items():
            reads, writes = self._reach(given, key.partition(".")[0])
            theirs = grantee.fields.get(key, _OPEN)
            if (reads and theirs.readable > own.readable) or (writes and theirs.editable > own.editable):
                yield f"the field `{key}`"
        names = {policy.object for policy in (*self.granter.policies, *grantee.policies)}
        for name in sorted(names.union(*(each.objects for each in given))):
            reads, writes = self._reach(given, name)
            for operation in _OPERATIONS:
                own_rows, rows = self.granter.conditions(name, operation), grantee.conditions(name, operation)
                reaches = writes or (reads and operation == "select")
                if own_rows and (not rows <= own_rows or (reaches and not rows)):
                    yield _rows_of(name)
        for position in sorted(set(grantee.positions).difference(self.granter.positions, ["org_member"])):
            for policy in self.granter.policies:
                if "positions" in (source := f"{policy.using} {policy.check}") and position in source:
                    yield _rows_of(policy.object)

    def _reach(self, given: Sequence[PermissionSet], name: str) -> tuple[bool, bool]:
        """Whether the sets let anyone read the object, and write it."""
        on = rights.on_object(given, name, private=self.objects.is_private(name))
        return on.allow_read, on.allow_create or on.allow_edit or on.allow_delete

    def _objects(self, given: PermissionSet, excess: list[str]) -> Document:
        names = set(given.objects)
        if wildcard := given.objects.get(ANY_OBJECT):
            names.update(*(each.objects for each in self.granter.sets))
            if wildcard.view_all_records or wildcard.modify_all_records:
                names.update(self.objects.private_names())
        entries = {}
        for name in sorted(names - _IDENTITY_OBJECTS):
            private = self.objects.is_private(name)
            wanted = rights.on_object([given], name, private=private)
            held = rights.on_object(self.granter.sets, name, private=private)
            entry: Document = {}
            for key in (*_FLAGS, "read_scope", "write_scope"):
                value, most = getattr(wanted, key), getattr(held, key)
                if key in _FLAGS:
                    fits = value <= (most or (key == "allow_export" and held.modify_all_records))
                else:
                    fits = value in ("own", most) or most == "org" or (value, most) == ("unit", "unit_and_below")
                if not fits:
                    excess.append(f"`{to_camel(key)}` on `{name}`")
                entry[to_camel(key)] = value if fits else most if key in _FLAGS or value == "org" else "own"
            entries[name] = entry
        return entries

    def _fields(self, given: PermissionSet, excess: list[str]) -> Document:
        fields = {}
        for key, wanted in given.fields.items():
            name, _, field = key.partition(".")
            held = self.granter.fields.get(key, _OPEN) if key in self.limits.fields else _OPEN
            readable, editable = wanted.readable and held.readable, wanted.editable and held.editable
            if key not in self.granter.fields and field in self.objects.derived_from_hidden(name, self.granter):
                readable = False  # naming it would reveal it
            if (readable, editable) != (wanted.readable, wanted.editable):
                excess.append(f"the field `{key}`")
            fields[key] = {"readable": readable, "editable": editable}
        return fields

    def _policies(self, given: PermissionSet, excess: list[str]) -> Iterator[Document]:
        """Policies add up, so where one binds the granter, another would admit more rows."""
        for policy in given.row_level_security:
            names = {each.object for each in self.limits.policies} if policy.object == ANY_OBJECT else {policy.object}
            for operation in _OPERATIONS if policy.operation == "all" else (policy.operation,):
                document = policy.model_dump(by_alias=True, exclude_none=True) | {"operation": operation}
                for name in sorted(names) if policy.enabled and given.name not in STOCK_SETS else ():
                    is_bound = self.limits.conditions(name, operation)
                    if is_bound and (policy.using, policy.check) not in self.granter.conditions(name, operation):
                        excess.append(_rows_of(name))
                        document |= {"using": "false"} | ({"check": "false"} if policy.check else {})
                yield document


def restricts(given: PermissionSet) -> bool:
    """Whether its holder may reach more without it."""
    return bool(given.row_level_security) or not all(each.readable and each.editable for each in given.fields.values())


def _rows_of(name: str) -> str:
    return f"rows of `{name}` that a row policy keeps from you"
