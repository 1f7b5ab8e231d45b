"""Copies an authored package under another id and namespace."""

from collections.abc import Mapping

import msgspec

from tenon_metadata.commands.packages import put_package, require_new
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit, accounting_for
from tenon_metadata.writing.outcome import Outcome
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.documents import name_key
from tenon_model.items.endpoints import PREFIX
from tenon_model.items.rewrites import rewrite_references
from tenon_model.items.types import ALL_TYPES, EXTENSION_TYPES, check_name
from tenon_model.keys import PACKAGE, Key
from tenon_model.packages.manifests import read_manifest
from tenon_model.packages.records import PackageRecord
from tenon_model.structs import replace


class DuplicateTarget(msgspec.Struct, frozen=True):
    """The package that a duplicate makes."""

    package_id: str
    name: str
    namespace: str
    renames: Mapping[str, str]


def duplicate_package(edit: Edit, source_id: str, target: DuplicateTarget) -> Outcome[list[Key]]:
    package = edit.ledger.package(source_id)
    source = msgspec.convert(unmasked(package.key, package.base, edit.cipher), PackageRecord)
    if not source.writable:
        message = f"Package {source_id} is read-only, and cannot be duplicated. Depend on it and extend it instead."
        raise TenonError(Reason.DUPLICATE_SOURCE_NOT_A_BASE, message)
    copy = _copied_record(source, target)
    require_new(edit, copy.id)
    put_package(edit, copy)

    items = edit.ledger.items_of(source_id)
    own = [entry.key for entry in items if entry.key.type not in EXTENSION_TYPES]
    if unknown := sorted(target.renames.keys() - {key.name for key in own}):
        raise TenonError(
            Reason.VALIDATION_ERROR, f"`renames` names {quoted(unknown[0])}, which {source_id} does not hold."
        )
    names = {(key.type, key.name): _new_name(key.name, source, copy, target.renames) for key in own}
    copies = []
    for entry in items:
        type_name, name, _ = entry.key
        copies.append(Key(type_name, names.get((type_name.removesuffix("_extension"), name), name), copy.id))
    for entry, key in zip(items, copies, strict=True):
        with accounting_for(copies), edit.blaming(key):
            kind = ALL_TYPES[key.type]
            check_name(kind, key.name)
            if key in edit.changes:
                raise TenonError(Reason.RESOURCE_CONFLICT, f"Two items would become the {key}. Change `renames`.")
            document = rewrite_references(key.type, entry.base.document(), items=names) | {name_key(kind): key.name}
            if key.type == "api" and isinstance(path := document.get("path"), str):  # or both would answer there
                document["path"] = path.replace(f"{PREFIX}{source.namespace}/", f"{PREFIX}{copy.namespace}/", 1)
            edit.put(Entry(key, edit.content(key, document, entry.base), disabled=entry.disabled))
    return Outcome(copies, batch=copies)


def with_remedy(key: Key, error: TenonError, source_id: str) -> TenonError:
    """A copy that keeps a name which has one holder is refused as a save would be, but the way out is another."""
    if error.details.get("ownerPackageId") != source_id or key.type == PACKAGE:
        return error
    message = f"The copy of the {key} would keep its name, which belongs to {source_id}."
    return TenonError(error.reason, f'{message} Add renames: {{"{key.name}": NEW_NAME}}.', **error.details)


def _copied_record(source: PackageRecord, target: DuplicateTarget) -> PackageRecord:
    if not target.package_id:
        raise TenonError(Reason.VALIDATION_ERROR, "`targetPackageId` is required.")
    manifest = {key: value for key, value in source.manifest.items() if key not in ("scope", "namespace")}
    manifest |= {"id": target.package_id, "name": target.name or f"{source.manifest['name']} (copy)"}
    manifest |= {"namespace": target.namespace} if target.namespace else {}
    return replace(source, manifest=read_manifest(manifest, authored=True))


def _new_name(name: str, source: PackageRecord, copy: PackageRecord, renames: Mapping[str, str]) -> str:
    head, dot, tail = name.partition(".")  # a view is named after its object
    if name in renames:
        return renames[name]
    if head in renames:
        return f"{renames[head]}{dot}{tail}"
    if source.namespace and copy.namespace and name.startswith(f"{source.namespace}_"):
        return copy.namespace + name.removeprefix(source.namespace)
    return name
