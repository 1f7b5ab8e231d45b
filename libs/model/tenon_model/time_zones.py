"""IANA time zones, from the `tzdata` package and never from the host, so that every replica agrees."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache
from importlib import resources
from typing import Final
from zoneinfo import ZoneInfo

from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted

DEFAULT: Final = "UTC"

_SECOND = timedelta(seconds=1)


@cache
def _names() -> dict[str, str]:
    listed = resources.files("tzdata").joinpath("zones").read_text().split()
    return {name.lower(): name for name in listed if name != "Factory"}


def is_known(name: str) -> bool:
    """JavaScript reads a zone's name in any case."""
    return name.isascii() and name.lower() in _names()


def checked_name(name: str, refusal: Reason) -> str:
    """As IANA spells it."""
    if not is_known(name.strip()):
        raise TenonError(refusal, f"There is no time zone {quoted(name)}. Use an IANA name, such as Europe/Berlin.")
    return _names()[name.strip().lower()]


@cache
def zone(name: str) -> tzinfo:
    """For a name that has passed `checked_name`. An empty one is UTC."""
    if name in ("", DEFAULT):
        return UTC
    with resources.files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return ZoneInfo.from_file(file, name)


def local(instant: int, where: tzinfo) -> datetime:
    return clock.datetime_of(instant).astimezone(where)


def start_of_day(day: date, where: tzinfo) -> datetime:
    """Its first instant, in UTC. Where clocks skip midnight, that is when they jump. Raises OverflowError."""
    midnight = datetime.combine(day, time(), where)
    late, early = midnight.astimezone(UTC), midnight.replace(fold=1).astimezone(UTC)
    while late - early > _SECOND:  # only in a gap, whose start lies between the two readings
        middle = early + (late - early) // _SECOND // 2 * _SECOND
        early, late = (middle, late) if middle.astimezone(where).date() < day else (early, middle)
    return late
