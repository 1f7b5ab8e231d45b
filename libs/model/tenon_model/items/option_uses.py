"""Where a document names one of a field's options: in a filter, a state machine, a record or an expression."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from tenon_model.filters import FIELD
from tenon_model.items.reference_sites.rules import walk_item
from tenon_model.items.reference_sites.walk import ReferenceSite, Steps
from tenon_model.jsontext import Document
from tenon_model.objects.paths import TargetOf
from tenon_model.objects.renames import OptionMoves

FieldMoves: TypeAlias = Mapping[tuple[str, str], OptionMoves]
"""By object and field."""

_TEXT = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')"""
_OPERAND = rf"(?:{_TEXT}|[\[(](?:\s*+{_TEXT}\s*+,?+)++\s*+[\])])"
_OPERATOR = r"\s*+(?:[=!]==?+|=|<>|(?i:not\s++in|in)\b)\s*+"
_NAME = r"(?<![\w.])[\w.?]++"
_TOKENS = re.compile(
    rf"(?P<left>{_NAME}){_OPERATOR}(?P<after>{_OPERAND})|(?P<before>{_OPERAND})(?:{_OPERATOR}(?P<right>{_NAME}))?"
)
_LITERAL = re.compile(_TEXT)
_PROSE = frozenset({"label", "description", "message", "title", "placeholder", "inlineHelpText"})
_LOGIC = ("flow", "hook", "action")


class OptionUse(NamedTuple):
    """One place that names an option."""

    object: str
    field: str
    value: str
    steps: Steps
    span: tuple[int, int]
    in_key: bool = False
    certain: bool = True
    """False for code that has the field's name and the value, but may mean something else by them."""


def option_uses(type_name: str, body: Document, moves: FieldMoves, target_of: TargetOf) -> list[OptionUse]:
    """Of the options that move."""
    if type_name == "translation":
        return []
    walk = walk_item(type_name, body, mentions=True)
    reached = walk.reached(target_of)
    sites = [site for site in (*walk.sites, *reached) if site.field]
    uses = [
        OptionUse(site.name, site.field, value, steps, (0, len(value)), in_key)
        for site in sites
        if site.field and (site.name, site.field) in moves
        for steps, value, in_key in _operands(type_name, body, site)
    ]
    if type_name != "seed":  # its records are data
        objects = {site.name for site in (*walk.sites, *reached) if site.type == "object"}
        spans = {(site.steps, site.span[1]): site.name for site in sites if site.span and not site.in_key}
        texts = list(_texts(body, ()))
        if any(text == "*" and "object" in steps[-2:] for steps, text in texts):  # a policy or a hook on every object
            objects |= {"*", *(name for name, _ in moves)}
        for steps, text in texts:
            if ("'" in text or '"' in text) and steps[-1] not in _PROSE:
                uses += _in_code(text, steps, moves, spans, objects, type_name in _LOGIC)
    return [use for use in dict.fromkeys(uses) if use.value in moves[use.object, use.field]]


def _operands(type_name: str, body: Document, site: ReferenceSite) -> Iterator[tuple[Steps, str, bool]]:
    """What the field is compared with or set to."""
    around, places = site.steps[:-1], []
    holder = _at(body, around)
    if site.in_key:
        places = [] if type_name.startswith("object") and len(site.steps) == 2 else [site.steps]
    elif isinstance(holder, dict) and site.steps[-1] == "field":
        places = [(*around, key) for key in ("value", "transitions", "initialStates") if key in holder]
        states = holder.get("transitions")
        yield from (((*around, "transitions", key), key, True) for key in states or () if isinstance(states, dict))
    elif isinstance(holder, list) and site.steps == (*site.holder, 0):
        places = [(*around, position) for position in range(2, len(holder))]
    for place in places:
        yield from ((steps, text, False) for steps, text in _texts(_at(body, place), place) if FIELD not in steps)


def _in_code(
    text: str,
    steps: Steps,
    moves: FieldMoves,
    spans: Mapping[tuple[Steps, int], str],
    objects: set[str],
    is_logic: bool,
) -> Iterator[OptionUse]:
    """`spans` has the object of each field name whose object is known, by where the name ends."""
    named = [key for key in moves if re.search(rf"\b{re.escape(key[1])}\b", text)]
    for token in _TOKENS.finditer(text) if named else ():
        side, operand = ("left", "after") if token["left"] else ("right", "before")
        path = (token[side] or "").replace("?", "").split(".")
        known = spans.get((steps, token.end(side)))
        for name, field in named:
            if known:
                meant, certain = (known, path[-1]) == (name, field), True
            elif path[-1] == field:
                meant = name in objects or len(path) > 2 or path[0] == "parent"
                certain = (
                    is_logic and objects == {name} and path[:-1] in ([], ["record"], ["previous"], ["ctx", "input"])
                )
            else:  # a variable may hold the field's value, and a lone text be given to it
                meant, certain = name in objects and len(path) == 1, False
            for literal in _LITERAL.finditer(text, *token.span(operand)) if meant else ():
                span = literal.start() + 1, literal.end() - 1
                yield OptionUse(name, field, literal[0][1:-1], steps, span, certain=certain)


def _at(value: Any, steps: Steps) -> Any:
    for step in steps:
        value = value[step]
    return value


def _texts(value: Any, at: Steps) -> Iterator[tuple[Steps, str]]:
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(inner, (*at, key))
