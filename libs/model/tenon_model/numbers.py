"""Numbers as Tenon stores them: a 64-bit integer, or a double that stands for the decimal it prints as."""

from decimal import ROUND_HALF_UP, Decimal
from typing import TypeAlias

Number: TypeAlias = int | float

_INTEGERS = range(-(2**63), 2**63)
_LOWEST_AS_PRINTED = Decimal(repr(float(_INTEGERS.start)))
"""The double -2^63 prints as a little less than the integer -2^63. SQLite takes them for equal, so they are one."""


def decimal_of(number: Number) -> Decimal:
    return Decimal(repr(number))


def nearest(number: Decimal) -> Number:
    """An integer where it is one and fits, so that equal numbers have one form."""
    if number.is_finite() and number.adjusted() < 19 and number == (whole := int(number)) and whole in _INTEGERS:
        return whole
    double = float(number)
    if double == _INTEGERS.start:
        return _INTEGERS.start
    return int(decimal_of(double)) if double.is_integer() and abs(double) < 2**63 else double


def exact(number: Decimal) -> Number | None:
    """None if storing the number would change it."""
    if not number.is_finite():
        return None
    stored = nearest(number)
    return stored if number in (decimal_of(stored), _LOWEST_AS_PRINTED) else None


def rounded(number: Number, scale: int) -> Number:
    """To so many decimal places. A half goes away from zero."""
    return nearest(decimal_of(number).scaleb(scale).to_integral_value(ROUND_HALF_UP).scaleb(-scale))


def is_integer(value: object) -> bool:
    return type(value) is int and value in _INTEGERS


def plain(number: Number) -> str:
    """Written out, with no exponent."""
    return format(decimal_of(number), "f")
