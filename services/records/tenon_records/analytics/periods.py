"""Ranges of days, and the periods that records are grouped by."""

from datetime import date, timedelta
from typing import Any

import msgspec

from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import FilterTokens
from tenon_records.query.parameters import malformed

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = {"day": 1, "week": 7}
_DAYS_PER_MONTH = 365.25 / 12
_NAMED = {
    **{day: (day, day) for day in ("today", "yesterday")},
    **{
        f"{word}_{unit}": (f"{which}_{unit}_start", f"{which}_{unit}_end")
        for word, which in (("this", "current"), ("last", "last"))
        for unit in ("week", *_MONTHS)
    },
    **{f"last_{days}_days": (f"{days}_days_ago", "today") for days in (7, 30, 90)},
}


class DateRange(msgspec.Struct, frozen=True):
    """Two days or instants, as ISO text. Both are included."""

    first: str
    last: str

    @classmethod
    def of(cls, given: Any, tokens: FilterTokens) -> "DateRange":
        if isinstance(given, str):
            given = [f"{{{token}}}" for token in _NAMED[given]] if given in _NAMED else [given, given]
        try:
            if isinstance(given, list) and len(given) == 2:
                ends = tokens.resolved(given)
                if all(_day(end).isoformat() == end[:10] for end in ends) and ends[0][:10] <= ends[1][:10]:
                    return cls(*ends)
        except (TypeError, ValueError, KeyError):
            pass
        message = f"{quoted(given)} is no `dateRange`. Give [first, last] as dates, or one of: {', '.join(_NAMED)}."
        raise TenonError(Reason.INVALID_REQUEST, message)

    @property
    def days(self) -> int:
        return (_day(self.last) - _day(self.first)).days + 1

    def earlier(self, kind: str) -> "DateRange":
        def moved(end: str) -> str:
            day = clock.add_months(_day(end), -12) if kind == "previousYear" else _day(end) - timedelta(self.days)
            return day.isoformat() + end[10:]

        try:
            return DateRange(moved(self.first), moved(self.last))
        except (OverflowError, ValueError):
            malformed("The range to compare with would begin before the year 1.")

    def counterpart(self, period: str, granularity: str, kind: str) -> str:
        """What a period of the earlier range is shown beside. One with no counterpart, as 29 February, stays itself."""
        try:
            if kind == "previousYear":
                _start(later := f"{int(period[:4]) + 1:04}{period[4:]}", granularity)
                return later
            length = _DAYS.get(granularity) or _MONTHS[granularity] * _DAYS_PER_MONTH
            steps = round(self.days / length)
            if not steps and _period(_day(self.first), granularity) == _period(_day(self.last), granularity):
                before = self.earlier(kind)
                steps = int(_period(_day(before.last), granularity) != _period(_day(self.last), granularity))
            return _period(_after(_start(period, granularity), granularity, steps), granularity)
        except (OverflowError, ValueError):
            return period


def bounds(period: str, granularity: str) -> tuple[date, date]:
    """Its first day, and that of the next. Raises ValueError or OverflowError at the calendar's ends."""
    return (start := _start(period, granularity)), _after(start, granularity, 1)


def _day(text: str) -> date:
    return date.fromisoformat(text[:10])


def _start(period: str, granularity: str) -> date:
    year = int(period[:4])
    if granularity == "week":
        return date.fromisocalendar(year, int(period[6:]), 1)
    if granularity == "quarter":
        return date(year, 3 * int(period[6:]) - 2, 1)
    return _day(f"{period}-01-01")


def _period(day: date, granularity: str) -> str:
    if granularity == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if granularity == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[granularity]]


def _after(start: date, granularity: str, steps: int) -> date:
    if granularity in _DAYS:
        return start + timedelta(steps * _DAYS[granularity])
    return clock.add_months(start, steps * _MONTHS[granularity])
