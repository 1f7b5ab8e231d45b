"""The functions that ObjectStack adds to CEL."""

import math
import operator
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Final

from tenon_model import clock, numbers
from tenon_model.expressions import strings
from tenon_model.expressions.evaluation import running
from tenon_model.expressions.operators import decimal, instant, ordered


def _today() -> datetime:
    """The zone's date. Like every date, it stands for its midnight in UTC."""
    evaluation = running.get()
    return datetime.combine(evaluation.now.astimezone(evaluation.zone).date(), time(), UTC)


def _add_days(start: Any, days: Any) -> datetime:
    return instant(start) + timedelta(days=int(decimal(days)))


def _round(value: Any) -> numbers.Number:
    """A half goes up."""
    return numbers.nearest(Decimal(math.floor(decimal(value) + Decimal("0.5"))))


def _length(value: Any) -> int:
    value = clock.instant_text(value) if isinstance(value, datetime) else value
    return len(value) if isinstance(value, str | list | dict) else 0


def _extreme(wins: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    return lambda left, right: left if right is None or (left is not None and ordered(wins, left, right)) else right


def _milliseconds(value: Any, zone: Any = None) -> int:
    """Of a duration, all of them. Of an instant, those past its second, which no zone changes."""
    return (
        int(value / timedelta(milliseconds=1)) if isinstance(value, timedelta) else instant(value).microsecond // 1000
    )


DATABASE_FUNCTIONS: Final = frozenset(
    {
        *("now", "today", "daysFromNow", "daysAgo", "daysBetween", "addDays", "date", "datetime"),
        *("abs", "round", "floor", "ceil", "min", "max", "isBlank", "coalesce"),
    }
)
"""Those that a database can compute too."""

FUNCTIONS: Final[dict[str, Callable[..., Any]]] = strings.FUNCTIONS | {
    "now": lambda: running.get().now,
    "today": _today,
    "daysFromNow": lambda days: _add_days(_today(), days),
    "daysAgo": lambda days: _add_days(_today(), -int(decimal(days))),
    "daysBetween": lambda start, end: _round((instant(end) - instant(start)) / timedelta(days=1)),
    "addDays": _add_days,
    "addMonths": lambda start, months: clock.add_months(instant(start), int(decimal(months))),
    "date": instant,
    "datetime": instant,
    "getMilliseconds": _milliseconds,
    "abs": lambda value: numbers.nearest(abs(decimal(value))),
    "round": _round,
    "floor": lambda value: numbers.nearest(Decimal(math.floor(decimal(value)))),
    "ceil": lambda value: numbers.nearest(Decimal(math.ceil(decimal(value)))),
    "min": _extreme(operator.le),
    "max": _extreme(operator.ge),
    "isBlank": lambda value: value is None or value in ("", []),
    "isEmpty": lambda value: _length(value) == 0,
    "coalesce": lambda value, fallback: fallback if value is None else value,
    "len": _length,
}
