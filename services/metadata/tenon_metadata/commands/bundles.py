"""Makes packages hold exactly what their artifacts hold: install, upgrade, and apply to an authored package."""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from tenon.metadata.v1.writes_pb2 import Advisory
from tenon_metadata.commands.hooks import switch_hooks
from tenon_metadata.commands.overlays import carry_overlays
from tenon_metadata.commands.packages import put_package, remove_package, require_same_namespace, writable_record
from tenon_metadata.ledger.entries import Content, Entry
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import LoadMode, Outcome
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.checksums import same
from tenon_model.items.hooks import lacks_body
from tenon_model.items.secrets import without_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE, Key, package_key
from tenon_model.packages.bundles import Bundle, BundleItem
from tenon_model.packages.not_run import not_run
from tenon_model.packages.records import PackageRecord
from tenon_model.packages.versions import version_key
from tenon_model.structs import replace

T = TypeVar("T")


def install(
    edit: Edit,
    artifacts: Sequence[Sequence[Bundle]],
    *,
    sample_data: bool | None,
    leave_newer: bool = False,
    siblings: Iterable[Collection[str]] = (),
    disabled_hooks: Collection[str] = (),
) -> Outcome[dict[str, str | None]]:
    """Returns the version that each package had before. `siblings` groups packages as if each were one artifact."""
    bundles = [bundle for each in artifacts for bundle in each]
    for package_id, count in Counter(bundle.manifest["id"] for bundle in bundles).items():
        if count > 1:
            raise TenonError(
                Reason.DUPLICATE_ARTIFACT_PACKAGE, f"Package {package_id} is given {count} times. Keep one."
            )
    related: defaultdict[str, set[str]] = defaultdict(set)
    for group in (*siblings, *([bundle.manifest["id"] for bundle in each] for each in artifacts)):
        for package_id in group:
            related[package_id].update(group)

    seeds: list[Entry] = []
    installed = []
    previous: dict[str, str | None] = {}
    for bundle in _dependencies_first(bundles):
        record = PackageRecord(bundle.manifest, managed=True, extras=bundle.extras)
        current = _record(edit, record.id)
        if current is None or _replaces(edit, current, record, leave_newer):
            previous[record.id] = current.version if current else None
            seeded = (current is None or current.sample_data) if sample_data is None else sample_data
            others = related[record.id].union(current.siblings if current else ()) - {record.id}
            record = replace(record, siblings=tuple(sorted(others)), sample_data=seeded)
            seeds += _put_bundle(edit, bundle, record, seeded)
            installed.append(bundle)
    switch_hooks(edit, installed, disabled_hooks)
    conflicts = carry_overlays(edit) if any(previous.values()) else []
    return _with_notices(Outcome(previous, LoadMode.INSTALL, seeds, conflicts=conflicts), installed)


def rehearse(edit: Edit, artifacts: Sequence[Sequence[Bundle]], siblings: Iterable[Collection[str]]) -> Outcome[object]:
    """For an edit of an empty scratch ledger. A dependency that is not among the artifacts is passed over."""
    given = {bundle.manifest["id"] for each in artifacts for bundle in each}

    def within_given(bundle: Bundle) -> Bundle:
        needed = PackageRecord(bundle.manifest).dependencies
        return replace(
            bundle, manifest=bundle.manifest | {"dependencies": {k: needed[k] for k in needed.keys() & given}}
        )

    items = (item for each in artifacts for bundle in each for item in bundle.items)
    bodiless = {item.name for item in items if item.type == "hook" and lacks_body(item.body)}  # as its installer must
    narrowed = [list(map(within_given, each)) for each in artifacts]
    return install(edit, narrowed, sample_data=True, siblings=siblings, disabled_hooks=bodiless)


def require_versions(edit: Edit, assumed: Mapping[str, str]) -> None:
    """An empty version stands for a package that is not installed."""
    for package_id, version in assumed.items():
        record = _record(edit, package_id)
        if (record.version if record else "") != version:
            message = f"Package {quoted(package_id)} changed while the versions were being chosen. Try again."
            raise TenonError(Reason.METADATA_CONFLICT, message, currentRevision=edit.position.revision)


def uninstall(edit: Edit, package_id: str, *, drop_storage: bool) -> Outcome[object]:
    _require_managed(edit, package_id)
    return remove_package(edit, package_id, drop_storage=drop_storage)


def reseed(edit: Edit, package_id: str) -> Outcome[None]:
    _require_managed(edit, package_id)
    seeds = [entry for entry in edit.ledger.items_of(package_id) if entry.key.type == "seed"]
    if not seeds:
        raise TenonError(Reason.RESEED_SKIPPED, f"Package {package_id} has no sample data.")
    if edit.author.organization_id is None:
        raise TenonError(Reason.RESEED_SKIPPED, "Sample data goes to your active organization. Set one first.")
    return Outcome(None, LoadMode.RESEED, seeds)


