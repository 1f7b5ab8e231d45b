"""Versions, and npm's ranges over them."""

import operator
import re
from functools import lru_cache
from typing import Any

from tenon_model import limits
from tenon_model.caching import cached

_VERSION = re.compile(r"(0|[1-9][0-9]{0,14})(\.(0|[1-9][0-9]{0,14})){2}")
_COMPARISONS = {
    "": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_version(text: str) -> bool:
    """Three whole numbers, as in `1.4.0`."""
    return _VERSION.fullmatch(text) is not None


def version_key(version: str) -> tuple[int, ...]:
    """Sorts versions that pass `is_version`."""
    return tuple(int(part) for part in version.split("."))


def is_range(text: str) -> bool:
    return _range(text) is not None


def satisfies(version: str, range: str) -> bool:  # noqa: A002
    """False if either cannot be read."""
    return is_version(version) and len(range) <= limits.KEY_LENGTH and _satisfies(version, range)


def admits_major(text: str, major: int) -> bool:
    """Whether any version of that major lies in the range, which must pass `is_range`."""
    # If there is such a version, the lowest is the major's first, or at or just above one of the range's bounds.
    bounds = [bound.semver for arm in _range(text).set for bound in arm if bound.value]
    lowest = [f"{major}.{at.minor}.{at.patch + step}" for at in bounds if at.major == major for step in (0, 1)]
    return any(satisfies(version, text) for version in (f"{major}.0.0", *lowest))


@lru_cache(maxsize=65_536)  # its keys are short, and a resolution cannot afford to weigh them
def _satisfies(version: str, text: str) -> bool:
    """The library reads the range. Its own test reads the version anew each time, which a resolution cannot afford."""
    parsed, key = _range(text), (*version_key(version), True)
    return parsed is not None and any(all(_within(key, bound) for bound in arm if bound.value) for arm in parsed.set)


def _within(key: tuple[int, ...], bound: Any) -> bool:
    at = bound.semver  # a pre-release, which only a bound can be, comes before its version
    return bool(_COMPARISONS[bound.operator](key, (at.major, at.minor, at.patch, not at.prerelease)))


def _range(text: str) -> Any:
    return _parsed(text) if len(text) <= limits.KEY_LENGTH and text.isascii() else None


@cached(16, per_character=600)
def _parsed(text: str) -> Any:
    import nodesemver  # compiles some forty patterns, which a boot need not wait for

    words = text.replace(",", " ").split()
    try:
        return nodesemver.make_range("*" if words == ["latest"] else " ".join(words), loose=False)
    except ValueError:
        return None
