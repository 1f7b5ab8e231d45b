"""Which hooks run on an object."""

from tenon_model import jsontext
from tenon_model.items.hooks import EVERY_OBJECT, objects_of
from tenon_registry.entries import IndexedEntry
from tenon_registry.index import Index


def hooks_on(index: Index, name: str) -> list[IndexedEntry]:
    """One that is switched off or in a disabled package does not run."""
    return [
        entry
        for entry in index.of_type("hook")
        if not (entry.fault or entry.disabled or index.is_disabled(entry.key.package_id))
        if f'"{name}"' in entry.text or f'"{EVERY_OBJECT}"' in entry.text  # which spares most the parsing
        if any(each in (name, EVERY_OBJECT) for each in objects_of(jsontext.load(entry.text)))
    ]
