"""Finds the fields and the options that an edit renames or removes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from tenon_metadata.writing.edit import Edit
from tenon_model.items.option_uses import FieldMoves
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS
from tenon_model.objects.paths import target_in
from tenon_model.objects.renames import earlier_names, option_moves
from tenon_model.objects.system_fields import SYSTEM_FIELDS

Moves = dict[tuple[str, str], str | None]
"""By object and field: the field's new name, or None if it is gone."""


def moved_fields(edit: Edit, objects: Mapping[str, str]) -> Moves:
    """By object, and in it by part: the object's own fields under None, and an extension's under its package."""
    before: defaultdict[str, dict[str | None, Document]] = defaultdict(dict)
    after: defaultdict[str, dict[str | None, Document]] = defaultdict(dict)
    for key, new in edit.changes.items():
        if key.type in OBJECT_PARTS:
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
        if old and old.key.type in OBJECT_PARTS:
            name = old.key.name
            new = edit.after(old.key._replace(name=objects.get(name, name)))
            after = (new and new.base.document().get("fields")) or {}
            for field, was in (old.base.document().get("fields") or {}).items():
                now = after.get(fields.get((name, field), field)) or {}
                moves[name, field] = picklists.get(now.get("picklist") or "") or option_moves(was, now)
    return {field: each for field, each in moves.items() if each}


def old_target(edit: Edit, name: str, lookup: str) -> str | None:
    parts = (entry for kind in OBJECT_PARTS for entry in edit.ledger.holders(kind, name).values())
    return next(
        filter(None, (target_in(name, each.live.document().get("fields") or {}, lookup) for each in parts)), None
    )
