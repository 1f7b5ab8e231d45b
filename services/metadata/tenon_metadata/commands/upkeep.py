"""Rewriting stored items into today's form, and choosing what to purge."""

from collections.abc import Collection

import msgspec

from tenon_metadata import schema_changes
from tenon_metadata.ledger.entries import Content, Entry
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.documents import as_stored, inspect_item
from tenon_model.items.types import ALL_TYPES
from tenon_model.keys import Key
from tenon_model.structs import replace


class Survey(msgspec.Struct):
    """What a migration of the stored items found."""

    scanned: int = 0
    outdated: list[Key] = msgspec.field(default_factory=list)
    failed: dict[Key, str] = msgspec.field(default_factory=dict)


def migrate_stored(edit: Edit, types: Collection[str]) -> Outcome[Survey]:
    survey = Survey()
    for entry in sorted(
        (entry for entry in edit.ledger.everything() if entry.key.type in types), key=lambda entry: entry.key
    ):
        survey.scanned += 1
        try:
            overlay = _as_saved_today(edit, entry, entry.overlay) if entry.overlay else None
            rewritten = replace(entry, base=_as_saved_today(edit, entry, entry.base), overlay=overlay)
        except TenonError as error:
            survey.failed[entry.key] = error.message
            continue
        if rewritten != entry:
            survey.outdated.append(entry.key)
            edit.put(rewritten)
    return Outcome(survey)


def _as_saved_today(edit: Edit, entry: Entry, content: Content) -> Content:
    kind = ALL_TYPES[entry.key.type]
    document = as_stored(kind, entry.key.name, jsontext.parse_document(content.text, "The stored document"))
    if errors := inspect_item(kind, document).errors:
        raise TenonError(Reason.INVALID_METADATA, str(errors[0]))
    return edit.content(entry.key, document, content)


def purge(
    edit: Edit, ids: Collection[str] | None, object_name: str | None, field_name: str | None
) -> Outcome[list[schema_changes.Retired]]:
    """None selects all."""
    if field_name is not None and object_name is None:
        raise TenonError(Reason.INVALID_REQUEST, "`field` needs `object`.")
    retired = schema_changes.retired(edit.ledger.tx)
    if unknown := sorted(set(ids or ()) - {each.id for each in retired}):
        raise TenonError(
            Reason.RESOURCE_NOT_FOUND, f"Nothing retired has the id {quoted(unknown[0])}. See /meta/_retired."
        )
    chosen = [
        each
        for each in retired
        if (ids is None or each.id in ids) and object_name in (None, each.object) and field_name in (None, each.field)
    ]
    return Outcome(chosen, purge=[each.id for each in chosen])
