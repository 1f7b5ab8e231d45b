"""Keeps seeds' passwords and secrets out of the ledger, and brings them to the rows. It runs once a command is done."""

from tenon_metadata.ledger.contents import resealed, unmasked
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.sealing import object_of, secret_fields_in
from tenon_metadata.writing.edit import Edit
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS
from tenon_model.structs import replace


def seal_seeds(edit: Edit) -> dict[str, set[str]]:
    """Returns the fields that the edit makes secret, by object. Past versions of seeds may still hold their values."""
    newly: dict[str, set[str]] = {}
    for key, entry in edit.changes.items():
        if entry and key.type in OBJECT_PARTS and (fields := secret_fields_in([entry.live.text])):
            before = edit.ledger.entry(key)
            if fields := fields - secret_fields_in([before.live.text] if before else []):
                newly.setdefault(key.name, set()).update(fields)
    untouched = [entry for entry in edit.ledger.seeds() if entry.key not in edit.changes] if newly else []
    for entry in (*edit.changed_seeds(), *(each for each in untouched if object_of(each.base) in newly)):
        if fields := edit.secret_fields(object_of(entry.base)):
            edit.put(replace(entry, base=resealed(entry.key, entry.base, edit.cipher, fields)))
    return newly


def with_secrets(edit: Edit, seed: Entry) -> Document:
    """For loading its rows. This is never stored."""
    return seed.live.document() if seed.base.secrets is None else unmasked(seed.key, seed.base, edit.cipher)
