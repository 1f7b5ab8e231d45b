"""Carries a customisation over to a new version of the item that it customises."""

from collections import defaultdict
from typing import Any

from tenon_model.items.checksums import same
from tenon_model.items.entries import matched, reordered
from tenon_model.jsontext import Document

_ABSENT: Any = object()


def merge_overlay(old_base: Document, new_base: Document, overlay: Document) -> tuple[Document, list[str]]:
    """The overlay with the base's changes in it, and the paths that both changed. There the overlay wins."""
    conflicts: list[str] = []
    return _merge(old_base, new_base, overlay, "", conflicts), conflicts


def _merge(old: Any, new: Any, mine: Any, path: str, conflicts: list[str]) -> Any:
    if _same(mine, old):
        return new
    if _same(new, old) or _same(new, mine):
        return mine
    if isinstance(new, dict) and isinstance(mine, dict):
        old = old if isinstance(old, dict) else {}
        merged = {
            key: _merge(*_versions(key, old, new, mine), f"{path}.{key}" if path else key, conflicts)
            for key in mine | new
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    both_lists = isinstance(new, list) and isinstance(mine, list)
    if both_lists and (versions := matched(old if isinstance(old, list) else [], new, mine)):
        return _merge_list(versions[0], versions[1], versions[2], path, conflicts)
    conflicts.append(path)
    return mine


def _merge_list(old: Document, new: Document, mine: Document, path: str, conflicts: list[str]) -> list[Any]:
    moved = reordered(old, mine)
    if moved and reordered(old, new) and reordered(new, mine):
        conflicts.append(path)
    merged = []
    for name in _interleaved(mine, new) if moved else _interleaved(new, mine):
        versions = _versions(name, old, new, mine)
        spelled_out = [{"field": entry} if isinstance(entry, str) else entry for entry in versions]
        entry = _merge(spelled_out[0], spelled_out[1], spelled_out[2], f"{path}[{name}]", conflicts)
        if entry is not _ABSENT:
            merged.append(name if entry == {"field": name} and name in versions[1:] else entry)
    return merged


def _interleaved(leading: Document, other: Document) -> list[str]:
    """The leading order, with each of the other's own entries after the entry that it follows there."""
    following: defaultdict[str | None, list[str]] = defaultdict(list)
    previous = None
    for name in other:
        if name in leading:
            previous = name
        else:
            following[previous].append(name)
    return [*following[None], *(name for first in leading for name in (first, *following[first]))]


def _versions(key: str, old: Document, new: Document, mine: Document) -> tuple[Any, Any, Any]:
    return old.get(key, _ABSENT), new.get(key, _ABSENT), mine.get(key, _ABSENT)


def _same(one: Any, other: Any) -> bool:
    return one is other or same(one, other)
