"""Keeps seeds' passwords and secrets out of the ledger, when an edit also changes what their objects' fields are."""

from dataclasses import replace

from tenon_metadata.ledger.contents import resealed
from tenon_metadata.ledger.sealing import DEFINING_TYPES, object_of, secret_fields_in
from tenon_metadata.writing.edit import Edit


def seal_seeds(edit: Edit) -> dict[str, set[str]]:
    """Returns the fields that the edit makes secret, by object. Past versions of seeds may still hold their values."""
    newly: dict[str, set[str]] = {}
    for key, entry in edit.changes.items():
        if entry and key.type in DEFINING_TYPES and (fields := secret_fields_in([entry.live.text])):
            before = edit.ledger.entry(key)
            if fields := fields - secret_fields_in([before.live.text] if before else []):
                newly.setdefault(key.name, set()).update(fields)
    untouched = [entry for entry in edit.ledger.seeds() if entry.key not in edit.changes] if newly else []
    written = [entry for entry in edit.changes.values() if entry and entry.key.type == "seed"]
    for entry in (*written, *(each for each in untouched if object_of(each.base) in newly)):
        if fields := edit.secret_fields(object_of(entry.base)):
            edit.put(replace(entry, base=resealed(entry.key, entry.base, edit.cipher, fields)))
    return newly
