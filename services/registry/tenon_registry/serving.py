"""Items as callers see them: with the server's keys and, for an object, in effective form."""

import hashlib
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec.structs import asdict

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.items_pb2 import Referrer, Standing
from tenon.registry.v1.registry_pb2 import ServedItem
from tenon_model import jsontext
from tenon_model.admission.memory import AnswerBudget
from tenon_model.errors import Reason, TenonError
from tenon_model.items.checksums import checksum
from tenon_model.items.confidential import WITHHELD
from tenon_model.items.locks import BLOCK_DELETE, BLOCK_OVERLAY, NO_LOCK
from tenon_model.items.references import references
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import NO_PACKAGE, Key, package_key, sole_holder, unknown_item, unknown_package
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_model.packages.records import PackageRecord
from tenon_registry import platform
from tenon_registry.entries import IndexedEntry
from tenon_registry.field_visibility import FieldVisibility
from tenon_registry.index import EffectiveObject, Index

_KEY = attrgetter("key")


def get_item(index: Index, type_name: str, name: str, package_id: str | None, reader: FieldVisibility) -> ServedItem:
    require_package(index, package_id)
    if type_name == "object" and name in PLATFORM_OBJECTS and package_id is None:
        return platform.served(name)
    if type_name == "field":
        return _get_field(index, name, package_id, reader)
    holders = {entry.key.package_id: entry for entry in index.holders(type_name, name)}
    entry = holders.get(sole_holder(type_name, name, holders) if package_id is None else package_id)
    if entry is None:
        raise unknown_item(type_name, name)
    if entry.fault:
        cause = "" if reader.public_form else f" ({entry.fault})"
        message = f"The stored {entry.key} cannot be indexed{cause}. Save it again, or delete it."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    record = index.package(entry.key.package_id)
    managed = record is not None and record.managed
    text, plain = _served_text(index, entry, managed, reader)
    standing = _standing(entry, record, managed)
    # The checksum says which layer is served, but not whether a lock beneath it or the package's scope forbids edits.
    bound = (entry.overlaid and entry.lock != NO_LOCK) or (record and not managed and not record.writable)
    beyond = (b"" if plain else text.encode()) + (standing.SerializeToString() if bound else b"")
    suffix = f"+{hashlib.sha256(beyond).hexdigest()[:16]}" if beyond else ""
    return ServedItem(
        standing=standing,
        item=Json(text=text),
        checksum=entry.checksum,
        etag=entry.checksum + suffix,
        incarnation=entry.incarnation,
    )


def list_items(index: Index, type_name: str, package_id: str | None, reader: FieldVisibility) -> str:
    require_package(index, package_id)
    if type_name == "field":
        objects = sorted(index.of_type("object"), key=_KEY)
        found = (index.effective(entry.key.name) for entry in objects if not index.is_disabled(entry.key.package_id))
        fields = (field for effective in found if effective for field in _fields(effective, reader))
        return _listed(
            jsontext.dump(field) for field in fields if package_id in (None, field.get("_packageId", NO_PACKAGE))
        )
    entries = index.of_type(type_name) if package_id is None else index.of_package(package_id)
    entries = sorted((entry for entry in entries if entry.key.type == type_name and not entry.fault), key=_KEY)
    managed = {
        owner_id: index.is_managed(owner_id)
        for owner_id in {entry.key.package_id for entry in entries}
        if not index.is_disabled(owner_id)
    }
    texts = (
        _served_text(index, entry, managed[entry.key.package_id], reader)[0]
        for entry in entries
        if entry.key.package_id in managed
    )
    return _listed(texts)


def _listed(texts: Iterable[str]) -> str:
    budget, kept = AnswerBudget("List one package's items with `package`, or read them one by one."), []
    for text in texts:
        budget.spend(1 + len(text if text.isascii() else text.encode()))
        kept.append(text)
    return f"[{','.join(kept)}]"


