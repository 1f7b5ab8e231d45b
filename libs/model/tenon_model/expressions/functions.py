"""What Tenon adds to CEL: ObjectStack's functions, and arithmetic in which whole and decimal numbers mix."""

import calendar
import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Final

from tenon_model import clock, numbers
from tenon_model.patterns import regex

_WORK: Final = 1_000_000
"""Values that one evaluation may build or read in loops. Sixteen characters count as one."""


class ExpressionError(Exception):
    """An expression does not compile, or has no value for these variables."""


@dataclass(slots=True)
class Evaluation:
    now: datetime
    work_left: int = _WORK


running: ContextVar[Evaluation] = ContextVar("evaluation")


def charged(value: Any) -> Any:
    """Counts a value against the evaluation's budget, so that no expression grows or loops without bound."""
    evaluation = running.get()
    evaluation.work_left -= 1 + (len(value) // 16 if isinstance(value, str | bytes | bytearray) else 0)
    if evaluation.work_left < 0:
        raise ExpressionError("it takes too much work")
    if isinstance(value, list | dict):
        for inner in value.items() if isinstance(value, dict) else value:
            charged(list(inner) if isinstance(inner, tuple) else inner)
    return value


def _decimal(value: Any) -> Decimal:
    if type(value) not in (int, float):
        raise ExpressionError("null is not a number" if value is None else "a number was expected")
    return numbers.decimal_of(value)


def _arithmetic(apply: Callable[[Any, Any], Any], *others: type) -> Callable[[Any, Any], Any]:
    """Numbers are computed as decimals: 0.1 + 0.2 is 0.3. `others` are the further types that the operator takes."""

    def compute(left: Any, right: Any) -> Any:
        if isinstance(left, others) and isinstance(right, others):
            return charged(apply(left, right))
        result = apply(_decimal(left), _decimal(right))
        number = numbers.nearest(result)
        whole = type(left) is type(right) is int and apply is not operator.truediv
        if not math.isfinite(number) or (whole and numbers.decimal_of(number) != result):
            raise ExpressionError("the result is too large")
        return number

    return compute


def _instant(value: Any) -> datetime:
    instant: datetime = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)


def _comparison(apply: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def compare(left: Any, right: Any) -> bool:
        if isinstance(left, datetime) or isinstance(right, datetime):
            return apply(_instant(left), _instant(right))
        return apply(left, right)

    return compare


def _today() -> datetime:
    return running.get().now.replace(hour=0, minute=0, second=0, microsecond=0)


def _add_days(start: Any, days: Any) -> datetime:
    return _instant(start) + timedelta(days=int(_decimal(days)))


def _add_months(start: Any, months: Any) -> datetime:
    instant = _instant(start)
    year, month = divmod(instant.year * 12 + instant.month - 1 + int(_decimal(months)), 12)
    return instant.replace(year=year, month=month + 1, day=min(instant.day, calendar.monthrange(year, month + 1)[1]))


def _round(value: Any) -> numbers.Number:
    """A half goes up."""
    return numbers.nearest(Decimal(math.floor(_decimal(value) + Decimal("0.5"))))


def _text(value: Any) -> str:
    if isinstance(value, datetime):
        return clock.instant_text(_instant(value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else charged(str(value))


def _join(parts: Any, separator: str) -> str:
    kept = [text for part in parts if (text := _text(part).strip())]
    for _ in kept:
        charged(separator)
    return separator.join(kept)


def _length(value: Any) -> int:
    return len(value) if isinstance(value, str | list | dict) else 0


def _extreme(choose: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: right if left is None else left if right is None else choose(left, right)


OPERATORS: Final[dict[str, Callable[..., Any]]] = {
    "_+_": _arithmetic(operator.add, str, bytes, bytearray, list, datetime, timedelta),
    "_-_": _arithmetic(operator.sub, datetime, timedelta),
    "_*_": _arithmetic(operator.mul),
    "_/_": _arithmetic(operator.truediv),
    "_%_": _arithmetic(operator.mod),
}

DATE_COMPARISONS: Final[dict[str, Callable[..., Any]]] = {
    "_==_": _comparison(operator.eq),
    "_!=_": _comparison(operator.ne),
    "_<_": _comparison(operator.lt),
    "_<=_": _comparison(operator.le),
    "_>_": _comparison(operator.gt),
    "_>=_": _comparison(operator.ge),
}
"""Stand in where one side is a date written as text, which CEL would not compare with a date."""

FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {
    "now": lambda: running.get().now,
    "today": _today,
    "daysFromNow": lambda days: _add_days(_today(), days),
    "daysAgo": lambda days: _add_days(_today(), -days),
    "daysBetween": lambda start, end: _round((_instant(end) - _instant(start)) / timedelta(days=1)),
    "addDays": _add_days,
    "addMonths": _add_months,
    "date": _instant,
    "datetime": _instant,
    "abs": lambda value: numbers.nearest(abs(_decimal(value))),
    "round": _round,
    "floor": lambda value: numbers.nearest(Decimal(math.floor(_decimal(value)))),
    "ceil": lambda value: numbers.nearest(Decimal(math.ceil(_decimal(value)))),
    "min": _extreme(min),
    "max": _extreme(max),
    "upper": lambda value: _text(value).upper(),
    "lower": lambda value: _text(value).lower(),
    "trim": lambda value: _text(value).strip(),
    "contains": lambda value, part: _text(part) in _text(value),
    "startsWith": lambda value, part: _text(value).startswith(_text(part)),
    "endsWith": lambda value, part: _text(value).endswith(_text(part)),
    "matches": lambda value, pattern: bool(regex(_text(pattern)).search(_text(value))),
    "joinNonEmpty": _join,
    "isBlank": lambda value: value is None or value in ("", []),
    "isEmpty": lambda value: _length(value) == 0,
    "coalesce": lambda value, fallback: fallback if value is None else value,
    "len": _length,
}
