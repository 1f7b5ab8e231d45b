"""The schedules of flows and jobs, and the sweeps that run on them: their schema, and when they tick."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Annotated, Any, Final, TypeAlias

import msgspec
from pydantic import Field, model_validator

from tenon_model import clock, limits, time_zones
from tenon_model.errors import Issue, Reason, ToleratedIssue, quoted
from tenon_model.jsontext import Document
from tenon_model.shapes import ClosedShape, read

_DAILY_SWEEP: Final = "0 8 * * *"
_CENTURY_DAYS = 36_525
_CRON_LENGTH = 1_000
_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_QUARTERS = [timezone(timedelta(minutes=minutes)) for minutes in (0, 15, 30, 45)]
"""Every zone is whole hours away from one of these."""
_KEYS = {"cron": ("expression", "timezone"), "interval": ("intervalMs",), "once": ("at",)}


class Cron(msgspec.Struct, frozen=True):
    """A schedule that ticks at the local times which an expression matches."""

    fields: tuple[str, ...]
    """Six, of which the seconds come first."""
    zone_name: str = ""
    """Empty for each organization's own."""

    @property
    def is_at_set_times(self) -> bool:
        """Then a local time ticks once, also where clocks skip or repeat it. Other expressions follow real time."""
        return self.fields[0].isdigit() and not any(field.startswith("*") for field in self.fields[1:3])

    def zone(self, own: tzinfo) -> tzinfo:
        return time_zones.zone(self.zone_name) if self.zone_name else own

    def next_tick(self, after: int, zone: tzinfo) -> int | None:
        return next((tick for tick in self._ticks(after, zone, reverse=False) if tick > after), None)

    def last_tick(self, after: int, until: int, zone: tzinfo) -> int | None:
        if (first := self.next_tick(after, zone)) is None or first > until:
            return None
        return max(first, next((tick for tick in self._ticks(until + 1, zone, reverse=True) if tick <= until), first))

    def next_anywhere(self, after: int) -> int | None:
        """No organization has a tick before this, whatever its zone is or becomes."""
        if self.zone_name:
            return self.next_tick(after, UTC)
        hourly = Cron((*self.fields[:2], "*", "*", "*", "*"))
        return min(tick for zone in _QUARTERS if (tick := hourly.next_tick(after, zone)))

    def _ticks(self, start: int, zone: tzinfo, *, reverse: bool) -> Iterator[int]:
        from cronsim import CronSim

        # cronsim treats set times so only in an expression of five fields.
        fields, shift = (self.fields[1:], 1000 * int(self.fields[0])) if self.is_at_set_times else (self.fields, 0)
        for tick in CronSim(" ".join(fields), time_zones.local(start - shift, self.zone(zone)), reverse):
            yield round(tick.timestamp() * 1000) + shift


class Interval(msgspec.Struct, frozen=True):
    """A schedule that ticks at equal distances. Its `after` is always a tick, or the instant at which it began."""

    milliseconds: int

    def last_tick(self, after: int, until: int, zone: tzinfo) -> int | None:
        return until - (until - after) % self.milliseconds if until - after >= self.milliseconds else None

    def next_anywhere(self, after: int) -> int | None:
        return after + self.milliseconds


class Once(msgspec.Struct, frozen=True):
    """A schedule with a single tick."""

    at: int

    def last_tick(self, after: int, until: int, zone: tzinfo) -> int | None:
        return self.at if after < self.at <= until else None

    def next_anywhere(self, after: int) -> int | None:
        return self.at if after < self.at else None


Schedule: TypeAlias = Cron | Interval | Once
"""`last_tick` is the latest in a stretch of time that excludes its start, for an organization in that zone."""

_Days = Annotated[int, Field(ge=-_CENTURY_DAYS, le=_CENTURY_DAYS)]


