"""Turns the lists of one package in an artifact into checked items."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import Any

import msgspec

from tenon_model import limits
from tenon_model.errors import Findings, Issue, Reason, TenonError, fatal, quoted
from tenon_model.items.documents import as_stored, inspect_item, inspect_live_values, is_view_container, name_key
from tenon_model.items.types import ALL_TYPES, ItemType, check_name
from tenon_model.jsontext import Document
from tenon_model.packages.bundles import BundleItem
from tenon_model.packages.manifests import COLLECTIONS
from tenon_model.packages.views import FreeNames, expand_container
from tenon_model.structs import replace

_DEFAULT_LOCALE = "en-US"


class _Entry(msgspec.Struct):
    path: str
    body: Document
    expanded: bool = False
    """A view from a container. Its path is that of its `config`."""

    def locate(self, issue: Issue) -> Issue:
        if self.expanded:
            inside = issue.path.startswith("config")
            issue = replace(issue, path=issue.path.removeprefix("config").removeprefix(".") if inside else "")
        return issue.under(self.path)

    def rename(self, name: str) -> None:
        self.body = {"name": name, **self.body} | {"name": name}


def read_items(
    lists: Sequence[tuple[str, str, Any]], namespace: str, findings: Findings, room: int, *, inner_actions: bool
) -> dict[str, BundleItem]:
    """The sound items, by their paths. `lists` holds the path, key and value of each collection."""
    _require_room(room, (value for _, _, value in lists if isinstance(value, list)))
    entries: defaultdict[str, list[_Entry]] = defaultdict(list)
    for path, key, value in lists:
        entries[COLLECTIONS[key].name] += _entries(path, value, findings)
    named = (entry.body.get(key) for entry in entries["view"] for key in ("listViews", "formViews"))
    inner = (entry.body.get("actions") for entry in entries["object"])
    _require_room(room, (each for each in (*named, *inner) if isinstance(each, dict | list)))
    entries["view"] = list(_views(entries["view"], findings))
    if inner_actions:
        entries["action"] += _inner_actions(entries["object"], entries["action"], findings)
    _require_room(room, entries.values())
    _qualify_actions(entries["action"])
    _qualify_templates(entries["email_template"])
    _name_the_nameless(entries["seed"], lambda body: body.get("object"))
    _name_the_nameless(entries["translation"], lambda body: namespace)

    items: dict[str, BundleItem] = {}
    for kind in ALL_TYPES.values():
        first: dict[str, str] = {}
        for entry in entries[kind.name]:
            if len(findings.errors) >= limits.DESCRIBED_ISSUES:
                return items
            name = entry.body.get(name_key(kind))
            if isinstance(name, str) and first.setdefault(name, entry.path) != entry.path:
                message = f"the {kind.label.lower()} {quoted(name)} is already defined at {first[name]}"
                findings.errors.append(Issue(entry.path, message, "duplicate"))
            if item := _checked(kind, entry, findings):
                items[entry.path] = item
    return items


def has_actions_that_are_no_items(items: Sequence[BundleItem]) -> bool:
    """As an object has that was saved with actions inside it."""
    objects, actions = ([_Entry("", item.body) for item in items if item.type == kind] for kind in ("object", "action"))
    findings = Findings()
    return bool(_inner_actions(objects, actions, findings) or findings.errors)


def _require_room(room: int, lists: Iterable[Sized]) -> None:
    if sum(map(len, lists)) > room:
        message = f"The artifact holds more than {limits.ITEMS_PER_ARTIFACT:,} items, which is the limit. Split it."
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)


def _entries(path: str, value: Any, findings: Findings) -> Iterator[_Entry]:
    if value is not None and not isinstance(value, list):
        findings.errors.append(Issue(path, "must be a list", "schema"))
        return
    for index, body in enumerate(value or ()):
        if isinstance(body, dict):
            yield _Entry(f"{path}[{index}]", body)
        else:
            findings.errors.append(Issue(f"{path}[{index}]", "must be an object", "schema"))


def _views(entries: list[_Entry], findings: Findings) -> Iterator[_Entry]:
    for entry in entries:
        if is_view_container(entry.body):
            views, issues = expand_container(entry.body)
            findings.errors += [issue.under(entry.path) for issue in issues]
            yield from (_Entry(f"{entry.path}.{path}", body, expanded=True) for path, body in views)
        else:
            yield entry


def _inner_actions(objects: list[_Entry], listed: list[_Entry], findings: Findings) -> list[_Entry]:
    """The actions that stand only inside their object."""
    known = {(str(entry.body.get("objectName")), str(entry.body.get("name"))) for entry in listed}
    inner = []
    for holder in objects:
        for entry in _entries(f"{holder.path}.actions", holder.body.get("actions"), findings):
            owner, name = entry.body.get("objectName") or holder.body.get("name"), str(entry.body.get("name"))
            if known.isdisjoint({(str(owner), name), (str(owner), f"{owner}.{name}")}):
                inner.append(_Entry(entry.path, entry.body | {"objectName": owner}))
    return inner


def _namesakes(entries: list[_Entry]) -> Iterator[tuple[str, list[_Entry]]]:
    by_name: defaultdict[str, list[_Entry]] = defaultdict(list)
    for entry in entries:
        if isinstance(name := entry.body.get("name"), str):
            by_name[name].append(entry)
    return ((name, group) for name, group in by_name.items() if len(group) > 1)


def _qualify_actions(entries: list[_Entry]) -> None:
    """Several objects may each have an action of one name. Each then becomes `object.name`."""
    for name, group in _namesakes(entries):
        for entry in group:
            if isinstance(owner := entry.body.get("objectName"), str):
                entry.rename(f"{owner}.{name}")


def _qualify_templates(entries: list[_Entry]) -> None:
    """Among templates of one name, the default locale keeps it, or else the first. The others become `name.locale`."""
    for name, group in _namesakes(entries):
        locales = [str(entry.body.get("locale") or _DEFAULT_LOCALE) for entry in group]
        plain = _DEFAULT_LOCALE if _DEFAULT_LOCALE in locales else locales[0]
        for entry, locale in zip(group, locales, strict=True):
            if locale != plain:
                entry.rename(f"{name}.{re.sub('[^a-z0-9]', '_', locale.lower())}")


def _name_the_nameless(entries: list[_Entry], suggest: Callable[[Document], Any]) -> None:
    names = FreeNames({name for entry in entries if isinstance(name := entry.body.get("name"), str)})
    for entry in entries:
        if entry.body.get("name") is None:
            wanted = suggest(entry.body)
            entry.rename(names.take(wanted if isinstance(wanted, str) and wanted else "unnamed"))


def _checked(kind: ItemType, entry: _Entry, findings: Findings) -> BundleItem | None:
    key = name_key(kind)
    name = entry.body.get(key)
    body = as_stored(kind, name, entry.body) if isinstance(name, str) else entry.body
    found = inspect_item(kind, body)
    if not isinstance(name, str):
        problem = "is required" if key not in body else "must be text"
        errors = (
            found.errors if any(issue.path == key for issue in found.errors) else [Issue(key, problem), *found.errors]
        )
    else:
        # The registry judges the tolerated errors, since it knows whether the item is installed as it is.
        errors = fatal(found.errors) or fatal(inspect_live_values(kind, body, managed=True))
        try:
            check_name(kind, name)
        except TenonError as error:
            too_long = len(name) > (limits.NAME_LENGTH if kind.name == "object" else limits.KEY_LENGTH)
            errors = [
                Issue(key, error.message, "limit" if too_long else "name"),
                *(issue for issue in errors if issue.path != key),
            ]
    findings.errors += map(entry.locate, errors)
    findings.advisories += map(entry.locate, found.advisories)
    return BundleItem(kind.name, name, body, entry.locate) if isinstance(name, str) and not errors else None