def list_references(
    index: Index, type_name: str, name: str, field: str | None, reader: FieldVisibility
) -> list[Referrer]:
    paths: dict[Key, dict[str, None]] = {}
    for entry, reference in index.uses(type_name, name):
        if reference.field == field:
            paths.setdefault(entry.key, {})[reference.path] = None
    found: list[Referrer] = []
    for key in sorted(paths):
        if user := index.entry(key):
            text = reader.sees(user)
            document = jsontext.load(text)
            if text is not user.text:  # parts have gone, and the rest may have moved up
                left = references(key.type, document)
                paths[key] = {
                    use.path: None for use in left if (use.type, use.name, use.field) == (type_name, name, field)
                }
            label = document["label"] if isinstance(document.get("label"), str) else key.name
            package_id, kind = key.package_id or None, "field" if field else type_name
            found += (
                Referrer(type=key.type, name=key.name, package_id=package_id, label=label, path=path, kind=kind)
                for path in paths[key]
            )
    return found


def require_package(index: Index, package_id: str | None) -> None:
    if package_id and index.entry(package_key(package_id)) is None:
        raise unknown_package(package_id)


def _served_text(index: Index, entry: IndexedEntry, managed: bool, reader: FieldVisibility) -> tuple[str, bool]:
    """The text as the reader sees it, and whether the entry's checksum and standing determine it."""
    key = entry.key
    effective = index.effective(key.name) if key.type == "object" else None
    text = reader.sees(effective or entry)
    plain = text is (effective or entry).text and not (
        entry.disabled or entry.draft or (effective and effective.merged)
    )

    # Package ids hold nothing that JSON must escape.
    marks = f',"_packageId":"{key.package_id}"' if key.package_id and not effective else ""
    marks += ',"_provenance":"package"' if managed else ""
    marks += ',"_disabled":true' if entry.disabled else ""
    marks += ',"_draft":true' if entry.draft else ""
    errors = entry.findings.errors
    if errors and reader.public_form and entry.maskable.public is not entry.maskable:
        errors = [WITHHELD]
    diagnostics = (
        jsontext.dump({"valid": False, "errors": [asdict(issue) for issue in errors]}) if errors else '{"valid":true}'
    )
    return f'{text[:-1]}{marks},"_diagnostics":{diagnostics}}}', plain


def _standing(entry: IndexedEntry, record: PackageRecord | None, managed: bool) -> Standing:
    kind = ALL_TYPES[entry.key.type]
    lock = entry.lock if managed else NO_LOCK
    writable = kind.creatable and not entry.stock and (record is None or record.writable)
    resettable = entry.overlaid and lock not in BLOCK_DELETE
    return Standing(
        package_id=entry.key.package_id or None,
        lock=lock,
        editable=writable or (managed and kind.overlayable and lock not in BLOCK_OVERLAY),
        deletable=writable or resettable,
        resettable=resettable,
    )


def _get_field(index: Index, name: str, package_id: str | None, reader: FieldVisibility) -> ServedItem:
    effective = index.effective(name.partition(".")[0])
    for field in _fields(effective, reader) if effective else ():
        holder = field.get("_packageId", NO_PACKAGE)
        if field["name"] == name and package_id in (None, holder):
            token = checksum("field", field)
            standing = Standing(package_id=holder or None, lock=NO_LOCK)
            return ServedItem(
                standing=standing,
                item=Json(text=jsontext.dump(field)),
                checksum=token,
                etag=token,
            )
    raise unknown_item("field", name)


def _fields(effective: EffectiveObject, reader: FieldVisibility) -> Iterator[Document]:
    """An object's fields as items of their own, named OBJECT.FIELD."""
    _, object_name, owner = effective.entry.key
    text = reader.sees(effective)
    document = effective.document if text is effective.text else jsontext.load(text)
    for name, field in document.get("fields", {}).items():
        item = (
            ({"_packageId": owner} if owner else {}) | field | {"name": f"{object_name}.{name}", "object": object_name}
        )
        yield {"name": item["name"], **item}
