"""A package with all its items, as it travels between an artifact and the ledger."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tenon_model.errors import Issue
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document


@dataclass(frozen=True, slots=True)
class BundleItem:
    """One item of a bundle."""

    type: str
    name: str
    body: Document
    locate: Callable[[Issue], Issue] = field(default=lambda issue: issue, compare=False, repr=False)
    """Gives an issue in the body its path in the artifact that the item was read from."""


@dataclass(frozen=True, slots=True)
class Bundle:
    """One package's manifest and items."""

    manifest: Document
    items: tuple[BundleItem, ...] = ()
    extras: Document = field(default_factory=dict)
    """The artifact's top-level keys that are no item type."""
    advisories: tuple[Issue, ...] = field(default=(), compare=False)
    """About the artifact that it was read from, by their paths there."""
    omitted: tuple[Document, ...] = field(default=(), compare=False)
    """The `type`, `name` and `path` of each secret that the artifact says was left out of it."""


def in_load_order(items: Iterable[BundleItem]) -> tuple[BundleItem, ...]:
    return tuple(sorted(items, key=lambda item: (ALL_TYPES[item.type].load_order, item.type, item.name)))