class Sweep(ClosedShape):
    """The records whose date lies so many days from a given day. A misspelt `filter` would match too many."""

    object: Annotated[str, Field(min_length=1)]
    date_field: Annotated[str, Field(pattern="^[^$]")]
    offset_days: Annotated[list[_Days], Field(min_length=1, max_length=limits.SWEEP_OFFSETS)] | None = None
    within_days: _Days | None = None
    filter: dict[str, Any] | None = None
    max_records: Annotated[int, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _has_one_window(self) -> "Sweep":
        if (self.offset_days is None) == (self.within_days is None):
            raise ValueError("needs either `offsetDays` or `withinDays`")
        return self

    def conditions(self, day: date) -> list[Document]:
        """The filters that a record must all match."""
        spans = [(each, each) for each in self.offset_days] if self.offset_days else [(0, self.within_days or 0)]
        windows = [
            {self.date_field: {"$between": [(day + timedelta(days)).isoformat() for days in sorted(span)]}}
            for span in spans
        ]
        return [{"$or": windows}, *([self.filter] if self.filter else [])]


def declared_schedule(start: Document) -> Any:
    """Of a start node's config. None if it has none."""
    given = start.get("schedule")
    return _DAILY_SWEEP if given is None and start.get("timeRelative") is not None else given


def parse_schedule(given: Any) -> Schedule:
    """Raises ValueError, whose message ends with the remedy."""
    if isinstance(given, str) or (isinstance(given, dict) and given.get("dialect") == "cron"):
        return _cron(given, None)
    if not isinstance(given, dict) or not isinstance(kind := given.get("type"), str) or kind not in _KEYS:
        raise ValueError("is no schedule. Give a cron expression, or an object of `type` cron, interval or once.")
    if unknown := sorted(given.keys() - {"type", *_KEYS[kind]}):
        raise ValueError(f"has the unknown key {quoted(unknown[0])}. Use: {', '.join(_KEYS[kind])}.")
    if kind == "cron":
        return _cron(given.get("expression"), given.get("timezone"))
    return _interval(given.get("intervalMs")) if kind == "interval" else _once(given.get("at"))


def schedule_issues(given: Any) -> Iterator[Issue]:
    try:
        parse_schedule(given)
    except ValueError as error:
        yield ToleratedIssue("schedule", str(error), "schedule")


def trigger_issues(start: Document) -> Iterator[Issue]:
    """Of a start node's config. An empty `secret` must not pass for none, and leave the hook open."""
    if (given := declared_schedule(start)) is not None:
        yield from schedule_issues(given)
    if start.get("timeRelative") is not None:
        for issue in read(Sweep, start["timeRelative"])[1].errors:
            yield ToleratedIssue(issue.path, f"{issue.message}. Mend it.", issue.code).under("timeRelative")
    if "secret" in start and not (isinstance(start["secret"], str) and start["secret"].strip()):
        yield ToleratedIssue("secret", "must be text, and not blank. Give it a value, or leave it out.")
    if not (isinstance(hook := start.get("hookId", "default"), str) and re.fullmatch(r"[\w-][\w.~-]{0,199}", hook)):
        yield ToleratedIssue("hookId", "must be one segment of a path. Use letters, digits, `-` and `_`.")


def _cron(expression: Any, zone: Any) -> Cron:
    from cronsim import CronSim, CronSimError

    text = expression.get("source") if isinstance(expression, dict) else expression
    if not isinstance(text, str) or len(text) > _CRON_LENGTH or not text.isascii():
        raise ValueError("has no cron expression. Give one such as '0 8 * * *'.")
    if zone is not None and not (isinstance(zone, str) and time_zones.is_known(zone)):
        raise ValueError(f"has the unknown time zone {quoted(zone)}. Use an IANA name, such as Europe/Berlin.")
    fields = _NICKNAMES.get(text.strip().lower(), text).split()
    try:
        next(CronSim(" ".join(fields), clock.datetime_of(0)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "no day matches it"
        raise ValueError(f"{quoted(text)} is no cron expression: {cause}. Give one such as '0 8 * * *'.") from None
    return Cron(("0", *fields)[-6:], time_zones.checked_name(zone, Reason.INVALID_METADATA) if zone else "")


def _interval(milliseconds: Any) -> Interval:
    if type(milliseconds) is not int or not limits.LEAST_INTERVAL_MS <= milliseconds <= _CENTURY_DAYS * 86_400_000:
        raise ValueError(f"has no usable `intervalMs`. Give a whole number from {limits.LEAST_INTERVAL_MS:,} on.")
    return Interval(milliseconds)


def _once(text: Any) -> Once:
    with suppress(TypeError, ValueError):
        if (at := datetime.fromisoformat(text)).tzinfo:
            return Once(round(at.timestamp() * 1000))
    raise ValueError("has no usable `at`. Give a time with its offset, such as 2030-01-31T12:00:00Z.")
