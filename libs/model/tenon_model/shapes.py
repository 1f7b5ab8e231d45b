"""Schemas for users' documents. A shape models the keys that Tenon acts on, and lets all others be."""

import difflib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from tenon_model import limits
from tenon_model.errors import Findings, Issue, quoted

_MESSAGES = {
    "missing": "is required",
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


S = TypeVar("S", bound=Shape)


def read(shape: type[S], document: Any) -> tuple[S | None, Findings]:
    """The document as a `shape`, or None and every error. A near miss of a known key is an advisory."""
    try:
        value = shape.model_validate(document)
    except ValidationError as error:
        if (count := error.error_count()) > limits.DESCRIBED_ISSUES:
            return None, Findings([Issue("", f"has {count:,} problems, too many to list. Try a small part", "schema")])
        errors = [
            Issue(_path(document, problem["loc"], problem["type"]), _message(problem["type"], problem["msg"]), "schema")
            for problem in error.errors(include_url=False, include_input=False)
        ]
        return None, Findings(list(dict.fromkeys(errors)))
    return value, Findings(advisories=list(_near_misses(value)))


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


def _near_misses(value: Any) -> Iterator[Issue]:
    if isinstance(value, Shape):
        kind = type(value)
        for key in value.model_extra or ():
            if len(key) <= 40 and (meant := _closest(key, _keys(kind))):
                yield Issue(key, f"{quoted(key)} has no effect. Did you mean {quoted(meant)}?", "near_miss")
        for name, key in zip(kind.model_fields, _keys(kind), strict=True):
            if isinstance(inner := getattr(value, name), Shape | dict | list):
                yield from (issue.under(key) for issue in _near_misses(inner))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, Shape):
                yield from (issue.under(key) for issue in _near_misses(inner))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            if isinstance(inner, Shape):
                yield from (issue.under(f"[{index}]") for issue in _near_misses(inner))


@cache
def _keys(shape: type[Shape]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in shape.model_fields.items())


@lru_cache(maxsize=4096)
def _closest(key: str, known: tuple[str, ...]) -> str | None:
    folded = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(key.lower().replace("_", ""), folded, n=1, cutoff=0.8)
    return folded[matches[0]] if matches and not key.startswith("_") else None
