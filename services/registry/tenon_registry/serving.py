"""Items as callers see them: with the server's keys and, for an object, in effective form."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict

from tenon.api.v1.json_pb2 import Json
from tenon.metadata.v1.items_pb2 import Standing
from tenon.registry.v1.registry_pb2 import ServedItem
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.checksums import checksum
from tenon_model.items.locks import BLOCK_DELETE, BLOCK_OVERLAY, NO_LOCK
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import NO_PACKAGE, package_key, sole_holder, unknown_item, unknown_package
from tenon_registry.entries import Entry
from tenon_registry.index import EffectiveObject, Index

Reader = frozenset[str]
"""The fields that a caller may not read, as OBJECT.FIELD."""


def get_item(index: Index, type_name: str, name: str, package_id: str | None, reader: Reader) -> ServedItem:
    require_package(index, package_id)
    if type_name == "field":
        return _get_field(index, name, package_id, reader)
    holders = {entry.key.package_id: entry for entry in index.holders(type_name, name)}
    entry = holders.get(sole_holder(type_name, name, holders) if package_id is None else package_id)
    if entry is None:
        raise unknown_item(type_name, name)
    if entry.fault:
        message = f"The stored {entry.key} cannot be indexed ({entry.fault}). Save it again, or delete it."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    managed = index.is_managed(entry.key.package_id)
    text, plain = _served_text(index, entry, managed, reader)
    beneath = entry.lock if entry.overlaid and entry.lock != NO_LOCK else ""  # which no overlay's checksum covers
    suffix = "" if plain and not beneath else f"+{hashlib.sha256((text + beneath).encode()).hexdigest()[:16]}"
    return ServedItem(
        standing=_standing(index, entry, managed),
        item=Json(text=text),
        checksum=entry.checksum,
        etag=entry.checksum + suffix,
        incarnation=entry.incarnation,
        managed=managed,
    )


def list_items(index: Index, type_name: str, package_id: str | None, reader: Reader) -> str:
    require_package(index, package_id)
    if type_name == "field":
        objects = sorted(index.of_type("object"), key=lambda entry: entry.key)
        found = (index.effective(entry.key.name) for entry in objects if not index.is_disabled(entry.key.package_id))
        fields = (field for effective in found if effective for field in _fields(effective, reader))
        return jsontext.dump([field for field in fields if package_id in (None, field.get("_packageId", NO_PACKAGE))])
    entries = index.of_type(type_name) if package_id is None else index.of_package(package_id)
    entries = sorted(
        (entry for entry in entries if entry.key.type == type_name and not entry.fault), key=lambda entry: entry.key
    )
    managed = {
        held: index.is_managed(held)
        for held in {entry.key.package_id for entry in entries}
        if not index.is_disabled(held)
    }
    texts = (
        _served_text(index, entry, managed[entry.key.package_id], reader)[0]
        for entry in entries
        if entry.key.package_id in managed
    )
    return f"[{','.join(texts)}]"


def require_package(index: Index, package_id: str | None) -> None:
    if package_id and index.entry(package_key(package_id)) is None:
        raise unknown_package(package_id)


def _served_text(index: Index, entry: Entry, managed: bool, reader: Reader) -> tuple[str, bool]:
    """The text, and whether the entry's checksum alone determines it."""
    key, text, plain = entry.key, entry.text, not (entry.disabled or entry.draft)
    effective = index.effective(key.name) if key.type == "object" else None
    if effective:
        text, plain = effective.text, plain and not effective.merged
    if key.type in ("object", "object_extension") and (hidden := _unreadable(reader, key.name)):
        text, plain = jsontext.dump(_without(effective.document if effective else entry.document, hidden)), False

    # Package ids hold nothing that JSON must escape.
    marks = f',"_packageId":"{key.package_id}"' if key.package_id and not effective else ""
    marks += ',"_provenance":"package"' if managed else ""
    marks += ',"_disabled":true' if entry.disabled else ""
    marks += ',"_draft":true' if entry.draft else ""
    errors = entry.findings.errors
    diagnostics = (
        jsontext.dump({"valid": False, "errors": [asdict(issue) for issue in errors]}) if errors else '{"valid":true}'
    )
    return f'{text[:-1]}{marks},"_diagnostics":{diagnostics}}}', plain


def _unreadable(reader: Reader, object_name: str) -> frozenset[str]:
    return frozenset(key.partition(".")[2] for key in reader if key.startswith(f"{object_name}."))


def _without(document: Document, hidden: frozenset[str]) -> Document:
    return document | {
        "fields": {name: field for name, field in (document.get("fields") or {}).items() if name not in hidden}
    }


def _standing(index: Index, entry: Entry, managed: bool) -> Standing:
    kind, record = ALL_TYPES[entry.key.type], index.package(entry.key.package_id)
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


def _get_field(index: Index, name: str, package_id: str | None, reader: Reader) -> ServedItem:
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
                managed=index.is_managed(holder),
            )
    raise unknown_item("field", name)


def _fields(effective: EffectiveObject, reader: Reader) -> Iterator[Document]:
    """An object's fields as items of their own, named OBJECT.FIELD."""
    _, object_name, owner = effective.entry.key
    hidden = _unreadable(reader, object_name)
    for name, field in effective.document["fields"].items():
        if name not in hidden:
            item = (
                ({"_packageId": owner} if owner else {})
                | field
                | {"name": f"{object_name}.{name}", "object": object_name}
            )
            yield {"name": item["name"], **item}
