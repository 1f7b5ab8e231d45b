"""Carries customisations through an upgrade: overlays, their drafts, and switches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tenon.metadata.v1.writes_pb2 import MergeConflict
from tenon_metadata.ledger.contents import unmasked
from tenon_metadata.ledger.entries import Draft, Entry
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.renames import renamed_objects
from tenon_model.errors import quoted
from tenon_model.items.merges import merge_overlay
from tenon_model.items.option_uses import FieldMoves
from tenon_model.items.references import Reference, all_references
from tenon_model.items.rewrites import rewrite_options, rewrite_references
from tenon_model.jsontext import Document
from tenon_model.keys import Key, package_key
from tenon_model.objects.paths import TargetOf, followed, target_in
from tenon_model.objects.renames import earlier_names, option_moves
from tenon_model.objects.system_fields import SYSTEM_FIELDS

Moves = dict[tuple[str, str], str | None]
"""By object and field: the field's new name, or None if it is gone."""


class _Renames(NamedTuple):
    """What an upgrade renames, all by the old names."""

    items: dict[tuple[str, str], str]
    fields: Moves
    options: FieldMoves


def carry_overlays(edit: Edit) -> list[MergeConflict]:
    """For an edit that has replaced managed packages' items, and left each overlay as it was."""
    objects = renamed_objects(edit)
    heirs, moves = _hand_over(edit, objects), moved_fields(edit, objects)
    items = {old[:2]: new.name for old, new in heirs.items() if old.name != new.name}
    renames = _Renames(items, moves, moved_options(edit, objects, moves))
    # An overlay in any package may name a field that moves.
    affected = edit.ledger.overlaid() if any(renames) else [edit.ledger.entry(key) for key in edit.changes]
    conflicts = []
    for old in affected:
        if old and old.overlay:
            conflicts += _carry(edit, old, edit.after(heirs.get(old.key, old.key)), renames)
    return conflicts + carry_drafts(edit, heirs)


def carry_drafts(edit: Edit, heirs: Mapping[Key, Key] = {}) -> list[MergeConflict]:
    """The draft of an item that leaves a managed package could never be published there."""
    conflicts = []
    for package_id in sorted({key.package_id for key, new in edit.changes.items() if new is None}):
        if not ((package := edit.after(package_key(package_id))) and package.record().managed):
            continue
        for draft in edit.ledger.drafts(package_id):
            if edit.after(draft.key):
                continue
            edit.drafts[draft.key] = None
            if heir := heirs.get(draft.key):
                edit.drafts[heir] = _moved_draft(edit, draft, heir)
            else:
                message = "This version does not have this item, so its draft is discarded."
                conflicts.append(_conflict(draft.key, "", message))
    return conflicts


def _moved_draft(edit: Edit, draft: Draft, heir: Key) -> Draft:
    """A version is bound to its key, so the one that the draft began from is worked out again."""
    old, began_from = edit.ledger.entry(draft.key), draft.base_checksum
    if old and old.live.has_version(began_from):
        began_from = edit.content(heir, old.live.document(), old.live).checksum
    document = draft.content.document()
    if heir.name != draft.key.name:
        objects = {("object", old): new for old, new in renamed_objects(edit).items()}
        document = rewrite_references(heir.type, document, items=objects | {draft.key[:2]: heir.name})
    content = edit.content(heir, document, draft.content)
    return replace(draft, key=heir, content=content, base_checksum=began_from)


def _hand_over(edit: Edit, objects: Mapping[str, str]) -> dict[Key, Key]:
    """Finds the items that arrive in another package, or under their object's new name. They stay switched."""

    def successor(key: Key) -> tuple[str, str]:
        name, dot, rest = key.name.partition(".")
        follows = name in objects and key.type in ("object", "object_extension", "view")
        return key.type, objects[name] + dot + rest if follows else key.name

    gone = [(key, edit.ledger.entry(key)) for key, new in edit.changes.items() if new is None]
    leaving = {successor(key): old for key, old in gone} | {key[:2]: old for key, old in gone}
    heirs = {}
    for key, new in list(edit.changes.items()):
        if new and not edit.ledger.entry(key) and (old := leaving.pop(key[:2], None)):
            heirs[old.key] = key
            edit.put(replace(new, disabled=old.disabled))
    return heirs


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


def old_target(edit: Edit, name: str, lookup: str) -> str | None:
    parts = (entry for kind in ("object", "object_extension") for entry in edit.ledger.holders(kind, name).values())
    return next(
        filter(None, (target_in(name, each.live.document().get("fields") or {}, lookup) for each in parts)), None
    )


def _uses(type_name: str, body: Document, target_of: TargetOf) -> list[Reference]:
    named, _, reached = all_references(type_name, body)
    return named + [replace(use, name=followed(use.name, use.via, target_of) or "") for use in reached]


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


def moved_options(edit: Edit, objects: Mapping[str, str], fields: Moves) -> FieldMoves:
    """Of the fields that have options of their own, and of those whose picklist changes."""
    picklists = {
        key.name: option_moves(old.base.document(), new.base.document())
        for key, new in edit.changes.items()
        if key.type == "picklist" and new and (old := edit.ledger.entry(key))
    }
    entries = list(edit.ledger.everything()) if any(picklists.values()) else map(edit.ledger.entry, edit.changes)
    moves = {}
    for old in entries:
        if old and old.key.type in ("object", "object_extension"):
            name = old.key.name
            new = edit.after(old.key._replace(name=objects.get(name, name)))
            after = (new and new.base.document().get("fields")) or {}
            for field, was in (old.base.document().get("fields") or {}).items():
                now = after.get(fields.get((name, field), field)) or {}
                moves[name, field] = picklists.get(now.get("picklist") or "") or option_moves(was, now)
    return {field: each for field, each in moves.items() if each}


def moved_fields(edit: Edit, objects: Mapping[str, str]) -> Moves:
    """By object, and in it by part: the object's own fields under None, and an extension's under its package."""
    before: defaultdict[str, dict[str | None, Document]] = defaultdict(dict)
    after: defaultdict[str, dict[str | None, Document]] = defaultdict(dict)
    for key, new in edit.changes.items():
        if key.type in ("object", "object_extension"):
            for side, entry in ((before, edit.ledger.entry(key)), (after, new)):
                if entry:
                    part = None if key.type == "object" else key.package_id
                    side[key.name][part] = entry.base.document().get("fields") or {}
    after |= {old: after[new] for old, new in objects.items()}
    moves: Moves = {}
    for name, parts in before.items():
        old, staying = set().union(*parts.values()), set(SYSTEM_FIELDS).union(*after[name].values())
        moves |= {(name, field): None for field in old - staying}
        for part, fields in after[name].items():
            free = parts.get(part, {}).keys() - SYSTEM_FIELDS.keys()
            moves |= {(name, was): field for was, field in _renames(fields, old, free, staying)}
    return moves


def _renames(fields: Document, old: set[str], free: set[str], staying: set[str]) -> Iterator[tuple[str, str]]:
    """An overlay goes where the values go, so this pairs the names as the tables do, even if one is used again."""
    for field, definition in fields.items():
        names = [was for was in earlier_names(definition) if was in free]
        if names and field not in old:
            was = min(names, key=lambda name: name in staying)
            free.remove(was)
            yield was, field
