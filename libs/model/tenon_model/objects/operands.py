"""The values that a filter or a row policy compares a field with."""

import re
from contextlib import suppress
from typing import Any

from tenon_model import clock, numbers
from tenon_model.objects.field_types import TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.values import DAY, READERS

_TIME_OF_DAY = re.compile(rf"({DAY.pattern})[T ].+")


def operand_span(field: Field, operand: Any) -> tuple[Any, Any]:
    """The first and the last value that the operand stands for. Raises BadValueError.

    Beside instants, a date is that whole day in UTC.
    """
    if field.kind is Kind.DATETIME and isinstance(operand, str) and DAY.fullmatch(operand):
        return _temporal(field.kind, f"{operand}T00:00:00Z"), _temporal(field.kind, f"{operand}T23:59:59.999Z")
    if field.kind in TEXTUAL:  # compared as it is, since part of an address is no address
        value = READERS[Kind.TEXT](numbers.plain(operand) if type(operand) in (int, float) else operand)
    elif field.kind in (Kind.DATE, Kind.DATETIME):
        value = _temporal(field.kind, operand)
    else:
        value = READERS[field.kind](operand)
    return value, value


def _temporal(kind: Kind, operand: Any) -> Any:
    """An instant may be milliseconds since 1970. Beside dates it is the day that it is written with."""
    if numbers.is_integer(operand):
        with suppress(OverflowError):
            operand = clock.iso(operand)
    if isinstance(operand, str) and (match := _TIME_OF_DAY.fullmatch(operand)):
        instant = READERS[Kind.DATETIME](operand)
        return instant if kind is Kind.DATETIME else match[1]
    return READERS[kind](operand)
