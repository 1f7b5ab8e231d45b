"""Carries customisations through an upgrade."""

from collections import defaultdict
from dataclasses import replace

from tenon.metadata.v1.writes_pb2 import MergeConflict
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit
from tenon_model.items.merges import merge_overlay
from tenon_model.items.rewrites import rewrite_references
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_model.objects.system_fields import SYSTEM_FIELDS

Moves = dict[tuple[str, str], str | None]
"""By object and field: the field's new name, or None if it is gone."""


def carry_overlays(edit: Edit) -> None:
    """For an edit that has replaced managed packages' items, and left each overlay as it was."""
    moves = _moved_fields(edit)
    # An overlay in any package may name a field that moves.
    affected = edit.ledger.overlaid() if moves else [edit.ledger.entry(key) for key in edit.changes]
    for old in affected:
        if old and old.overlay:
            _carry(edit, old, old.overlay.document(), moves)


def _carry(edit: Edit, old: Entry, overlay: Document, moves: Moves) -> None:
    key, new = old.key, edit.after(old.key)
    if new is None:
        _report(edit, key, "", "The new version no longer has this item, so its customisation goes too.")
        return
    overlay = rewrite_references(key.type, overlay, fields=moves)
    if new.base != old.base:
        old_base = rewrite_references(key.type, old.base.document(), fields=moves)
        overlay, conflicts = merge_overlay(old_base, new.base.document(), overlay)
        for path in conflicts:
            _report(edit, key, path, "Both the new version and the customisation change this. The customisation stays.")
    content = edit.content(key, overlay)
    edit.put(replace(new, overlay=None if content == new.base else content))


def _report(edit: Edit, key: Key, path: str, message: str) -> None:
    edit.conflicts.append(MergeConflict(**key._asdict(), path=path, message=message))


def _moved_fields(edit: Edit) -> Moves:
    before: defaultdict[str, Document] = defaultdict(dict)
    after: defaultdict[str, Document] = defaultdict(dict)
    for key, new in edit.changes.items():
        if key.type in ("object", "object_extension"):
            for fields, entry in ((before, edit.ledger.entry(key)), (after, new)):
                fields[key.name] |= (entry.base.document().get("fields") or {}) if entry else {}
    moves: Moves = {}
    for name, old in before.items():
        gone = old.keys() - after[name].keys() - SYSTEM_FIELDS.keys()
        moves |= {(name, field): None for field in gone}
        for field, definition in after[name].items():
            earlier = definition.get("renamedFrom") or []
            if field not in old:
                moves |= {
                    (name, was): field for was in gone.intersection([earlier] if isinstance(earlier, str) else earlier)
                }
    return moves
