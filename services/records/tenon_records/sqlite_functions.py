"""What SQLite lacks and PostgreSQL has: sums in decimals, and ISO weeks."""

import sqlite3
from datetime import date
from decimal import Context, Decimal
from typing import Any

from tenon_model import numbers

_EXACT = Context(prec=1_000)
"""Wide enough to add the smallest double to the largest."""


class _Sum:
    def __init__(self) -> None:
        self._whole, self._rest, self._count = 0, Decimal(0), 0

    def step(self, value: numbers.Number | None) -> None:
        if value is not None:
            self._count += 1
            if isinstance(value, int):
                self._whole += value
            else:
                self._rest = _EXACT.add(self._rest, numbers.decimal_of(value))

    def finalize(self) -> Any:
        return numbers.nearest(_EXACT.add(self._rest, self._whole))


class _Average(_Sum):
    def finalize(self) -> Any:
        total = _EXACT.add(self._rest, self._whole)
        return numbers.nearest(_EXACT.divide(total, self._count)) if self._count else None


def _iso_week(text: str | None) -> str | None:
    if text is None:
        return None
    year, week, _ = date.fromisoformat(text[:10]).isocalendar()
    return f"{year:04}-W{week:02}"


def register(connection: sqlite3.Connection) -> None:
    connection.create_aggregate("exact_sum", 1, _Sum)
    connection.create_aggregate("exact_avg", 1, _Average)
    connection.create_function("iso_week", 1, _iso_week, deterministic=True)
