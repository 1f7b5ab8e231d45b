"""Decimal arithmetic in SQLite's own integers, which is many times quicker than a call into Python.

It serves the rows whose operands are whole hundredths, and in which no result has more than 15 digits. Such a result
needs no rounding, and one division gives its double. Any other row makes the calls.
"""

from decimal import Decimal

import msgspec

from tenon_model import numbers
from tenon_model.structs import replace
from tenon_store.sql.fragments import Sql, joined, sql

_DIGITS = 15
_OPERAND_LENGTH = 300
"""Of SQL that costs little to compute several times."""


class _FixedPoint(msgspec.Struct, frozen=True):
    """A number as a count of its last decimal place."""

    units: Sql
    scale: int
    bound: Sql
    """No count on the way to it is further from zero."""
    conditions: tuple[Sql, ...] = ()

    def at(self, scale: int) -> "_FixedPoint":
        if scale == self.scale:
            return self
        times = f"{{}} * {10 ** (scale - self.scale)}"
        return replace(self, units=sql(times, self.units), scale=scale, bound=sql(times, self.bound))


class _Result(Sql, frozen=True, kw_only=True):
    """SQL that chooses between its two forms. A further operation continues each of them."""

    fixed: _FixedPoint
    called: Sql


class _Quotient(Sql, frozen=True, kw_only=True):
    """SQL that divides two counts of the same scale, which gives the nearest double. Only rounding continues it."""

    dividend: _FixedPoint
    divisor: _FixedPoint
    called: Sql


def arithmetic(function: str, operator: str, left: Sql, right: Sql) -> Sql:
    """`function` is the one to call for the operator."""
    called = sql(f"{function}({{}}, {{}})", _called(left), _called(right))
    first, second = _fixed(left), _fixed(right)
    is_by_constant = operator == "/" and right.text == "?" and right.values[0]
    if is_by_constant and (reciprocal := _constant(1 / numbers.decimal_of(right.values[0]))):
        operator, second = "*", reciprocal
    if first is None or second is None or operator == "%":
        return called
    scale = first.scale + second.scale if operator == "*" else max(first.scale, second.scale)
    if scale >= _DIGITS:
        return called
    if operator != "*":
        first, second = first.at(scale), second.at(scale)
    if operator == "/":
        fits = joined(" AND ", [*_conditions(first), *_conditions(second)])
        either = sql("CASE WHEN {} THEN 0.0 + 1.0 * {} / ({}) ELSE {} END", fits, first.units, second.units, called)
        return _Quotient(either.text, either.values, dividend=first, divisor=second, called=called)
    units = sql(f"({{}} {operator} {{}})", first.units, second.units)
    bound = sql("({} * {})" if operator == "*" else "({} + {})", first.bound, second.bound)
    return _result(_FixedPoint(units, scale, bound, first.conditions + second.conditions), called)


def rounded(function: str, number: Sql, scale: int) -> Sql:
    called = sql(f"{function}({{}}, {scale:d})", _called(number))
    if isinstance(number, _Quotient) and 0 <= scale < _DIGITS:
        # With a digit to spare, the double lies on the same side of each half as the exact quotient does.
        dividend, divisor = number.dividend.at(number.dividend.scale + scale), number.divisor
        units = sql("CAST(round(1.0 * {} / ({})) AS INTEGER)", dividend.units, divisor.units)
        conditions = (*dividend.conditions, *_conditions(divisor))
        return _result(_FixedPoint(units, scale, sql("{} * 10", dividend.bound), conditions), called)
    if (fixed := _fixed(number)) is None:
        return called
    if fixed.scale > scale:
        units = sql(f"CAST(round({{}} / 1e{fixed.scale - scale}) AS INTEGER)", fixed.units)
        fixed = replace(fixed, units=units, scale=scale)
    return _result(fixed, called)


def _result(fixed: _FixedPoint, called: Sql) -> Sql:
    fits = joined(" AND ", _conditions(fixed))
    either = sql(f"CASE WHEN {{}} THEN {{}} / 1e{fixed.scale} ELSE {{}} END", fits, fixed.units, called)
    return _Result(either.text, either.values, fixed=fixed, called=called)


def _conditions(fixed: _FixedPoint) -> list[Sql]:
    return [*fixed.conditions, sql(f"{{}} < 1e{_DIGITS}", fixed.bound)]


def _called(number: Sql) -> Sql:
    return number.called if isinstance(number, _Result | _Quotient) else number


def _fixed(number: Sql) -> _FixedPoint | None:
    if isinstance(number, _Result):
        return number.fixed
    if number.text == "?":
        return _constant(numbers.decimal_of(number.values[0]))
    if len(number.text) > _OPERAND_LENGTH or "exact_" in number.text or "SELECT" in number.text:
        return None
    units = sql("(CAST({} * 100 + 1000000000.5 AS INTEGER) - 1000000000)", number)  # a cast rounds towards zero
    return _FixedPoint(units, 2, sql("(abs({} * 1e2) + 1)", number), (sql("{} / 1e2 = {}", units, number),))


def _constant(value: Decimal) -> _FixedPoint | None:
    scale = max(0, -int(value.normalize().as_tuple().exponent))
    if scale >= _DIGITS or abs(units := int(value.scaleb(scale))) >= 10**_DIGITS:
        return None
    return _FixedPoint(Sql(f"({units})"), scale, Sql(f"{abs(units) or 1}.0"))
