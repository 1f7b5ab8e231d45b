"""What must be undone to serve one item as it was at a revision."""

from collections.abc import Iterator

from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.history import History
from tenon_model.items.references import references
from tenon_model.keys import OBJECT_PARTS, PACKAGE, Key


def as_it_was(history: History, type_name: str, name: str, revision: int) -> dict[Key, Entry | None]:
    """Of the item and all that shaped it then, the entries that have changed since, as they were."""
    first = ("object", name.partition(".")[0]) if type_name == "field" else (type_name, name)
    waiting, seen, undone = [first], {first}, {}
    for wanted in waiting:
        for key, latest in history.last_revisions(*wanted):
            entry = history.at_revision(key, revision)
            if latest > revision:
                undone[key] = entry
            new = sorted(set(_shaped_by(entry)) - seen) if entry else []
            waiting += new
            seen.update(new)
    return undone


def _shaped_by(entry: Entry) -> Iterator[tuple[str, str]]:
    type_name, name, package_id = entry.key
    if type_name == PACKAGE:  # a closure decides which picklist of a name is meant, and which extensions of it apply
        yield from ((PACKAGE, needed) for needed in entry.record().dependencies)
    elif package_id:
        yield PACKAGE, package_id
    if type_name in ("object", "picklist"):
        yield f"{type_name}_extension", name
    if type_name in OBJECT_PARTS:
        yield from (
            ("picklist", used.name) for used in references(type_name, entry.base.document()) if used.type == "picklist"
        )
