"""CEL's operators, widened. Whole numbers, decimals and numeric text mix, and so do instants and dates.

A date is text, such as `2026-04-08`. Beside an instant or a duration it stands for its midnight in UTC.
"""

import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from typing import Any, Final

from tenon_model import clock, numbers
from tenon_model.expressions.evaluation import ExpressionError, charged, unusable

_DATED = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9:.]+(?:Z|[+-][0-9:]+)?)?")
_TIME = re.compile(r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?")
_NUMERIC = re.compile(r"\s*+[+-]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]{1,3})?\s*")
_NUMBERS = (int, float)
_EXACT = Context(prec=1_000)
"""A result is rounded only once, to the nearest number, as it is where a database computes it."""
_DIVIDE = Context(prec=60).divide


def is_temporal(text: str) -> bool:
    """Whether the text is written as a date, an instant or a time of day."""
    return bool(_DATED.fullmatch(text) or _TIME.fullmatch(text))


def decimal(value: Any) -> Decimal:
    if type(value) in _NUMBERS:
        return numbers.decimal_of(value)
    if isinstance(value, str) and _NUMERIC.fullmatch(value):
        return Decimal(value)
    raise unusable(value)


def instant(value: Any) -> datetime:
    """A number counts milliseconds since 1970."""
    if type(value) in _NUMBERS:
        return clock.datetime_of(int(value))
    if not isinstance(value, datetime | str):
        raise unusable(value)
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
    except ValueError:
        raise ExpressionError("a text is not a date") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def instant_if_dated(value: Any) -> Any:
    try:
        return instant(value) if isinstance(value, str) and _DATED.fullmatch(value) else value
    except ExpressionError:
        return value


def comparable(left: Any, right: Any) -> tuple[Any, Any]:
    """Both as instants, or as times of day to the same precision, if both are that."""
    if isinstance(left, str) and isinstance(right, str) and _TIME.fullmatch(left) and _TIME.fullmatch(right):
        return left + "00:00:00.000000000"[len(left) :], right + "00:00:00.000000000"[len(right) :]
    first, second = instant_if_dated(left), instant_if_dated(right)
    return (first, second) if isinstance(first, datetime) and isinstance(second, datetime) else (left, right)


def _computed(apply: Callable[[Any, Any], Any], left: Any, right: Any) -> numbers.Number:
    """As decimals, so that 0.1 + 0.2 is 0.3."""
    if left is None or right is None or (isinstance(left, str) and isinstance(right, str)):
        raise unusable(left, right)
    result = apply(decimal(left), decimal(right))
    number = numbers.nearest(result)
    is_rounded = apply is not _DIVIDE and numbers.decimal_of(number) != result
    if not math.isfinite(number) or (is_rounded and _is_whole(left) and _is_whole(right)):
        raise ExpressionError("the result is too large")
    return number


def _is_whole(value: Any) -> bool:
    return type(value) in _NUMBERS and numbers.is_integer(numbers.nearest(numbers.decimal_of(value)))


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, timedelta) or isinstance(right, timedelta):
        return _in_time(operator.add, left, right)
    if isinstance(left, str | datetime) and isinstance(right, str | datetime) and str in (type(left), type(right)):
        left, right = (side if isinstance(side, str) else clock.instant_text(side) for side in (left, right))
    if isinstance(left, str | bytes | bytearray | list) and type(left) is type(right):
        return charged(left + right)  # type: ignore[operator]
    return _computed(_EXACT.add, left, right)


def _subtract(left: Any, right: Any) -> Any:
    if isinstance(instant_if_dated(left), datetime | timedelta):
        return _in_time(operator.sub, left, right)
    return _computed(_EXACT.subtract, left, right)


def _in_time(apply: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if left is None or right is None:
        raise unusable(left, right)
    return apply(instant_if_dated(left), instant_if_dated(right))


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_equal(inner, right[key]) for key, inner in left.items())
    if isinstance(left, bool) != isinstance(right, bool):
        return False
    left, right = comparable(left, right)
    return bool(left == right)


def ordered(apply: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        return apply(left, right)
    if left is not None and right is not None and (type(left) in _NUMBERS or type(right) in _NUMBERS):
        return apply(decimal(left), decimal(right))
    left, right = comparable(left, right)
    if type(left) is not type(right) or left is None or isinstance(left, list | dict):
        raise unusable(left, right)
    return apply(left, right)


def _within(value: Any, container: Any) -> bool:
    if not isinstance(container, list | dict):
        raise unusable(container)
    return any(_equal(value, member) for member in container)


OPERATORS: Final[dict[str, Callable[..., Any]]] = {
    "_+_": _add,
    "_-_": _subtract,
    "_*_": lambda left, right: _computed(_EXACT.multiply, left, right),
    "_/_": lambda left, right: _computed(_DIVIDE, left, right),
    "_%_": lambda left, right: _computed(_EXACT.remainder, left, right),
    "_<_": lambda left, right: ordered(operator.lt, left, right),
    "_<=_": lambda left, right: ordered(operator.le, left, right),
    "_>_": lambda left, right: ordered(operator.gt, left, right),
    "_>=_": lambda left, right: ordered(operator.ge, left, right),
}

EQUALITIES: Final[dict[str, Callable[..., Any]]] = {
    "_==_": _equal,
    "_!=_": lambda left, right: not _equal(left, right),
    "@in": _within,
}
"""CEL's own are faster, and serve where one side is certainly no date or time."""
