"""A package with all its items, as it travels between an artifact and the ledger."""

from collections.abc import Callable, Iterable

import msgspec

from tenon_model.errors import Issue
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document


class BundleItem(msgspec.Struct, frozen=True):
    """One item of a bundle."""

    type: str
    name: str
    body: Document
    locate: Callable[[Issue], Issue] = lambda issue: issue
    """Gives an issue in the body its path in the artifact that the item was read from."""


class Bundle(msgspec.Struct, frozen=True):
    """One package's manifest and items."""

    manifest: Document
    items: tuple[BundleItem, ...] = ()
    extras: Document = msgspec.field(default_factory=dict)
    """The artifact's top-level keys that are no item type."""
    advisories: tuple[Issue, ...] = ()
    """About the artifact that it was read from, by their paths there."""
    omitted: tuple[Document, ...] = ()
    """The `type`, `name` and `path` of each secret that the artifact says was left out of it."""


def in_load_order(items: Iterable[BundleItem]) -> tuple[BundleItem, ...]:
    return tuple(sorted(items, key=lambda item: (ALL_TYPES[item.type].load_order, item.type, item.name)))
