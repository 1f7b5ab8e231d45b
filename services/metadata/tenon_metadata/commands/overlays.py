"""Carries customisations through an upgrade: overlays, their drafts, and switches."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from msgspec import structs

from tenon.metadata.v1.writes_pb2 import MergeConflict
from tenon_metadata.commands.field_renames import Moves, moved_fields, moved_options, old_target
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.ledger.entries import Draft, Entry
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.renames import renamed_objects
from tenon_model.errors import quoted
from tenon_model.items.merges import merge_overlay
from tenon_model.items.option_uses import FieldMoves
from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.references import Reference, all_references
from tenon_model.items.rewrites import rewrite_options, rewrite_references
from tenon_model.jsontext import Document
from tenon_model.keys import Key, package_key
from tenon_model.objects.paths import TargetOf, followed
from tenon_model.structs import replace


class _Renames(NamedTuple):
    """What an upgrade renames, all by the old names."""

    items: dict[tuple[str, str], str]
    fields: Moves
    options: FieldMoves


def carry_overlays(edit: Edit) -> list[MergeConflict]:
    """For an edit that has replaced managed packages' items, and left each overlay as it was."""
    objects = renamed_objects(edit)
    new_keys, moves = _follow_moved_items(edit, objects), moved_fields(edit, objects)
    items = {old[:2]: new.name for old, new in new_keys.items() if old.name != new.name}
    renames = _Renames(items, moves, moved_options(edit, objects, moves))
    # An overlay in any package may name a field that moves.
    affected = edit.ledger.overlaid() if any(renames) else [edit.ledger.entry(key) for key in edit.changes]
    conflicts = []
    for old in affected:
        if old and old.overlay:
            conflicts += _carry(edit, old, edit.after(new_keys.get(old.key, old.key)), renames)
    return conflicts + carry_drafts(edit, new_keys)


def carry_drafts(edit: Edit, new_keys: Mapping[Key, Key] = {}) -> list[MergeConflict]:
    """The draft of an item that leaves a managed package could never be published there."""
    conflicts = []
    for package_id in sorted({key.package_id for key, new in edit.changes.items() if new is None}):
        if not ((package := edit.after(package_key(package_id))) and package.record().managed):
            continue
        for draft in edit.ledger.drafts(package_id):
            if edit.after(draft.key):
                continue
            edit.drafts[draft.key] = None
            if new_key := new_keys.get(draft.key):
                edit.drafts[new_key] = _moved_draft(edit, draft, new_key)
            else:
                message = "This version does not have this item, so its draft is discarded."
                conflicts.append(_conflict(draft.key, "", message))
    return conflicts


def _moved_draft(edit: Edit, draft: Draft, new_key: Key) -> Draft:
    """A version is bound to its key, so the one that the draft began from is worked out again."""
    old, began_from = edit.ledger.entry(draft.key), draft.base_checksum
    if old and old.live.has_version(began_from):
        began_from = edit.content(new_key, old.live.document(), old.live).checksum
    document = draft.content.document()
    if new_key.name != draft.key.name:
        objects = {("object", old): new for old, new in renamed_objects(edit).items()}
        document = rewrite_references(new_key.type, document, items=objects | {draft.key[:2]: new_key.name})
    content = edit.content(new_key, document, draft.content)
    return replace(draft, key=new_key, content=content, base_checksum=began_from)


def _follow_moved_items(edit: Edit, objects: Mapping[str, str]) -> dict[Key, Key]:
    """Finds the items that arrive in another package, or under their object's new name. They stay switched."""

    def successor(key: Key) -> tuple[str, str]:
        name, dot, rest = key.name.partition(".")
        follows = name in objects and key.type in ("object", "object_extension", "view")
        return key.type, objects[name] + dot + rest if follows else key.name

    gone = [(key, edit.ledger.entry(key)) for key, new in edit.changes.items() if new is None]
    leaving = {successor(key): old for key, old in gone} | {key[:2]: old for key, old in gone}
    new_keys = {}
    for key, new in list(edit.changes.items()):
        if new and not edit.ledger.entry(key) and (old := leaving.pop(key[:2], None)):
            new_keys[old.key] = key
            edit.put(replace(new, disabled=old.disabled))
    return new_keys


def _carry(edit: Edit, old: Entry, new: Entry | None, renames: _Renames) -> list[MergeConflict]:
    if new is None:
        return [_conflict(old.key, "", "The new version no longer has this item, so its customisation goes too.")]
    key, moves = new.key, renames.fields
    old_base, new_base, overlay = (unmasked(key, each, edit.cipher) for each in (old.base, new.base, old.live))
    target_of = partial(old_target, edit)
    lost = [
        _conflict(key, path, f"The field {quoted(field)} is gone, so this part of the customisation goes too.")
        for path, field in _lost_uses(key.type, old_base, overlay, moves, target_of)
    ]
    # Even a base that stays is merged: where it goes on naming a field, the overlay must go on naming it too.
    old_base, overlay = (
        rewrite_references(
            key.type,
            rewrite_options(key.type, each, renames.options, target_of),
            items=renames.items,
            fields=moves,
            target_of=target_of,
        )
        for each in (old_base, overlay)
    )
    overlay, contested = merge_overlay(old_base, new_base, overlay)
    content = edit.content(key, overlay)
    edit.put(replace(new, overlay=None if content == new.base else content))
    message = "Both the new version and the customisation change this. The customisation stays."
    return lost + [_conflict(key, path, message) for path in contested]


def _uses(type_name: str, body: Document, target_of: TargetOf) -> list[Reference]:
    named, _, reached = all_references(walk_item(type_name, body))
    return named + [structs.replace(use, name=followed(use.name, use.via, target_of) or "") for use in reached]


def _lost_uses(
    type_name: str, base: Document, overlay: Document, moves: Moves, target_of: TargetOf
) -> Iterator[tuple[str, str]]:
    """Where the overlay, and not the item as it was shipped, uses a field that goes away."""
    if None not in moves.values():
        return
    shipped = {(use.name, use.field, _part(use.path)) for use in _uses(type_name, base, target_of)}
    for use in _uses(type_name, overlay, target_of):
        gone = use.field and moves.get((use.name, use.field), use.field) is None
        if gone and (use.name, use.field, _part(use.path)) not in shipped:
            yield use.path, f"{use.name}.{use.field}"


def _part(path: str) -> str:
    """The list that a path leads into, since an entry that has only moved in it is still the shipped one."""
    return path.partition("[")[0]


def _conflict(key: Key, path: str, message: str) -> MergeConflict:
    return MergeConflict(**key._asdict(), path=path, message=message)
