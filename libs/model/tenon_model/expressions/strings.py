"""The functions on text and bytes. Positions count characters, as `size` does."""

import base64
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Final

from tenon_model import clock, jsontext, numbers, patterns
from tenon_model.errors import TenonError
from tenon_model.expressions.evaluation import TOO_MUCH_WORK, ExpressionError, charged, running, spend, unusable

_OUT_OF_RANGE = "a position is out of range"


def _written(value: Any) -> str:
    """An instant is written as it is served, and a number without an exponent."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return clock.instant_text(value)
    if isinstance(value, timedelta):
        return f"{_written(value.total_seconds())}s"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return numbers.plain(numbers.nearest(Decimal(repr(value))))
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    raise unusable(value)


def _lenient(value: Any) -> str:
    """ObjectStack's own functions take null as empty text, and a list as its members with commas between."""
    if isinstance(value, list):
        return ",".join(map(_lenient, value))
    return "" if value is None else charged(_written(value))


def _text(value: Any) -> str:
    if not isinstance(value, str | datetime):
        raise unusable(value)
    return charged(_written(value))  # type: ignore[no-any-return]


def _bytes(value: Any) -> bytes:
    if not isinstance(value, bytes | bytearray):
        raise unusable(value)
    return bytes(charged(value))


def _whole(value: Any) -> int:
    if type(value) not in (int, float) or value != int(value):
        raise unusable(value)
    return int(value)


def _position(value: Any, first: int, last: int) -> int:
    if not first <= (position := _whole(value)) <= last:
        raise ExpressionError(_OUT_OF_RANGE)
    return position


def _substring(value: Any, start: Any, end: Any = ...) -> str:
    text = _text(value)
    start = _position(start, 0, len(text))
    return text[start:] if end is ... else text[start : _position(end, start, len(text))]


def _index_of(value: Any, part: Any, start: Any = ...) -> int:
    text, part = _text(value), _text(part)
    return text.find(part, 0 if start is ... else _position(start, 0, len(text) - bool(part)))


def _last_index_of(value: Any, part: Any, start: Any = ...) -> int:
    text, part = _text(value), _text(part)
    spend(len(text) * len(part) // 256)  # a search backwards is quadratic at worst
    return text.rfind(part, 0, None if start is ... else _position(start, 0, len(text) - bool(part)) + len(part))


def _split(value: Any, separator: Any, most: Any = -1) -> list[str]:
    text, separator, most = _text(value), _text(separator), _whole(most)
    spend(text.count(separator))
    parts = text.split(separator) if separator else list(text)
    return [*parts[: most - 1], separator.join(parts[most - 1 :])] if 0 < most < len(parts) else parts if most else []


def _joined(parts: list[str], separator: str) -> str:
    spend(len(parts) * (1 + len(separator) // 16))
    return separator.join(parts)


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise unusable(value)
    return value


def _matches(value: Any, pattern: Any) -> bool:
    try:
        return patterns.regex(_lenient(pattern)).is_in(_lenient(value), running.get().backtracking)
    except ValueError:
        raise ExpressionError("a pattern is not a regular expression") from None
    except patterns.TooMuchWorkError:
        raise ExpressionError(TOO_MUCH_WORK) from None


def _json(value: Any) -> Any:
    try:
        return charged(jsontext.parse(_bytes(value).decode(), ""))
    except (TenonError, UnicodeError):
        raise ExpressionError("a text is not JSON") from None


FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {
    "string": _written,
    "upper": lambda value: _lenient(value).upper(),
    "lower": lambda value: _lenient(value).lower(),
    "trim": lambda value: _lenient(value).strip(),
    "contains": lambda value, part: _lenient(part) in _lenient(value),
    "startsWith": lambda value, part: _lenient(value).startswith(_lenient(part)),
    "endsWith": lambda value, part: _lenient(value).endswith(_lenient(part)),
    "matches": _matches,
    "joinNonEmpty": lambda parts, separator: _joined(
        [text for part in _list(parts) if (text := _lenient(part).strip())], _text(separator)
    ),
    # Despite their names, ObjectStack's two change the case of every script.
    "upperAscii": lambda value: _text(value).upper(),
    "lowerAscii": lambda value: _text(value).lower(),
    "substring": _substring,
    "indexOf": _index_of,
    "lastIndexOf": _last_index_of,
    "split": _split,
    "join": lambda parts, separator="": _joined(list(map(_text, _list(parts))), _text(separator)),
    "json": _json,
    "hex": lambda value: _bytes(value).hex(),
    "base64": lambda value: base64.b64encode(_bytes(value)).decode(),
    "at": lambda value, position: _bytes(value)[_position(position, 0, len(value) - 1)],
}
