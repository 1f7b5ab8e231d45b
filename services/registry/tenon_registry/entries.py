"""One entry of the ledger, read for indexing."""

from dataclasses import dataclass, field
from typing import Any

from tenon.metadata.v1 import ledger_pb2
from tenon_model import jsontext
from tenon_model.errors import Findings, Issue, fatal
from tenon_model.items.documents import inspect_item, name_key
from tenon_model.items.links import script_link_issues
from tenon_model.items.locks import NO_LOCK, lock_of
from tenon_model.items.masking import Maskable
from tenon_model.items.reference_sites.rules import SharedWalk, walk_item
from tenon_model.items.references import Reference, all_references
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import LAYOUT, PACKAGE, Key
from tenon_model.objects.layout import Layout
from tenon_model.packages.manifests import inspect_manifest
from tenon_model.packages.records import PackageRecord

ACTED_ON = frozenset(
    {"object", "object_extension", "picklist", "picklist_extension", "permission", "position", "sharing_rule"}
)
"""The types whose documents Tenon works from. The index keeps them parsed, and holds none with a fatal error."""


@dataclass(slots=True)
class IndexedEntry:
    """A ledger entry, parsed, with its references."""

    key: Key
    text: str
    """The overlay if there is one, else the body."""
    checksum: str
    incarnation: str = ""
    overlaid: bool = False
    disabled: bool = False
    draft: bool = False
    stock: bool = False
    lock: str = NO_LOCK
    references: tuple[Reference, ...] = ()
    overlay_references: tuple[Reference, ...] = ()
    """An overlay is the environment's own, so these may lie outside the package's closure."""
    parent_reads: tuple[Reference, ...] = ()
    """As yet without the master's name: see `Index.parent_references`."""
    path_reads: tuple[Reference, ...] = ()
    overlay_path_reads: tuple[Reference, ...] = ()
    """These two are as yet under the objects that their paths start from: see `Index.path_references`."""
    fault: str = ""
    """Why the entry cannot be indexed. It then keeps its name, so that it can be mended, but is not served."""
    document: Document = field(default_factory=dict)
    """Only for the types in ACTED_ON."""
    record: PackageRecord | None = None
    effective_alone: tuple[Document, str, tuple[str, ...]] | None = field(default=None, compare=False)
    """Of an object that draws on no other entry: what `Index` made of it for a check, and needs again for the feed."""
    _findings: Findings | None = field(default=None, compare=False)
    _maskable: Maskable | None = field(default=None, compare=False)

    @property
    def findings(self) -> Findings:
        """Worked out when first wanted, so that a start need not validate every view."""
        if self.stock:
            return Findings()
        if self._findings is None:
            self._findings = (
                _inspect(self.key, jsontext.load(self.text)) if not self.fault else Findings([Issue("", self.fault)])
            )
        return self._findings

    @property
    def maskable(self) -> Maskable:
        if self._maskable is None:
            self._maskable = Maskable(self.key.type, self.text)
        return self._maskable

    @property
    def all_references(self) -> tuple[Reference, ...]:
        return self.references + self.overlay_references


def key_of(message: ledger_pb2.Entry) -> Key:
    return Key(message.type, message.name, message.package_id)


def read_entry(message: ledger_pb2.Entry, *, inspect: bool = False) -> IndexedEntry:
    """Never raises: one bad entry must not take the others out of service."""
    overlaid = message.HasField("overlay")
    text = message.overlay.text if overlaid else message.body.text
    entry = IndexedEntry(
        key_of(message), text, message.checksum, message.incarnation, overlaid, message.disabled, message.draft
    )
    try:
        _read(entry, message.body.text, inspect)
    except Exception as error:  # noqa: BLE001
        entry.fault = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        entry.references = entry.overlay_references = entry.parent_reads = ()
        entry.path_reads = entry.overlay_path_reads = ()
    return entry


def _read(entry: IndexedEntry, body_text: str, inspect: bool) -> None:
    kind = entry.key.type
    if kind == LAYOUT:
        Layout.load(entry.text)
        return
    if kind != PACKAGE and kind not in ALL_TYPES:
        raise ValueError("this is no item type")
    document = jsontext.load(entry.text)
    if not isinstance(document, dict):
        raise ValueError("the document is no JSON object")
    if kind != PACKAGE and not isinstance(document.get(name_key(ALL_TYPES[kind])), str):
        raise ValueError("the document does not state its name")
    walk = SharedWalk(kind, document)
    if inspect or kind == PACKAGE or kind in ACTED_ON:
        entry._findings = _inspect(entry.key, document, walk)
        if errors := fatal(entry._findings.errors):
            entry.fault = str(errors[0])
            return
    if kind == PACKAGE:
        entry.record = PackageRecord.load(entry.text)
        entry.references = tuple(
            Reference(PACKAGE, name, None, f"dependencies.{name}") for name in entry.record.dependencies
        )
        return
    shipped = jsontext.load(body_text) if entry.overlaid else document
    entry.lock = lock_of(shipped)
    of_shipped = walk_item(kind, shipped) if entry.overlaid else walk.get()
    entry.references, entry.parent_reads, entry.path_reads = map(tuple, all_references(of_shipped))
    if entry.overlaid:
        entry.overlay_references, _, entry.overlay_path_reads = map(tuple, all_references(walk.get()))
    if kind in ACTED_ON:
        entry.document = document


def _inspect(key: Key, document: Any, walk: SharedWalk | None = None) -> Findings:
    if key.type == PACKAGE:
        findings = inspect_manifest(document["manifest"])
        findings.errors += script_link_issues(document["manifest"])
        return findings
    return Findings() if key.type == LAYOUT else inspect_item(ALL_TYPES[key.type], document, walk)