def apply_bundle(edit: Edit, bundle: Bundle) -> Outcome[Key]:
    record = PackageRecord(bundle.manifest, extras=bundle.extras)
    if edit.ledger.entry(package_key(record.id)):
        current = writable_record(edit, record.id)
        require_same_namespace(current, record)
        record = replace(record, settings=current.settings)
    seeds = _put_bundle(edit, bundle, record, seeded=True)
    return _with_notices(Outcome(package_key(record.id), seeds=seeds), [bundle])


def export_bundle(ledger: Ledger, package_id: str) -> Bundle:
    """Overlays are the environment's own, and stay behind."""
    record = ledger.package(package_id).record()
    items = (BundleItem(entry.key.type, entry.key.name, entry.base.document()) for entry in ledger.items_of(package_id))
    return Bundle(record.manifest, tuple(items), record.extras, omitted=record.omitted)


def _dependencies_first(bundles: Sequence[Bundle]) -> Sequence[Bundle]:
    """Seeds load in this order, and a package's may change the rows of those that it depends on."""
    by_id = {bundle.manifest["id"]: bundle for bundle in bundles}
    needs = {each: sorted(by_id.keys() & PackageRecord(by_id[each].manifest).dependencies) for each in sorted(by_id)}
    try:
        return [by_id[package_id] for package_id in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError:  # which the registry refuses
        return bundles


def _record(edit: Edit, package_id: str) -> PackageRecord | None:
    entry = edit.ledger.entry(package_key(package_id))
    return entry.record() if entry else None


def _require_managed(edit: Edit, package_id: str) -> None:
    if not edit.ledger.package(package_id).record().managed:
        raise TenonError(
            Reason.RESOURCE_NOT_FOUND, f"Package {package_id} was authored here, not installed. See /packages."
        )


def _replaces(edit: Edit, current: PackageRecord, new: PackageRecord, leave_newer: bool) -> bool:
    if not current.managed:
        message = f"Package {new.id} was authored in this environment. Delete it first, or install under another id."
        raise TenonError(Reason.MANIFEST_CONFLICT, message, manifestId=new.id)
    if version_key(new.version) >= version_key(current.version) or edit.force:
        return True
    if leave_newer:
        return False
    message = f"{new.id} {current.version} is installed, so {new.version} is a downgrade. Install it with force."
    raise TenonError(Reason.MANIFEST_CONFLICT, message, manifestId=new.id, installedVersion=current.version)


def _put_bundle(edit: Edit, bundle: Bundle, record: PackageRecord, seeded: bool) -> list[Entry]:
    """Returns the seeds whose rows to load."""
    leaving = {entry.key: entry for entry in edit.ledger.items_of(record.id)}
    changes_before = len(edit.changes)
    if (earlier := _record(edit, record.id)) and same(without_secrets(PACKAGE, earlier.extras)[0], record.extras):
        record = replace(record, extras=earlier.extras)  # an export, which must erase no secret
    bodies = {Key(item.type, item.name, record.id): item.body for item in bundle.items}
    contents = {key: _content(edit, key, body, leaving.get(key)) for key, body in bodies.items()}
    if record.managed and bundle.omitted:
        with_secrets = {key[:2] for key, content in contents.items() if content.secrets}
        with_secrets |= {(PACKAGE, record.id)} if without_secrets(PACKAGE, record.extras)[1] else set()
        missing = (secret for secret in bundle.omitted if (secret["type"], secret["name"]) not in with_secrets)
        record = replace(record, omitted=tuple(missing))
    put_package(edit, record)
    seeds = []
    for key, content in contents.items():
        current = leaving.pop(key, None)
        entry = replace(current, base=content) if current else Entry(key, content)
        edit.put(entry)
        if key.type == "seed":
            seeds.append(entry)
    for key in leaving:
        edit.remove(key)
    return seeds if seeded and len(edit.changes) > changes_before else []


def _with_notices(outcome: Outcome[T], bundles: Sequence[Bundle]) -> Outcome[T]:
    advisories = [
        Advisory(**secret, message="This secret was left out of the artifact.", code="omitted_secret")
        for bundle in bundles
        for secret in bundle.omitted[: limits.LISTED_ISSUES]
    ]
    return replace(outcome, not_run=[each for bundle in bundles for each in not_run(bundle)], advisories=advisories)


def _content(edit: Edit, key: Key, body: Document, current: Entry | None) -> Content:
    """An export leaves secrets out. Applying it to where it came from must not erase them."""
    if current and current.base.secrets and same(without_secrets(key.type, current.base.document())[0], body):
        return current.base
    return edit.content(key, body, current.base if current else None)
