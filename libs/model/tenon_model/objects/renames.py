"""What `renamedFrom` means, and how the values of renamed options move."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from tenon_model.jsontext import Document

OptionMoves: TypeAlias = dict[str, str]
"""The new value of each option that gets one. All move at once, so two may swap."""


def earlier_names(body: Document) -> tuple[str, ...]:
    """Of an object, a field or an option. In a stored document the key may hold anything."""
    if (earlier := body.get("renamedFrom")) is None:
        return ()
    return tuple(each for each in (earlier if isinstance(earlier, list) else [earlier]) if isinstance(each, str))


def option_names(field: Document) -> dict[str, tuple[str, ...]]:
    """Each option's value, with its earlier ones."""
    return {option["value"]: earlier_names(option) for option in field.get("options") or ()}


def option_moves(before: Document, after: Document) -> OptionMoves:
    """Between two definitions of a field. An earlier name acts once, in the change that first states it."""
    was, now = option_names(before), option_names(after)
    moves: OptionMoves = {}
    for value, earlier in now.items():
        inherited = {name for each in earlier for name in was.get(each, ())}
        for old in earlier:
            if old == value or old in was.get(value, ()):
                continue
            # A value that is in use again stays, if an earlier rename has emptied it already.
            if old not in now or (old in was and old not in inherited):
                moves.setdefault(old, value)
    return moves


def option_moves_back(before: Document, after: Document) -> OptionMoves:
    """To a lower version that never was live. A merge into an option that it has too cannot be undone."""
    was, now = option_names(before), option_names(after)
    moves = {}
    for value, earlier in was.items():
        kept = [old for old in earlier if old in now and old != value and old not in now.get(value, ())]
        kept += [each for each in now.keys() - was.keys() if set(now[each]) & set(earlier)]
        if kept and (value not in now or kept[0] in was):
            moves[value] = kept[0]
    return moves


def moved(value: Any, moves: Mapping[str, str]) -> Any:
    """A field's value. A list holds options that merge once."""
    if moves and isinstance(value, list) and all(isinstance(one, str) for one in value):
        return list(dict.fromkeys(moves.get(one, one) for one in value))
    return moves.get(value, value) if isinstance(value, str) else value


def composed(first: Mapping[str, str], then: Mapping[str, str]) -> OptionMoves:
    both = {**then, **{old: then.get(new, new) for old, new in first.items()}}
    return {old: new for old, new in both.items() if old != new}


def inverted(moves: Mapping[str, str], options: Iterable[str]) -> OptionMoves:
    """Back to `options`. A merged value stays if it is one of them, and else becomes the first that it came from."""
    back: OptionMoves = {}
    for old in sorted(options, key=lambda each: each in moves):
        back.setdefault(moves.get(old, old), old)
    return {new: old for new, old in back.items() if old != new}
