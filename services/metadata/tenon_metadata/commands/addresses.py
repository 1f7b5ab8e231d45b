"""Which entry a request means."""

from collections.abc import Collection

import msgspec

from tenon_metadata.ledger.reader import Ledger
from tenon_model.items.types import ItemType, check_name, item_type
from tenon_model.keys import Key, named_package, sole_holder


class Address(msgspec.Struct, frozen=True):
    """An item as a request names it, with or without its package."""

    kind: ItemType
    name: str
    package_id: str | None
    """None if the request names no package."""

    @classmethod
    def of(cls, type_name: str, name: str, package: str = "") -> "Address":
        kind = item_type(type_name)
        check_name(kind, name)
        return cls(kind, name, named_package(package))

    def live_key(self, ledger: Ledger) -> Key:
        return self._key(ledger, self._live(ledger))

    def draft_key(self, ledger: Ledger) -> Key:
        """For a draft that exists."""
        return self._key(ledger, ledger.draft_holders(self.kind.name, self.name))

    def new_draft_key(self, ledger: Ledger) -> Key:
        """A draft belongs where the live item does."""
        return self._key(ledger, self._live(ledger) or ledger.draft_holders(self.kind.name, self.name))

    def past_key(self, ledger: Ledger) -> Key:
        """History outlives both the item and its package."""
        past = ledger.history.holders(self.kind.name, self.name)
        if self.package_id in past:
            return Key(self.kind.name, self.name, self.package_id)
        return self._key(ledger, self._live(ledger) or past)

    def _live(self, ledger: Ledger) -> Collection[str]:
        return ledger.holders(self.kind.name, self.name)

    def _key(self, ledger: Ledger, holders: Collection[str]) -> Key:
        if self.package_id is None:
            return Key(self.kind.name, self.name, sole_holder(self.kind.name, self.name, holders))
        if self.package_id:
            ledger.package(self.package_id)
        return Key(self.kind.name, self.name, self.package_id)
