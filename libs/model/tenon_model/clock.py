"""Instants are stored as whole milliseconds since 1970, and shown as ISO 8601 in UTC."""

import time
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from typing import TypeVar

D = TypeVar("D", bound=date)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def datetime_of(instant: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=instant)


def iso(instant: int) -> str:
    return instant_text(datetime_of(instant))


def instant_text(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def add_months(day: D, months: int) -> D:
    """A month from 31 January is the last day of February."""
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return day.replace(year=year, month=month + 1, day=min(day.day, monthrange(year, month + 1)[1]))
