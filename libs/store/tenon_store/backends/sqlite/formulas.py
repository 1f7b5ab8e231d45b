"""Formulas on SQLite, which has no decimals. It calls the functions that expressions themselves use."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from tenon_model import numbers
from tenon_model.expressions import ExpressionError
from tenon_model.expressions.functions import FUNCTIONS
from tenon_model.expressions.operators import OPERATORS
from tenon_store.backends.base.formulas import FormulaDialect
from tenon_store.backends.sqlite import fixed_point
from tenon_store.sql.fragments import Sql, bound, joined, sql

_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"}
_REMEMBERED = 4_096
_MILLISECONDS = "CAST(round(julianday({}) * 86400000) AS INTEGER)"
_ALL_DAYS = 4_000_000
"""More than lie between any two dates. Added before a division, it makes that round down."""


class _Table(dict[str, Any]):
    """What `mapped` looks in."""


class _TableHandle(int):
    """A parameter that names a table, and keeps it alive for as long as its statement is."""

    table: _Table


_tables: WeakValueDictionary[int, _Table] = WeakValueDictionary()


class SqliteFormulas(FormulaDialect):
    """The operations of formulas in SQLite's SQL, with the functions that `register` adds to it."""

    def stored_number(self, column: Sql) -> Sql:
        return column

    def number(self, value: numbers.Number) -> Sql:
        return bound(value)

    def text(self, value: str) -> Sql:
        return bound(value)

    def arithmetic(self, operator: str, left: Sql, right: Sql) -> Sql:
        return fixed_point.arithmetic(f"exact_{_NAMES[operator]}", operator, left, right)

    def function(self, name: str, number: Sql) -> Sql:
        return sql(f"exact_{name}({{}})", number)

    def rounded(self, number: Sql, scale: int) -> Sql:
        return fixed_point.rounded("exact_scale", number, scale)

    def add_days(self, moment: Sql, days: Sql) -> Sql:
        return sql("add_days({}, {})", moment, days)

    def days_between(self, start: Sql, end: Sql) -> Sql:
        shifted = f"{_MILLISECONDS} - {_MILLISECONDS} + {_ALL_DAYS * 86_400_000 + 43_200_000}"
        return sql(f"(({shifted}) / 86400000 - {_ALL_DAYS})", end, start)

    def row_key(self, terms: Sequence[Sql]) -> Sql:
        return sql("({})", joined(" || ',' || ", [sql("quote({})", term) for term in terms]))

    def mapped(self, key: Sql, values: Mapping[str, Any], *, numeric: bool) -> Sql:
        table = _Table(values)
        handle = _TableHandle(id(table))
        handle.table = _tables[id(table)] = table
        return sql("mapped({}, {})", bound(handle), key)


def _add_days(moment: str, days: numbers.Number) -> str:
    return (date.fromisoformat(moment[:10]) + timedelta(days=int(days))).isoformat() + moment[10:]


def _or_null(function: Callable[..., Any]) -> Callable[..., Any]:
    @lru_cache(_REMEMBERED)
    def call(*arguments: Any) -> Any:
        try:
            return None if None in arguments else function(*arguments)
        except (ExpressionError, ArithmeticError, ValueError):
            return None

    return call


_FUNCTIONS = {
    **{f"exact_{name}": _or_null(OPERATORS[f"_{operator}_"]) for operator, name in _NAMES.items()},
    **{f"exact_{name}": _or_null(FUNCTIONS[name]) for name in ("abs", "round", "floor", "ceil")},
    "exact_scale": _or_null(numbers.rounded),
    "add_days": _or_null(_add_days),
}


def register(connection: sqlite3.Connection) -> None:
    for name, function in _FUNCTIONS.items():
        connection.create_function(name, -1, function, deterministic=True)
    connection.create_function("mapped", 2, lambda handle, key: _tables[handle].get(key))
