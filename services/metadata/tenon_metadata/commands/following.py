"""Makes the items that name a renamed object, field or option follow it, in the commit that renames it."""

from functools import partial

from tenon_metadata.commands.authoring import put_item
from tenon_metadata.commands.field_renames import moved_fields, moved_options, old_target
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.renames import renamed_objects
from tenon_model.items.rewrites import rewrite_options, rewrite_references
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import OBJECT_PARTS, Key
from tenon_model.structs import replace


def follow_renames(edit: Edit) -> None:
    """What cannot follow is left as it is, so the usual checks refuse the commit for it."""
    objects = renamed_objects(edit)
    moves = moved_fields(edit, objects)
    fields = {old: new for old, new in moves.items() if new}
    options = moved_options(edit, objects, moves)
    if not (objects or fields or options):
        return
    keys = dict.fromkeys([*(entry.key for entry in edit.ledger.everything()), *edit.changes])
    entries = [entry for key in keys if (entry := edit.after(key)) and _may_follow(edit, entry, objects)]
    new_keys = {entry.key: new_key for entry in entries if (new_key := _renamed_view(edit, entry, objects))}
    items = {("object", old): new for old, new in objects.items()} | {
        old[:2]: new.name for old, new in new_keys.items()
    }
    # A name that stays in use, as in a swap, has its new meaning in what is being published.
    gone_fields = {old: new for old, new in fields.items() if not _has_field(edit, objects.get(old[0], old[0]), old[1])}
    gone_options = {
        field: {old: new for old, new in each.items() if old not in each.values()} for field, each in options.items()
    }
    target_of = partial(old_target, edit)
    for entry in entries:
        key, published = entry.key, entry.key in edit.changes
        before = unmasked(key, entry.live, edit.cipher)
        after = rewrite_options(key.type, before, gone_options if published else options, target_of)
        after = rewrite_references(
            key.type, after, items=items, fields=gone_fields if published else fields, target_of=target_of
        )
        with edit.blaming(key):
            if new_key := new_keys.get(key):
                edit.changes.pop(key, None)
                edit.remove(key)
                edit.put(replace(entry, key=new_key, base=edit.content(new_key, after)))
            elif after != before:
                put_item(edit, key, edit.content(key, after))


def _may_follow(edit: Edit, entry: Entry, objects: dict[str, str]) -> bool:
    """What a managed package shipped is its publisher's to change, and an extension's values belong to its name."""
    key = entry.key
    if key.type not in ALL_TYPES or (key.type == "object_extension" and key.name in objects):
        return False
    record = edit.ledger.record(key.package_id)
    return record is None or record.writable or entry.overlay is not None


def _renamed_view(edit: Edit, entry: Entry, objects: dict[str, str]) -> Key | None:
    """A view is named after its object."""
    name, dot, rest = entry.key.name.partition(".")
    if entry.key.type != "view" or name not in objects or entry.overlay:
        return None
    new_key = entry.key._replace(name=objects[name] + dot + rest)
    return None if edit.after(new_key) else new_key


def _has_field(edit: Edit, object_name: str, field: str) -> bool:
    parts = (each for key, each in edit.changes.items() if key.type in OBJECT_PARTS and each)
    return any(each.key.name == object_name and field in (each.live.document().get("fields") or {}) for each in parts)
