"""The registry's own rules on how items fit together, run on an index of nothing but the package."""

from collections.abc import Iterator
from typing import Any

from tenon.metadata.v1 import ledger_pb2
from tenon_cli.source.reading import Source
from tenon_model.errors import Issue
from tenon_model.items.references import Reference
from tenon_model.jsontext import Document
from tenon_model.keys import Key, package_key
from tenon_model.packages.manifests import COLLECTIONS, inspect_manifest
from tenon_model.packages.records import PackageRecord
from tenon_registry.checks.documents import check_going_live, check_objects
from tenon_registry.checks.hooks import hook_issues
from tenon_registry.checks.proposal import Proposal
from tenon_registry.checks.references import inspect_references
from tenon_registry.entries import IndexedEntry, key_of, read_entry
from tenon_registry.index import Index
from tenon_rpc.messages import to_json


def check_links(source: Source, *, managed: bool) -> None:
    """Adds to the source's report. What a dependency may hold is left for the server to judge."""
    manifests = [_usable(bundle.manifest, number) for number, bundle in enumerate(source.bundles)]
    records = [PackageRecord(manifest, managed) for manifest in manifests]
    items = {
        Key(item.type, item.name, record.id): item
        for record, bundle in zip(records, source.bundles, strict=True)
        for item in bundle.items
    }
    bodies = {package_key(each.id): each.document() for each in records} | {
        key: item.body for key, item in items.items()
    }
    messages = [ledger_pb2.Entry(**key._asdict(), body=to_json(body)) for key, body in bodies.items()]
    entries = {key_of(message): read_entry(message) for message in messages}
    _forget_what_cannot_be_known(source, entries, records)

    empty = Index()
    index = empty.fork()
    proposal = Proposal(empty, index, entries, index.apply(entries))
    for key, error in (*check_going_live(proposal), *check_objects(proposal)):
        issues = [Issue(**issue) for issue in error.details.get("issues", ())] or [Issue("", error.message)]
        source.add(map(items[key].locate, issues), ())
    source.add((), (items[key].locate(issue) for key, issue in proposal.advisories))
    for key, item in items.items():
        found = inspect_references(index, entries[key])
        found.advisories += hook_issues(entries[key])  # its installer may switch it off
        source.add(map(item.locate, found.errors), map(item.locate, found.advisories))


def _usable(manifest: Document, number: int) -> Document:
    """In place of one that is at fault stands one that may depend on anything."""
    if not inspect_manifest(manifest).errors:
        return manifest
    unknown = {"unknown.dependency": "*"} if manifest.get("dependencies") or not manifest else {}
    return {"id": f"unknown.p{number}", "name": "unknown", "version": "0.0.0", "type": "app", "dependencies": unknown}


def _forget_what_cannot_be_known(
    source: Source, entries: dict[Key, IndexedEntry], records: list[PackageRecord]
) -> None:
    present = {(key.type, key.name) for key in entries}
    outside = {needed for record in records for needed in record.dependencies} - {record.id for record in records}
    unsound = set(_stated(source.artifact)) - present

    def knowable(reference: Reference) -> bool:
        target = reference.type, reference.name
        if target in unsound or ("object_extension", reference.name) in unsound:
            return False
        return target in present or not (outside or reference.name in source.unread)

    for entry in entries.values():
        entry.references = tuple(filter(knowable, entry.references)) if not entry.record else entry.references


def _stated(value: Any) -> Iterator[tuple[str, str]]:
    """The types and names that an artifact lists, sound or not, in any of its forms."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key in COLLECTIONS and isinstance(inner, list):
            bodies = (body for body in inner if isinstance(body, dict))
            yield from ((COLLECTIONS[key].name, str(body.get("extend") or body.get("name"))) for body in bodies)
        elif key in ("manifest", "packages"):
            yield from (each for part in (inner if isinstance(inner, list) else [inner]) for each in _stated(part))
