"""JSON in and out: `parse` for text that a caller wrote, `load` for text that Tenon stored."""

import codecs
import json
import re
from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal

Document: TypeAlias = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"nested more than {limits.NESTING} levels deep, which is the limit"

# Each value but the outermost follows a comma or an opening bracket that stands outside text.
_VALUE = r"""(?:(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+"|[\[{]\s*+[\]}])*+[,\[{])"""


class _Flaw:
    """Stands in the parsed tree where a value is unusable, so that the refusal can name the place."""

    def __init__(self, message: str) -> None:
        self.message = message


def decode(data: bytes, subject: str) -> str:
    try:
        return data.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError as error:
        message = f"{subject} is not UTF-8 text (at byte {error.start}). Save it as UTF-8."
        raise TenonError(Reason.INVALID_REQUEST, message) from None


def holds_more_than(count: int, text: str) -> bool:
    """Counts its values without building any."""
    return len(text) > count and re.match(f"{_VALUE}{{{count}}}+", text, re.DOTALL) is not None


def check_values(text: str, subject: str) -> None:
    if holds_more_than(limits.JSON_VALUES, text):
        raise too_many_values(subject)


def too_many_values(subject: str) -> TenonError:
    message = f"{subject} holds more than {limits.JSON_VALUES:,} values, which is the limit. Send it in parts."
    return TenonError(Reason.PAYLOAD_TOO_LARGE, message)


def parse(text: str, subject: str, *, one_line: bool = False) -> Any:
    """Refuses what could not be stored as it was meant: a repeated key, a number that a double would round."""
    check_values(text, subject)
    try:
        value = _DECODER.decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        line = "" if one_line else f"line {error.lineno}, "
        _refuse(subject, Issue(f"{line}column {error.colno}", error.msg, "malformed_json"))
    except RecursionError:
        _refuse(subject, Issue("", _TOO_DEEP, "malformed_json"))
    except ValueError:
        _refuse(subject, Issue("", "an integer has too many digits", "malformed_json"))
    if issue := _first_flaw(value, 1):
        _refuse(subject, issue)
    return value


def parse_document(text: str, subject: str, *, one_line: bool = False) -> Document:
    """With `one_line`, the text is a line of a file, and a refusal names only the column."""
    value = parse(text, subject, one_line=one_line)
    if not isinstance(value, dict):
        raise TenonError(Reason.INVALID_REQUEST, f"{subject} must be a JSON object.")
    return value


def load(text: str) -> Any:
    return msgspec.json.decode(text)


def dump(value: Any) -> str:
    """Compact, with keys in their order."""
    return msgspec.json.encode(value).decode()


def encode(value: Any) -> bytes:
    """As `dump`, in UTF-8. Python takes four bytes for every character of a text that has one emoji."""
    return msgspec.json.encode(value)


def _refuse(subject: str, issue: Issue) -> NoReturn:
    raise refusal(Reason.INVALID_REQUEST, f"{subject} is not usable JSON", [issue]) from None


def _object(pairs: list[tuple[str, Any]]) -> Document | _Flaw:
    document = dict(pairs)
    if len(document) == len(pairs):
        return document
    [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
    return _Flaw(f"the key {quoted(key)} appears twice")


def _decimal(text: str) -> int | float | _Flaw:
    """JSON has one kind of number, so `200.0` is the whole number 200."""
    number = float(text)
    try:
        if repr(number) == text or Decimal(repr(number)) == Decimal(text):
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    except InvalidOperation:  # an exponent beyond even Decimal's range
        pass
    return _Flaw(f"the number {quoted(text)} cannot be stored exactly")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_decimal, parse_constant=lambda name: _Flaw(f"{name} is not a JSON number")
)


def _first_flaw(value: Any, depth: int) -> Issue | None:
    kind = type(value)
    if kind is str:
        if not value.isascii() and _SURROGATE.search(value):
            return Issue("", "the text holds half of a surrogate pair", "malformed_json")
    elif kind is _Flaw:
        return Issue("", value.message, "malformed_json")
    elif kind is dict or kind is list:
        if depth > limits.NESTING:
            return Issue("", _TOO_DEEP, "malformed_json")
        for key, inner in value.items() if kind is dict else enumerate(value):
            if type(key) is str and not key.isascii() and (issue := _first_flaw(key, depth)):
                return issue
            if type(inner) is str and inner.isascii():  # as most values are
                continue
            if issue := _first_flaw(inner, depth + 1):
                return issue.under(key[:80] if isinstance(key, str) else f"[{key}]")
    return None
