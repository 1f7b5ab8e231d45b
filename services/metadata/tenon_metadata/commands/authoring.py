"""Saving, deleting and switching one item. Every edit of an item's content ends in `put_item`."""

from typing import TypeVar

from tenon.metadata.v1 import ledger_pb2
from tenon.registry.v1.registry_pb2 import GetItemRequest
from tenon_metadata import schema_changes
from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.entries import Content, Entry, to_message
from tenon_metadata.ledger.reader import Ledger
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome, Removal
from tenon_metadata.writing.renames import remove_former_objects
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.checksums import canonical
from tenon_model.items.documents import as_stored
from tenon_model.items.locks import BLOCK_DELETE, BLOCK_OVERLAY, lock_of
from tenon_model.items.permissions import STOCK_SETS
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS, Key, not_overridable, package_parameter, unknown_item
from tenon_model.objects.stored_form import stored_form
from tenon_model.structs import replace

T = TypeVar("T")


def save_item(edit: Edit, address: Address, body: Document, precondition: Precondition) -> Outcome[Key]:
    key = address.live_key(edit.ledger)
    current = edit.ledger.entry(key)
    previous = current.live if current else None
    put_item(edit, key, content_of(edit, key, body, previous))
    remove_former_objects(edit)
    refusal = read_only_refusal(edit, key) or precondition.refusal(key, previous)
    return Outcome(key, seeds=edit.changed_seeds(), refusal=refusal)


def put_item(edit: Edit, key: Key, content: Content) -> None:
    require_editable(edit, key)
    edit.put(entry_with(edit.ledger, key, content))


def entry_with(ledger: Ledger, key: Key, content: Content) -> Entry:
    """The entry that serves `content`. What a managed package shipped stays beneath it."""
    current, record = ledger.entry(key), ledger.record(key.package_id)
    if current is None:
        return Entry(key, content)
    if record and record.managed:
        return replace(current, overlay=None if content == current.base else content)
    return replace(current, base=content)


def content_of(edit: Edit, key: Key, body: Document, previous: Content | None) -> Content:
    """What to store of a caller's document, which may be one that Tenon served."""
    if body.get("_masked"):
        message = f"This {key} was read without its hidden fields, so saving it would remove them. Read it again."
        raise TenonError(Reason.METADATA_CONFLICT, message)
    if key.type == "object":
        served = _served(edit, key, previous) if previous else None
        _require_extensions_unedited(key, body, served or {})
        body = stored_form(body, previous.document() if previous and served else None, served)
    return edit.content(key, as_stored(ALL_TYPES[key.type], key.name, body), previous)


def _require_extensions_unedited(key: Key, body: Document, served: Document) -> None:
    """An extension's rules and indexes are not stored with the object, so an edit of one would be lost."""
    for part in ("validations", "indexes"):
        theirs = {canonical(entry): entry["_packageId"] for entry in served.get(part) or () if "_packageId" in entry}
        extenders = list(set(theirs.values()))
        for position, entry in enumerate(body[part]) if isinstance(body.get(part), list) else ():
            if isinstance(entry, dict) and entry.get("_packageId") in extenders and canonical(entry) not in theirs:
                message = f"`{part}[{position}]` belongs to an extension of the {key}, and differs from it."
                raise TenonError(Reason.RESOURCE_CONFLICT, f"{message} Save the extension, or read the object again.")


def require_editable(edit: Edit, key: Key) -> None:
    kind, current, record = ALL_TYPES[key.type], edit.ledger.entry(key), edit.ledger.record(key.package_id)
    if current and record and record.managed:
        _require_unlocked(current, BLOCK_OVERLAY)
    elif not kind.creatable:
        remedy = "Save its object instead" if key.type == "field" else "Ship it in a package's artifact"
        raise TenonError(Reason.NOT_CREATABLE, f"The {key} cannot be saved through the API. {remedy}.")


def read_only_refusal(edit: Edit, key: Key) -> TenonError | None:
    """Of an item that is neither in a writable package nor an overlay of what a managed one shipped."""
    record = edit.ledger.record(key.package_id)
    if record is None or record.writable or (record.managed and edit.ledger.entry(key)):
        return None
    return read_only(key.package_id)


def read_only(package_id: str) -> TenonError:
    message = f"Package {package_id} is read-only. Work in a package of your own, which may depend on it."
    return TenonError(Reason.WRITABLE_PACKAGE_REQUIRED, message, packageId=package_id)


