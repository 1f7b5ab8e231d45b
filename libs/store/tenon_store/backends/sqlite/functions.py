"""What SQLite lacks and PostgreSQL has: sums in decimals, ISO weeks, time zones and Unicode."""

import sqlite3
from datetime import date
from decimal import Context, Decimal
from typing import Any

from tenon_model import folding, numbers
from tenon_store.backends.sqlite import formulas
from tenon_store.sql.days import local_day

_EXACT = Context(prec=1_000, traps=[])
"""Wide enough to add the smallest double to the largest."""
_PARTS = 10_000
_LARGEST_IN_PARTS = 1e11
"""Below it, four decimal places make at most 15 digits, and no two such decimals share a double."""


class _Sum:
    """Most amounts are a whole number of ten-thousandths, and integers add much faster than decimals."""

    def __init__(self) -> None:
        self._parts, self._rest, self._count = 0, Decimal(0), 0

    def step(self, value: numbers.Number | None) -> None:
        if value is not None:
            self._count += 1
            if abs(value) < _LARGEST_IN_PARTS and (parts := round(value * _PARTS)) / _PARTS == value:
                self._parts += parts
            else:
                self._rest = _EXACT.add(self._rest, numbers.decimal_of(value))

    def finalize(self) -> Any:
        return numbers.nearest(self._total())

    def _total(self) -> Decimal:
        return _EXACT.add(self._rest, _EXACT.divide(self._parts, _PARTS))


class _Average(_Sum):
    def finalize(self) -> Any:
        return numbers.nearest(_EXACT.divide(self._total(), self._count)) if self._count else None


def _iso_week(text: str | None) -> str | None:
    if text is None:
        return None
    year, week, _ = date.fromisoformat(text[:10]).isocalendar()
    return f"{year:04}-W{week:02}"


def _fold(text: Any) -> Any:
    return (folding.fold(text) or text) if isinstance(text, str) else text


def register(connection: sqlite3.Connection) -> None:
    formulas.register(connection)
    connection.create_aggregate("exact_sum", 1, _Sum)
    connection.create_aggregate("exact_avg", 1, _Average)
    connection.create_function("fold", 1, _fold, deterministic=True)
    connection.create_function("local_day", 2, local_day, deterministic=True)
    connection.create_function("iso_week", 1, _iso_week, deterministic=True)
