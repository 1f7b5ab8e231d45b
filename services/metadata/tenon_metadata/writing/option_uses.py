"""Refuses a rename of an option while an item names its old value, since a restriction would stop holding."""

from collections.abc import Iterator, Mapping
from functools import cache, partial

from tenon_metadata.ledger.entries import Entry
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.option_uses import FieldMoves, OptionUse, option_uses
from tenon_model.items.reference_sites.walk import path_of
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import OBJECT_PARTS, Key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.paths import target_in


def refuse_former_options(edit: Edit, moves: FieldMoves, objects: Mapping[str, ObjectDefinition]) -> None:
    """`force` passes a use that may be right: of a value that is still an option, or in code that is not clear."""
    if not moves:
        return
    uses = sorted(_uses(edit, moves, objects), key=lambda each: (each[2], each[0]))
    if stale := [(key, use, may_pass) for key, use, may_pass in uses if not (may_pass and edit.force)]:
        _, first, may_pass = stale[0]
        users = list(dict.fromkeys(key for key, *_ in stale))
        named = ", ".join(f"the {key}" for key in users[:10]) + f" and {len(users) - 10} more" * (len(users) > 10)
        message = (
            f"Cannot rename the option {quoted(first.value)} of {quoted(f'{first.object}.{first.field}')}: old values "
            f"are used by {named}. Change those in the same commit{', or use force if they are right' * may_pass}."
        )
        listed = [
            key.as_json() | {"path": path_of(use.steps), "field": use.field, "option": use.value}
            for key, use, _ in stale[: limits.LISTED_ISSUES]
        ]
        error = TenonError(Reason.DELETE_RESTRICTED, message, references=listed)
        culprits = [key for key in edit.changes if key.type.startswith("picklist") or key.name == first.object]
        raise RefusedError(error, dict.fromkeys(culprits, error))


def _uses(
    edit: Edit, moves: FieldMoves, objects: Mapping[str, ObjectDefinition]
) -> Iterator[tuple[Key, OptionUse, bool]]:
    """Each with whether it may be right. One that the edit itself writes for an option that exists is."""
    target_of = cache(partial(_target, edit))
    names = {field for _, field in moves}

    def found(entry: Entry | None) -> list[OptionUse]:
        if entry is None or entry.key.type not in ALL_TYPES or not any(name in entry.live.text for name in names):
            return []
        return option_uses(entry.key.type, entry.live.document(), moves, target_of)

    unchanged = [entry for entry in edit.ledger.everything() if entry.key not in edit.changes]
    for entry in (*unchanged, *filter(None, edit.changes.values())):
        uses = found(entry)
        before = found(edit.ledger.entry(entry.key)) if uses and entry.key in edit.changes else uses
        earlier = {(use.steps, use.span, use.value) for use in before}
        for use in uses:
            is_option = use.value in objects[use.object].fields[use.field].options
            if not is_option or (use.steps, use.span, use.value) in earlier:
                yield entry.key, use, is_option or not use.certain


def _target(edit: Edit, name: str, lookup: str) -> str | None:
    keys = {entry.key for kind in OBJECT_PARTS for entry in edit.ledger.holders(kind, name).values()}
    keys |= {key for key in edit.changes if key.type in OBJECT_PARTS and key.name == name}
    parts = (entry.live.document().get("fields") or {} for key in sorted(keys) if (entry := edit.after(key)))
    return next(filter(None, (target_in(name, fields, lookup) for fields in parts)), None)
