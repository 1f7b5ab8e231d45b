"""Filter tokens: operands such as `{today}` and `{current_user_id}`, which stand for the time and the caller."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, Final

import msgspec

from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted

LITERAL: Final = "$literal"
"""`{"$literal": "{draft}"}` is an operand that is taken as it stands."""

_TOKEN = re.compile(r"\$?\{([^{}]+)\}")
_PERIOD = re.compile(r"(?:(current|last|next)_)?(week|month|quarter|year)_(start|end)")
_DISTANCE = re.compile(r"([0-9]+)_(minute|hour|day|week|month|year)s?_(ago|from_now)")
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_NAMES = {"current_user_id", "current_org_id", "now", *_DAYS}


class FilterTokens(msgspec.Struct, frozen=True):
    """The values of the tokens in one call."""

    now: int
    user_id: str | None
    organization_id: str | None
    zone: tzinfo = UTC
    """In which days begin and end."""

    def resolved(self, operand: Any) -> Any:
        """An operand, or a list of them, with each token replaced by its value."""
        return [self._one(each) for each in operand] if isinstance(operand, list) else self._one(operand)

    def _one(self, operand: Any) -> Any:
        if is_literal(operand):
            return operand[LITERAL]
        if (name := _name(operand)) is None:
            return operand
        if not is_known(operand):
            raise TenonError(Reason.FILTER_TOKEN_UNKNOWN, unknown_message(operand), token=name[:80])
        try:
            value, cause = self._value(name), "you act for no organization. Choose one first"
        except (OverflowError, ValueError):
            value, cause = None, "it lies outside the years 1 to 9999"
        if value is None:
            message = f"The filter token {quoted(operand)} has no value: {cause}."
            raise TenonError(Reason.FILTER_TOKEN_UNRESOLVED, message, token=name[:80])
        return value

    def _value(self, name: str) -> str | None:
        if name in ("current_user_id", "current_org_id"):
            return self.user_id if name == "current_user_id" else self.organization_id
        now = clock.datetime_of(self.now)
        today = now.astimezone(self.zone).date()
        if name in _DAYS:
            return _moved(today, _DAYS[name], "day").isoformat()
        if period := _PERIOD.fullmatch(name):
            which, unit, edge = period.groups()
            start = _moved(_start(today, unit), {"last": -1, "next": 1}.get(which, 0), unit)
            return (start if edge == "start" else _moved(start, 1, unit) - timedelta(days=1)).isoformat()
        if distance := _DISTANCE.fullmatch(name):
            count, unit = int(distance[1]) * (-1 if distance[3] == "ago" else 1), distance[2]
            if unit not in ("minute", "hour"):
                return _moved(today, count, unit).isoformat()
            now += timedelta(**{f"{unit}s": count})
        return self._instant(now)

    def _instant(self, instant: datetime) -> str:
        """With the zone's offset, because a date field is compared with the day that the text begins with."""
        return instant.astimezone(self.zone).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def is_literal(operand: Any) -> bool:
    return isinstance(operand, dict) and operand.keys() == {LITERAL}


def is_known(token: str) -> bool:
    name = _name(token) or ""
    return name in _NAMES or bool(_PERIOD.fullmatch(name) or _DISTANCE.fullmatch(name))


def tokens_in(where: Any) -> Iterator[str]:
    """The tokens that a filter in any notation holds, known or not."""
    if isinstance(where, list | dict):
        if not is_literal(where):
            for inner in where.values() if isinstance(where, dict) else where:
                yield from tokens_in(inner)
    elif _name(where):
        yield where


def unknown_message(token: str) -> str:
    return (
        f"There is no filter token {quoted(token)}. Use {{current_user_id}}, {{current_org_id}}, or a date such as "
        f'{{today}}, {{last_month_end}} or {{30_days_ago}}. To compare with the text, write {{"{LITERAL}": TEXT}}.'
    )


def _name(operand: Any) -> str | None:
    return match[1] if isinstance(operand, str) and (match := _TOKEN.fullmatch(operand)) else None


def _start(day: date, unit: str) -> date:
    """A week starts on Monday."""
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return date(day.year, day.month - (day.month - 1) % _MONTHS[unit], 1)


def _moved(day: date, count: int, unit: str) -> date:
    return clock.add_months(day, count * _MONTHS[unit]) if unit in _MONTHS else day + timedelta(**{f"{unit}s": count})