def delete_item(edit: Edit, address: Address, precondition: Precondition, *, drop_storage: bool) -> Outcome[bool]:
    """The result is false if there was nothing to remove."""
    key = address.live_key(edit.ledger)
    _require_not_stock(address)
    if key.type == "field":
        require_editable(edit, key)
    current, record = edit.ledger.entry(key), edit.ledger.record(key.package_id)
    refusal = precondition.refusal(key, current.live if current else None)
    if current is None:
        return Outcome(False, refusal=refusal)
    if record and record.managed:
        _require_unlocked(current, BLOCK_DELETE)
        edit.put(replace(current, overlay=None))
        return Outcome(current.overlay is not None, refusal=refusal)
    if record and not record.writable:
        raise read_only(key.package_id)
    edit.remove(key)
    return removing(edit, Outcome(True, refusal=refusal), [key], drop_storage=drop_storage)


def removing(edit: Edit, outcome: Outcome[T], removed: list[Key], *, drop_storage: bool) -> Outcome[T]:
    """Adds what becomes of the values. A table is destroyed only with the last thing that is stored of its object."""
    if not drop_storage:
        return replace(outcome, removal=Removal.RETIRE)
    for key in (key for key in removed if key.type in OBJECT_PARTS):
        live = (entry.key for entry in edit.ledger.holders(key.type, key.name).values() if edit.after(entry.key))
        drafted = (
            draft.key
            for draft in edit.ledger.draft_holders(key.type, key.name).values()
            if draft.key not in edit.drafts
        )
        for other in (*live, *drafted):
            if key.type == "object" or other == key:
                where = f"package {other.package_id}" if other.package_id else "no package"
                message = f"The {key} is still stored, live or as a draft, in {where}. Its values cannot be destroyed."
                raise TenonError(Reason.RESOURCE_CONFLICT, f"{message} Remove that first, or leave out dropStorage.")
    never_live = {(key.name, key.package_id) for key in removed if key.type == "object" and not edit.ledger.entry(key)}
    retired = schema_changes.retired(edit.ledger.tx) if never_live else []  # only a draft goes: its table was retired
    purge = [each.id for each in retired if not each.field and (each.object, each.package_id) in never_live]
    return replace(outcome, removal=Removal.DESTROY, purge=purge)


def toggle_item(edit: Edit, address: Address, enabled: bool) -> Outcome[None]:
    if not address.kind.switchable:
        kinds = ", ".join(kind.plural for kind in ALL_TYPES.values() if kind.switchable)
        raise TenonError(Reason.INVALID_REQUEST, f"Only these can be switched off: {kinds}.")
    _require_not_stock(address)
    edit.put(replace(existing_item(edit.ledger, address), disabled=not enabled))
    return Outcome(None)


def existing_item(ledger: Ledger, address: Address) -> Entry:
    if entry := ledger.entry(address.live_key(ledger)):
        return entry
    raise unknown_item(address.kind.name, address.name)


def _require_not_stock(address: Address) -> None:
    if address.kind.name == "permission" and address.name in STOCK_SETS:
        raise TenonError(
            Reason.NOT_OVERRIDABLE, f"The permission set '{address.name}' is built in, and always in effect."
        )


def _require_unlocked(shipped: Entry, blocking: tuple[str, ...]) -> None:
    if not ALL_TYPES[shipped.key.type].overlayable:
        raise not_overridable(shipped.key)
    document = shipped.base.document()
    if (lock := lock_of(document)) in blocking:
        why = document["protection"].get("reason")
        message = f"Package {shipped.key.package_id} has locked the {shipped.key} ({lock})" + (
            f": {why}" if why else "."
        )
        raise TenonError(Reason.ITEM_LOCKED, message, lock=lock)


def _served(edit: Edit, key: Key, content: Content) -> Document | None:
    """None for a stored object that cannot be indexed."""
    live = edit.ledger.entry(key)
    assumed = [] if live and live.live == content else assuming_draft(edit.ledger, key, content)
    try:
        served = edit.registry.GetItem(
            GetItemRequest(
                at=edit.position,
                type=key.type,
                name=key.name,
                package_id=package_parameter(key.package_id),
                assuming=assumed,
            )
        )
    except TenonError as error:
        if error.reason is not Reason.RESOURCE_NOT_FOUND:
            raise
        return None
    document: Document = jsontext.load(served.item.text)
    return document


def assuming_draft(ledger: Ledger, key: Key, content: Content) -> list[ledger_pb2.Entry]:
    """The changes under which the registry shows a draft as it would be served."""
    rivals = ledger.holders(key.type, key.name).values() if ALL_TYPES[key.type].single_holder else ()
    displaced = [to_message(rival.key, None) for rival in rivals if rival.key != key]
    return [*displaced, to_message(key, entry_with(ledger, key, content), draft=True)]
