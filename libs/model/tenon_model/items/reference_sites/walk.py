"""The walk that finds each name in a document, and the parts from which each type's rule is built.

A rule looks at one value. It passes over whatever has another form than it expects, so no document can break it.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from tenon_model import limits
from tenon_model.expressions import record_fields, source_of
from tenon_model.objects.paths import TargetOf, followed

Steps: TypeAlias = tuple[str | int, ...]
Rule: TypeAlias = Callable[["Walk", Any, Steps, str | None], None]
"""Takes the walk, a value, the steps to it, and the object whose fields a bare field name means there.

Inside a nested filter, that is an object and the lookups that lead on from it: `ticket.customer`.
"""

_PATH_END = 200
_NOT_A_NAME = re.compile(r"[{*$]")
_TEXT_OR_FIELD = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|(?<![\w.])(\w++)\.\??(\w+)""")


class TooManyNamesError(ValueError):
    """A document names more than the limit allows."""


class ReferenceSite(NamedTuple):
    """Where a document names an item, or a field of an object."""

    type: str
    name: str
    field: str | None
    steps: Steps
    """To the text that holds the name. With `in_key`, the text is the last step itself."""
    span: tuple[int, int] | None
    """Of the name within the text. None if another place covers it."""
    in_key: bool
    holder: Steps
    """To the part of the document that makes no sense without the field: a column, a condition."""
    binding: bool
    via: tuple[str, ...] = ()
    """The lookups that lead from the named object to the field's own, which the document does not name."""


class Walk:
    """Collects the binding places. With `mentions` it also collects those that only follow a rename."""

    def __init__(self, *, mentions: bool) -> None:
        self.mentions = mentions
        self.binding = True
        self.sites: list[ReferenceSite] = []
        self.parent_sites: list[ReferenceSite] = []
        """The fields read on `parent`. Each `name` is the object whose master that is, which extensions may decide."""
        self.path_sites: list[ReferenceSite] = []
        """The fields that are reached through lookups."""
        self.expressions: list[tuple[Steps, str]] = []
        """The CEL that Tenon stores but does not evaluate."""

    def item(self, type_name: str, name: Any, at: Steps, *, in_key: bool = False, written: str | None = None) -> None:
        if isinstance(name, str) and name and not _NOT_A_NAME.search(name):
            self.sites.append(
                ReferenceSite(type_name, name, None, at, (0, len(written or name)), in_key, at, self.binding)
            )

    def field(
        self, owner: str | None, text: Any, at: Steps, holder: Steps, in_key: bool = False, start: int = 0
    ) -> None:
        """A field's name, or a dotted path through lookups."""
        if owner and isinstance(text, str):
            root, *via = owner.split(".")
            for name in text.split(".", limits.LOOKUP_DEPTH + 1):
                if not name or _NOT_A_NAME.search(name) or len(via) > limits.LOOKUP_DEPTH:
                    break
                span = start, start + len(name)
                self.add(ReferenceSite("object", root, name, at, span, in_key, holder, self.binding, tuple(via)))
                start, via = span[1] + 1, [*via, name]

    def add(self, site: ReferenceSite) -> None:
        (self.path_sites if site.via else self.sites).append(site)
        # One text can name any number.
        if len(self.sites) + len(self.path_sites) > limits.ITEM_VALUES and not self.mentions:
            raise TooManyNamesError(f"names more than {limits.ITEM_VALUES:,} items and fields, which is the limit")

    def reached(self, target_of: TargetOf) -> list[ReferenceSite]:
        """The `path_sites`, each under the object that its lookups lead to."""
        return [site._replace(name=followed(site.name, site.via, target_of) or "") for site in self.path_sites]

    def evaluated(self, owner: str | None, value: Any, at: Steps, *variables: str) -> None:
        """An expression that Tenon evaluates, in which the variables stand for a record of the owner."""
        if owner and (source := source_of(value)):
            names = {name for variable in variables if variable in source for name in record_fields(source, variable)}
            self.sites += [
                ReferenceSite("object", owner, name, at, None, False, at, self.binding) for name in sorted(names)
            ]
            self.uses(owner, value, at, *variables)

    def on_parent(self, owner: str | None, value: Any, at: Steps) -> None:
        if owner and (source := source_of(value)) and "parent" in source:
            names = sorted(record_fields(source, "parent"))
            self.parent_sites += [ReferenceSite("object", owner, name, at, None, False, at, True) for name in names]

    def uses(self, owner: str | None, value: Any, at: Steps, *variables: str) -> None:
        """Mentions each `variable.field` in an expression's text."""
        if owner and self.mentions:
            steps = at if isinstance(value, str) else (*at, "source")
            # A formatting rule goes with its condition. Anything else outlives its `visibleWhen`.
            holder = at[:-1] if at[-1] == "condition" and len(at) > 1 and isinstance(at[-2], int) else at
            self.sites += [
                ReferenceSite("object", owner, use[2], steps, use.span(2), False, holder, False)
                for use in _TEXT_OR_FIELD.finditer(source_of(value) or "")
                if use[1] in variables
            ]


