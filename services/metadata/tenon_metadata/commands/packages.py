"""A package's own life: creating, editing, switching and removing it, and adopting what has no package."""

from tenon_metadata.commands.authoring import read_only, removing
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.keys import NO_PACKAGE, Key, package_key
from tenon_model.packages.manifests import read_manifest
from tenon_model.packages.records import PackageRecord
from tenon_model.structs import replace


def put_package(edit: Edit, record: PackageRecord, *, enabled: bool | None = None) -> Key:
    """Unless told otherwise, a package stays switched as it is."""
    key = package_key(record.id)
    current = edit.ledger.entry(key)
    disabled = bool(current and current.disabled) if enabled is None else not enabled
    edit.put(Entry(key, edit.content(key, record.document(), current.base if current else None), disabled=disabled))
    return key


def writable_record(edit: Edit, package_id: str) -> PackageRecord:
    record = edit.ledger.package(package_id).record()
    if not record.writable:
        raise read_only(package_id)
    return record


def require_new(edit: Edit, package_id: str) -> None:
    if edit.ledger.entry(package_key(package_id)):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"Package {package_id} already exists.", packageId=package_id)


def create_package(
    edit: Edit, manifest: Document, settings: Document | None, *, overwrite: bool, enabled: bool | None
) -> Outcome[Key]:
    if not overwrite:
        require_new(edit, manifest["id"])
    record = PackageRecord(manifest, settings=settings)
    if edit.ledger.entry(package_key(record.id)):
        current = writable_record(edit, record.id)
        require_same_namespace(current, record)
        record = replace(current, manifest=manifest, settings=current.settings if settings is None else settings)
    return Outcome(put_package(edit, record, enabled=enabled))


def require_same_namespace(current: PackageRecord, new: PackageRecord) -> None:
    if current.namespace and current.namespace != new.namespace:
        message = (
            f"The namespace of {current.id} is {current.namespace!r}, and never changes. State it in the manifest."
        )
        raise TenonError(Reason.VALIDATION_ERROR, message)


def update_package(edit: Edit, package_id: str, patch: Document) -> Outcome[Key]:
    record = writable_record(edit, package_id)
    manifest = read_manifest(record.manifest | patch, authored=False)
    return Outcome(put_package(edit, replace(record, manifest=manifest)))


def switch_package(edit: Edit, package_id: str, *, enabled: bool) -> Outcome[Key]:
    package = edit.ledger.package(package_id)
    edit.put(replace(package, disabled=not enabled))
    return Outcome(package.key)


def remove_package(edit: Edit, package_id: str, *, drop_storage: bool) -> Outcome[tuple[list[Key], list[Key]]]:
    """Returns the items and the drafts that go with it."""
    items = [entry.key for entry in edit.ledger.items_of(package_id)]
    drafts = [draft.key for draft in edit.ledger.drafts(package_id)]
    for key in (*items, package_key(package_id)):
        edit.remove(key)
    edit.drafts |= dict.fromkeys(drafts)
    return removing(edit, Outcome((items, drafts)), items + drafts, drop_storage=drop_storage)


def delete_package(edit: Edit, package_id: str, *, drop_storage: bool) -> Outcome[tuple[list[Key], list[Key]]]:
    if edit.ledger.package(package_id).record().managed:
        message = f"Package {package_id} is managed. Uninstall it with DELETE /marketplace/install-local/{package_id}."
        raise TenonError(Reason.WRITABLE_PACKAGE_REQUIRED, message, packageId=package_id)
    writable_record(edit, package_id)
    return remove_package(edit, package_id, drop_storage=drop_storage)


def adopt_orphans(edit: Edit, package_id: str) -> Outcome[list[Key]]:
    writable_record(edit, package_id)
    ledger = edit.ledger
    taken = {entry.key for entry in ledger.items_of(package_id)}
    drafted = {draft.key for draft in ledger.drafts(package_id)}
    versions: dict[str | None, str] = {}
    adopted = {}
    for orphan in ledger.items_of(NO_PACKAGE):
        key = adopted[orphan.key] = _moved(orphan.key, package_id, taken)
        content = edit.content(key, orphan.base.document(), orphan.base)
        versions[orphan.base.checksum] = content.checksum
        edit.remove(orphan.key)
        edit.put(Entry(key, content, disabled=orphan.disabled))
    for draft in ledger.drafts(NO_PACKAGE):
        key = adopted[draft.key] = _moved(draft.key, package_id, drafted)
        content = edit.content(key, draft.content.document(), draft.content)
        began_from = versions.get(draft.base_checksum, draft.base_checksum)
        edit.drafts |= {draft.key: None, key: replace(draft, key=key, content=content, base_checksum=began_from)}
    return Outcome(list(adopted.values()))


def _moved(key: Key, package_id: str, taken: set[Key]) -> Key:
    moved = key._replace(package_id=package_id)
    if moved in taken:
        message = f"Package {package_id} already has the {key}. Delete that one or the package-less one first."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)
    return moved
