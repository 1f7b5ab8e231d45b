"""Schemas for users' documents. A shape models the keys that Tenon acts on, and lets all others be."""

import difflib
from collections.abc import Sequence
from functools import cache
from itertools import compress, islice
from typing import Any, Final, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from tenon_model import limits
from tenon_model.caching import cached
from tenon_model.errors import Findings, Issue, quoted

UNKNOWN_KEY: Final = "is not a known key"

_KEYS = 100
"""A map with more holds data, and only its first keys are looked at for advice."""
_SCALARS = {str, bool, int, float}
_MESSAGES = {
    "missing": "is required",
    "extra_forbidden": UNKNOWN_KEY,
    "model_type": "must be an object",
    "dict_type": "must be an object",
    "list_type": "must be a list",
    "string_type": "must be text",
    "bool_type": "must be true or false",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
}


class Shape(BaseModel):
    """Attributes are snake_case and the document's keys camelCase. A validator refuses by raising ValueError."""

    model_config = ConfigDict(extra="allow", strict=True, frozen=True, alias_generator=to_camel, defer_build=True)


class ClosedShape(Shape):
    """A shape that refuses an unknown key, where a misspelt one would lift a restriction or change a result."""

    model_config = ConfigDict(extra="forbid")


S = TypeVar("S", bound=Shape)


def read(shape: type[S], document: Any) -> tuple[S | None, Findings]:
    """The document as a `shape`, or None and every error. A near miss of a known key is an advisory."""
    try:
        value = shape.model_validate(document)
    except ValidationError as error:
        if (count := error.error_count()) > limits.DESCRIBED_ISSUES:
            first = read(shape, start)[1].errors if (start := _beginning(document)) != document else []
            return None, Findings([Issue("", f"has {count:,} problems, too many to list", "schema"), *first])
        errors = [
            Issue(_path(document, problem["loc"], problem["type"]), _message(problem["type"], problem["msg"]), "schema")
            for problem in error.errors(include_url=False, include_input=False)
        ]
        return None, Findings(list(dict.fromkeys(errors)))
    return value, Findings(advisories=_near_misses(value, "", []))


def _beginning(value: Any) -> Any:
    """The document with its long lists and maps cut short, which still shows what kind of mistake it repeats."""
    if isinstance(value, dict):
        return {key: _beginning(inner) for key, inner in islice(value.items(), _KEYS)}
    return [_beginning(inner) for inner in value[:10]] if isinstance(value, list) else value


def _message(kind: str, text: str) -> str:
    return _MESSAGES.get(kind) or text.removeprefix("Value error, ").replace("Input should", "must")


def _path(document: Any, location: Sequence[int | str], kind: str) -> str:
    """Follows pydantic's location through the document, which drops the steps that only name a union's arm."""
    path = ""
    for position, step in enumerate(location, 1):
        if isinstance(document, list) and isinstance(step, int):
            path, document = f"{path}[{step}]", document[step]
        elif isinstance(document, dict) and (step in document or (kind == "missing" and position == len(location))):
            path, document = f"{path}.{str(step)[:80]}", document.get(step)
    return path.removeprefix(".")


def _near_misses(shape: Shape, path: str, found: list[Issue]) -> list[Issue]:
    keys = _keys(type(shape))
    for key in islice(shape.model_extra or (), _KEYS):
        if len(key) <= 40 and (meant := _closest(key, keys)):
            found.append(
                Issue(key, f"{quoted(key)} has no effect. Did you mean {quoted(meant)}?", "near_miss").under(path)
            )
    values = vars(shape).values()
    for key, value in compress(zip(keys, values, strict=True), values):  # this runs for every key of every document
        if (kind := type(value)) in _SCALARS:
            continue
        at = f"{path}.{key}" if path else key
        if kind is dict or kind is list:
            for step, inner in value.items() if kind is dict else enumerate(value):
                if _is_shape(inner):
                    _near_misses(inner, f"{at}.{step}" if kind is dict else f"{at}[{step}]", found)
        elif _is_shape(value):
            _near_misses(value, at, found)
    return found


def _is_shape(value: Any) -> bool:
    """`isinstance` would ask pydantic's metaclass, which is slow."""
    return Shape in type(value).__mro__


@cache
def _keys(shape: type[Shape]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in shape.model_fields.items())


@cached(2, per_character=1)
def _closest(key: str, known: tuple[str, ...]) -> str | None:
    folded = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(key.lower().replace("_", ""), folded, n=1, cutoff=0.8)
    return folded[matches[0]] if matches and not key.startswith("_") else None
