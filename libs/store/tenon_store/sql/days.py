"""The day that an instant falls on in a time zone. Both databases get the zone's offsets from here."""

from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import cache
from typing import NamedTuple

from tenon_model import time_zones

_FIRST, _LAST = datetime(1840, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
"""No clock was changed before the first. After the last, its offset holds."""
_STEP = timedelta(days=4)
"""No zone has changed its offset and changed it back in so short a time."""
_SECOND = timedelta(seconds=1)


class Offsets(NamedTuple):
    """A zone's offsets from UTC."""

    changes: list[str]
    """The instants at which it changes, as `2026-03-29T01:00:00` in UTC."""
    seconds: list[int]
    """Before the first change, and from each on."""


@cache
def offsets(name: str) -> Offsets:
    zone = time_zones.zone(name)
    found, at = Offsets([], [_offset(_FIRST, zone)]), _FIRST
    while at < _LAST:
        early, at = at, at + _STEP
        if _offset(at, zone) != found.seconds[-1]:
            while at - early > _SECOND:
                middle = early + (at - early) // _SECOND // 2 * _SECOND
                early, at = (middle, at) if _offset(middle, zone) == found.seconds[-1] else (early, middle)
            found.changes.append(at.isoformat()[:19])
            found.seconds.append(_offset(at, zone))
    return found


def _offset(instant: datetime, zone: tzinfo) -> int:
    return (instant.astimezone(zone).utcoffset() or timedelta()) // _SECOND


def local_day(instant: str | None, zone: str) -> str | None:
    """Of an instant as it is stored. It stays within the years 1 to 9999."""
    if instant is None:
        return None
    changes, seconds = offsets(zone)
    offset = seconds[bisect_right(changes, instant)]
    try:
        return (datetime.fromisoformat(instant) + offset * _SECOND).date().isoformat()
    except OverflowError:
        return (date.max if offset > 0 else date.min).isoformat()
