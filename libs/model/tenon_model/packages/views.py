"""Expands an artifact's view container, which holds all the views of one object, into one item for each."""

from typing import Any

from tenon_model.errors import Issue
from tenon_model.items.reference_sites.walk import dig, path_of
from tenon_model.jsontext import Document

_KINDS = (("list", "listViews", "default"), ("form", "formViews", "form"))
"""The key of the default view, the key of the named ones, and the name for a default view that has none."""


class FreeNames:
    """Hands out each name once. Later takers get `name_2`, `name_3` and so on."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = taken
        self._last: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._last[wanted] = self._last.get(wanted, 1) + 1
            name = f"{wanted}_{self._last[wanted]}"
        self._taken.add(name)
        return name


def expand_container(container: Document) -> tuple[list[tuple[str, Document]], list[Issue]]:
    """Each view as an item, with the path in the container of its `config`; or what is wrong with the container."""
    if issues := _issues(container):
        return [], issues
    if not (name := _object_name(container)):
        return [], [Issue("object", "is required, since none of the container's views names its object", "schema")]
    names = FreeNames(set())
    shared = {"protection": container["protection"]} if "protection" in container else {}
    items: list[tuple[str, Document]] = []
    for kind, named_key, default_key in _KINDS:
        views = [(path_of((named_key, key)), key, view) for key, view in (container.get(named_key) or {}).items()]
        default = 0
        if (view := container.get(kind)) is not None:
            twins = [index for index, (_, _, other) in enumerate(views) if _signature(other) == _signature(view)]
            default = twins[-1] if twins else len(views)
            if not twins:
                views.append((kind, view.get("name") or default_key, view))
        for index, (path, key, view) in enumerate(views):
            item = {"name": names.take(f"{name}.{key}"), "object": name, "viewKind": kind}
            label = {"label": view["label"]} if "label" in view else {}
            marks = {"isDefault": True} if index == default else {}
            items.append((path, {**item, **label, "config": view, "order": len(items), **marks, **shared}))
    return items, []


def _issues(container: Document) -> list[Issue]:
    parts = [(key, container[key]) for kind in _KINDS for key in kind[:2] if container.get(key) is not None]
    for _, named_key, _ in _KINDS:
        if isinstance(named := container.get(named_key), dict):
            parts += [(path_of((named_key, key)), view) for key, view in named.items()]
    return [Issue(path, "must be an object", "schema") for path, part in parts if not isinstance(part, dict)]


def _object_name(container: Document) -> str | None:
    views = [container.get("list"), container.get("form")]
    views += [view for _, named_key, _ in _KINDS for view in (container.get(named_key) or {}).values()]
    candidates = [container.get("object"), *(dig(view, "data", "object") for view in views), container.get("name")]
    return next((name for name in candidates if isinstance(name, str) and name), None)


def _signature(view: Document) -> tuple[Any, ...]:
    # Two forms seldom differ in type, label or number of columns, so their sections count too.
    return view.get("type"), view.get("label"), view.get("columns"), view.get("sections")
