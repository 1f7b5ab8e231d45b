"""The values that a filter or a row policy compares a field with."""

import re
from contextlib import suppress
from datetime import UTC, date, timedelta, tzinfo
from typing import Any

from tenon_model import clock, numbers, time_zones
from tenon_model.objects.field_types import TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import DAY, READERS

_TIME_OF_DAY = re.compile(rf"({DAY.pattern})[T ].+")


def operand_span(field: Field, operand: Any, zone: tzinfo = UTC) -> tuple[Any, Any]:
    """The first and the last value that the operand stands for. Raises BadValueError.

    Beside instants, a date is that whole day in the zone.
    """
    if field.kind is Kind.DATETIME and isinstance(operand, str) and DAY.fullmatch(operand):
        return _whole_day(date.fromisoformat(READERS[Kind.DATE](operand)), zone)
    if field.kind in TEXTUAL:  # compared as it is, since part of an address is no address
        value = READERS[Kind.TEXT](numbers.plain(operand) if type(operand) in (int, float) else operand)
    elif field.kind in (Kind.DATE, Kind.DATETIME):
        value = _temporal(field.kind, operand, zone)
    else:
        value = READERS[field.kind](operand)
    return value, value


def _whole_day(day: date, zone: tzinfo) -> tuple[str, str]:
    first, last = "0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59.999Z"
    with suppress(OverflowError):
        first = clock.instant_text(time_zones.start_of_day(day, zone))
    with suppress(OverflowError):
        last = clock.instant_text(time_zones.start_of_day(day + timedelta(days=1), zone) - timedelta(milliseconds=1))
    return first, last


def _temporal(kind: Kind, operand: Any, zone: tzinfo) -> Any:
    """An instant may be milliseconds since 1970. Beside dates it is the day that it is written with."""
    if numbers.is_integer(operand):
        with suppress(OverflowError):
            operand = (
                clock.iso(operand) if kind is Kind.DATETIME else time_zones.local(operand, zone).date().isoformat()
            )
    if isinstance(operand, str) and (match := _TIME_OF_DAY.fullmatch(operand)):
        instant = READERS[Kind.DATETIME](operand)
        return instant if kind is Kind.DATETIME else match[1]
    return READERS[kind](operand)
