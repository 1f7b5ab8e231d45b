"""What the ledger keeps of a package itself."""

from typing import Any

import msgspec

from tenon_model.jsontext import Document


class PackageRecord(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """A package's own entry in the ledger."""

    manifest: dict[str, Any]
    managed: bool = False
    """It came from an artifact."""
    siblings: tuple[str, ...] = ()
    """The other packages of that artifact, with which it may share a namespace."""
    extras: dict[str, Any] = {}
    """The artifact's top-level keys that are no item type."""
    settings: dict[str, Any] | None = None
    sample_data: bool = False
    """Its seed rows were asked for, so an upgrade loads the new ones."""
    omitted: tuple[dict[str, Any], ...] = ()
    """The secrets that a managed package came without, so that its export says so too."""

    @classmethod
    def load(cls, text: str) -> "PackageRecord":
        return msgspec.json.decode(text, type=cls)

    def document(self) -> Document:
        document: Document = msgspec.to_builtins(self)
        return document

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def version(self) -> str:
        return str(self.manifest["version"])

    @property
    def namespace(self) -> str | None:
        return self.manifest.get("namespace")

    @property
    def dependencies(self) -> dict[str, str]:
        return self.manifest.get("dependencies") or {}

    @property
    def writable(self) -> bool:
        return not self.managed and self.manifest.get("scope") not in ("system", "cloud")
