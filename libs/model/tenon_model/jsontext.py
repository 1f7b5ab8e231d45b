"""JSON in and out: `parse` for text that a caller wrote, `load` for text that Tenon stored."""

import codecs
import json
import json.scanner
import re
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.admission.interpreter import give_way, yield_after, yielding
from tenon_model.errors import Issue, Reason, TenonError, quoted, refusal

Document: TypeAlias = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"nested more than {limits.NESTING} levels deep, which is the limit"

_PIECE = 64 * 1024
"""Characters that are scanned in one call of C, during which no other thread runs."""
_MEMBERS_AT_ONCE = 20_000
"""That are parsed, or put into a dict, in one such call."""
_NO_WHITESPACE = str.maketrans("", "", " \t\n\r")


class _Flaw:
    """Stands in the parsed tree where a value is unusable, so that the refusal can name the place."""

    def __init__(self, message: str) -> None:
        self.message = message


def decode(data: bytes, subject: str) -> str:
    try:
        return yielding(data.removeprefix(codecs.BOM_UTF8).decode())
    except UnicodeDecodeError as error:
        message = f"{subject} is not UTF-8 text (at byte {error.start}). Save it as UTF-8."
        raise TenonError(Reason.INVALID_REQUEST, message) from None


def holds_more_than(count: int, text: str) -> bool:
    """Counts its values without building any. Each but the outermost follows a comma or an opening bracket."""
    if len(text) <= count:
        return False
    found, last = 0, ""
    for piece in _outside_strings(text):
        found += piece.count(",") + piece.count("[") + piece.count("{")
        piece = last + piece.translate(_NO_WHITESPACE)
        found -= piece.count("[]") + piece.count("{}")
        last = piece[-1:]
        if found > count:  # the last bracket may yet prove empty
            return True
    return found >= count


def _outside_strings(text: str) -> Iterator[str]:
    """The text in pieces, with each string cut down to one quote."""
    inside, escape = 0, ""
    for start in range(0, len(text), _PIECE):
        give_way()
        piece, escape = escape + text[start : start + _PIECE], ""
        if "\\" in piece:
            piece = piece.replace("\\\\", "").replace('\\"', "")
            escape = "\\" if piece.endswith("\\") else ""
        if '"' in piece:
            parts = piece.split('"')
            outside, inside = parts[inside::2], (inside + len(parts) - 1) % 2
            yield '"'.join(outside) + '"' * inside
        elif not inside:
            yield piece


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
        value = (_python_decoder() if _is_flat(text) else _DECODER).decode(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        line = "" if one_line else f"line {error.lineno}, "
        _refuse(subject, Issue(f"{line}column {error.colno}", error.msg, "malformed_json"))
    except RecursionError:
        _refuse(subject, Issue("", _TOO_DEEP, "malformed_json"))
    except ValueError:
        _refuse(subject, Issue("", "an integer has too many digits", "malformed_json"))
    yield_after(len(text))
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
    value = msgspec.json.decode(text)
    yield_after(len(text))
    return value


def dump(value: Any) -> str:
    """Compact, with keys in their order."""
    return yielding(encode(value).decode())


def encode(value: Any) -> bytes:
    """As `dump`, in UTF-8. Python takes four bytes for every character of a text that has one emoji."""
    return yielding(msgspec.json.encode(value))


def _refuse(subject: str, issue: Issue) -> NoReturn:
    raise refusal(Reason.INVALID_REQUEST, f"{subject} is not usable JSON", [issue]) from None


def _object(pairs: list[tuple[str, Any]]) -> Document | _Flaw:
    give_way()
    document = dict(pairs if len(pairs) <= _MEMBERS_AT_ONCE else (pair for pair in pairs))  # which lets others run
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


def _is_flat(text: str) -> bool:
    """Whether very many values come between two ends of objects, which is where C's parser lets other threads run."""
    run = 0
    for piece in _outside_strings(text) if len(text) > 8 * _PIECE else ():
        run = 0 if "}" in piece else run + piece.count(",")
        if run > _MEMBERS_AT_ONCE:
            return True
    return False


def _python_decoder() -> json.JSONDecoder:
    """Slower, but other threads run meanwhile. Its scanner alone would take the digits of any script."""

    def number(convert: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda text: convert(text) if text.isascii() else _DECODER.parse_constant(quoted(text))

    decoder: Any = json.JSONDecoder(
        object_pairs_hook=_object,
        parse_int=number(int),
        parse_float=number(_decimal),
        parse_constant=_DECODER.parse_constant,
    )
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder  # type: ignore[no-any-return]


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
        give_way()
        for key, inner in value.items() if kind is dict else enumerate(value):
            if type(key) is str and not key.isascii() and (issue := _first_flaw(key, depth)):
                return issue
            if type(inner) is str and inner.isascii():  # as most values are
                continue
            if issue := _first_flaw(inner, depth + 1):
                return issue.under(key[:80] if isinstance(key, str) else f"[{key}]")
    return None
