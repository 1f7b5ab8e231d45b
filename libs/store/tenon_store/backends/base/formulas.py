"""How a database computes what formulas do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from tenon_model import numbers
from tenon_store.sql.fragments import Sql


class FormulaDialect(ABC):
    """The operations of formulas in SQL. Each gives the value that an expression does, and null where that fails.

    Numbers are in the form of a `computed` term. Days and instants are their ISO text.
    """

    @abstractmethod
    def stored_number(self, column: Sql) -> Sql:
        """A column's number, to compute with."""

    @abstractmethod
    def number(self, value: numbers.Number) -> Sql: ...

    @abstractmethod
    def text(self, value: str) -> Sql: ...

    @abstractmethod
    def arithmetic(self, operator: str, left: Sql, right: Sql) -> Sql:
        """For `+`, `-`, `*`, `/` and `%`."""

    @abstractmethod
    def function(self, name: str, number: Sql) -> Sql:
        """For `abs`, `round`, `floor` and `ceil`."""

    @abstractmethod
    def rounded(self, number: Sql, scale: int) -> Sql:
        """To so many decimal places. A half goes away from zero."""

    @abstractmethod
    def add_days(self, moment: Sql, days: Sql) -> Sql:
        """To a day or an instant. A fraction of a day is dropped."""

    @abstractmethod
    def days_between(self, start: Sql, end: Sql) -> Sql:
        """Of two instants, to the nearest day."""

    @abstractmethod
    def row_key(self, terms: Sequence[Sql]) -> Sql:
        """Text that differs wherever one of the values does."""

    @abstractmethod
    def mapped(self, key: Sql, values: Mapping[str, Any], *, numeric: bool) -> Sql:
        """The number or the text that `values` has under the key, or null."""
