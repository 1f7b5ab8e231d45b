"""What changed between two versions of a document."""

from typing import Any

import msgspec

from tenon_model.items.checksums import same
from tenon_model.items.entries import matched, reordered
from tenon_model.jsontext import Document


class Diff(msgspec.Struct, frozen=True):
    """The differences between two documents.

    `added` and `removed` hold `{path, value}`, and `changed` holds `{path, from, to}`.
    """

    added: list[Document] = msgspec.field(default_factory=list)
    removed: list[Document] = msgspec.field(default_factory=list)
    changed: list[Document] = msgspec.field(default_factory=list)


def diff(before: Document, after: Document) -> Diff:
    """A list's entry stands in a path by its name: `columns[total].width`. A new order is a change of the names."""
    diff = Diff()
    _compare(before, after, "", diff)
    return diff


def _compare(before: Any, after: Any, path: str, diff: Diff) -> None:
    if isinstance(before, dict) and isinstance(after, dict):
        # The keys of a permission set's `fields` have dots, and their order means nothing.
        ordered = path == "fields" and not any("." in key for key in after)
        _compare_entries(before, after, path, diff, listed=False, ordered=ordered)
    elif isinstance(before, list) and isinstance(after, list) and (versions := matched(before, after)):
        _compare_entries(versions[0], versions[1], path, diff, listed=True, ordered=True)
    elif not same(before, after):
        diff.changed.append({"path": path, "from": before, "to": after})


def _compare_entries(before: Document, after: Document, path: str, diff: Diff, *, listed: bool, ordered: bool) -> None:
    if ordered and reordered(before, after):
        diff.changed.append({"path": path, "from": list(before), "to": list(after)})
    for key in before | after:
        inner = f"{path}[{key}]" if listed else f"{path}.{key}" if path else key
        if key not in after:
            diff.removed.append({"path": inner, "value": before[key]})
        elif key not in before:
            diff.added.append({"path": inner, "value": after[key]})
        else:
            _compare(before[key], after[key], inner, diff)
