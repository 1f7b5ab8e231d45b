"""Tells which entries of several versions of a list are the same entry."""

from typing import Any


def matched(*versions: list[Any]) -> list[dict[str, Any]] | None:
    """Each version as a map from an entry's `id`, `name` or `field` to the entry. Bare text counts as a `field`.

    None if no such key tells all the entries apart.
    """
    for key in ("id", "name", "field"):
        maps = [{name: entry for entry in entries if (name := _identity(entry, key))} for entries in versions]
        if all(len(by_name) == len(entries) for by_name, entries in zip(maps, versions, strict=True)):
            return maps
    return None


def reordered(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Whether the keys that both have stand in another order."""
    return [key for key in before if key in after] != [key for key in after if key in before]


def _identity(entry: Any, key: str) -> str | None:
    name = entry.get(key) if isinstance(entry, dict) else entry if key == "field" else None
    return name if isinstance(name, str) else None