def path_of(steps: Steps) -> str:
    path = ""
    for step in steps:
        path += f"[{step}]" if isinstance(step, int) else f".{step[: limits.KEY_LENGTH]}"
    # Each reference keeps its path, so a deep one would be stored over and over.
    return (path if len(path) <= 2 * _PATH_END else f"{path[:_PATH_END]}...{path[-_PATH_END:]}").removeprefix(".")


def dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_owner(name: Any) -> str | None:
    """The object, if its fields can be known. Those of the platform's `sys_` objects cannot."""
    return name if isinstance(name, str) and not name.startswith("sys_") and not _NOT_A_NAME.search(name) else None


def keys(table: Mapping[str, Rule] = {}, /, **more: Rule) -> Rule:
    """A rule for each key of a map. Given a list, it applies to each entry."""
    rules = {**table, **more}

    def by_key(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                if rule := rules.get(key):
                    rule(walk, inner, (*at, key), owner)
        elif isinstance(value, list):
            for index, inner in enumerate(value):
                by_key(walk, inner, (*at, index), owner)

    return by_key


def each(rule: Rule) -> Rule:
    """For one value, or a list of them."""

    def by_entry(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if isinstance(value, list):
            for index, inner in enumerate(value):
                rule(walk, inner, (*at, index), owner)
        else:
            rule(walk, value, at, owner)

    return by_entry


def values(rule: Rule) -> Rule:
    def by_value(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                rule(walk, inner, (*at, key), owner)

    return by_value


def both(*rules: Rule) -> Rule:
    def in_sequence(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        for rule in rules:
            rule(walk, value, at, owner)

    return in_sequence


def by_type(**rules: Rule) -> Rule:
    """Picks a rule by the `type` of the map."""

    def picked(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if isinstance(kind := dig(value, "type"), str) and (rule := rules.get(kind)):
            rule(walk, value, at, owner)

    return picked


def mention(rule: Rule) -> Rule:
    """What the rule finds follows a rename, but need not exist."""

    def loosely(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if walk.mentions:
            binding, walk.binding = walk.binding, False
            rule(walk, value, at, owner)
            walk.binding = binding

    return loosely


def about(key: str, table: Mapping[str, Rule] = {}, /, **more: Rule) -> Rule:
    """Like `keys`, for a map that names an object under `key` and speaks of that object's fields."""
    rule = keys({key: item("object"), **table}, **more)
    return each(lambda walk, value, at, owner: rule(walk, value, at, as_owner(dig(value, key) or owner)))


def item(type_name: str, built_in: frozenset[str] = frozenset()) -> Rule:
    """The name of an item, or a list of them. Built-in names are no items."""

    def named(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        if isinstance(value, str) and value not in built_in:
            walk.item(type_name, value, at)

    return each(named)


def item_keys(type_name: str, rule: Rule | None = None) -> Rule:
    """A map whose keys name items. In a map of objects, the rule sees each value as being about its object."""

    def named(walk: Walk, value: Any, at: Steps, owner: str | None) -> None:
        for key, inner in value.items() if isinstance(value, dict) else ():
            walk.item(type_name, key, (*at, key), in_key=True)
            if rule:
                rule(walk, inner, (*at, key), as_owner(key))

    return named


def unowned(rule: Rule) -> Rule:
    """For a part that does not speak of the surrounding object's fields."""
    return lambda walk, value, at, _: rule(walk, value, at, None)
