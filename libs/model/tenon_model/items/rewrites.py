"""Makes a document follow items and fields that were renamed or removed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from tenon_model.items.option_uses import FieldMoves, option_uses
from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.reference_sites.walk import ReferenceSite, Steps
from tenon_model.jsontext import Document
from tenon_model.objects.paths import TargetOf

_GONE = object()


def rewrite_references(
    type_name: str,
    body: Document,
    *,
    items: Mapping[tuple[str, str], str] = {},
    fields: Mapping[tuple[str, str], str | None] = {},
    target_of: TargetOf = lambda *_: None,
) -> Document:
    """`items` maps (type, name) to a new name, and renames the document itself if it is listed.

    `fields` maps (object, field), both by their old names, to a new name. None drops what needs the field.
    `target_of` follows a path's lookups, by their old names too.
    """
    edits = _Edits()
    walk = walk_item(type_name, body, mentions=True)
    reached = walk.reached(target_of)
    for site in (*walk.sites, *reached):
        if site.field is None:
            if name := items.get((site.type, site.name)):
                edits.rename(site, _as_written(site, name))
        elif (site.name, site.field) in fields:
            if name := fields[site.name, site.field]:
                edits.rename(site, name)
            else:
                edits.drop(site.holder)
    rewritten: Document = edits.applied(body, ())
    return rewritten


def rewrite_options(type_name: str, body: Document, moves: FieldMoves, target_of: TargetOf) -> Document:
    """Where it is certain that the option is meant."""
    edits = _Edits()
    for use in option_uses(type_name, body, moves, target_of) if moves else ():
        if use.certain:
            site = ReferenceSite("object", use.object, use.field, use.steps, use.span, use.in_key, (), False)
            edits.rename(site, moves[use.object, use.field][use.value])
    rewritten: Document = edits.applied(body, ())
    return rewritten


def without_parts(body: Document, parts: Iterable[Steps]) -> Document:
    edits = _Edits()
    for steps in parts:
        edits.drop(steps)
    rest: Document = edits.applied(body, ())
    return rest


def _as_written(site: ReferenceSite, name: str) -> str:
    """A view that was named without its object stays so, unless its new name has no such part."""
    short = site.span is not None and site.span[1] < len(site.name)
    return name.partition(".")[2] or name if short else name


class _Edits:
    def __init__(self) -> None:
        self._renames: defaultdict[tuple[Steps, bool], dict[tuple[int, int], str]] = defaultdict(dict)
        self._drops: set[Steps] = set()
        self._touched: set[Steps] = set()

    def rename(self, site: ReferenceSite, name: str) -> None:
        if site.span:
            self._renames[site.steps, site.in_key][site.span] = name
            self._touch(site.steps)

    def drop(self, steps: Steps) -> None:
        if steps:
            self._drops.add(steps)
            self._touch(steps)

    def applied(self, value: Any, at: Steps) -> Any:
        if at not in self._touched:
            return value
        if at in self._drops:
            return _GONE
        if isinstance(value, str):
            return self._respelled(value, at, in_key=False)
        if not isinstance(value, dict | list):  # only its key changes
            return value
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        kept = [(key, new) for key, inner in entries if (new := self.applied(inner, (*at, key))) is not _GONE]
        # An emptied branch of a filter would match every row or none.
        branch = at and (isinstance(at[-1], int) or at[-1].startswith("$"))
        if branch and len(kept) < len(value) and kept in ([], [(0, "and")], [(0, "or")]):
            return _GONE
        if isinstance(value, dict):
            return {self._respelled(str(key), (*at, key), in_key=True): new for key, new in kept}
        return [new for _, new in kept]

    def _touch(self, steps: Steps) -> None:
        self._touched.update(steps[:length] for length in range(len(steps) + 1))

    def _respelled(self, text: str, at: Steps, *, in_key: bool) -> str:
        parts, position = [], 0
        for (start, end), name in sorted(self._renames.get((at, in_key), {}).items()):
            parts += [text[position:start], name]
            position = end
        return "".join([*parts, text[position:]])
