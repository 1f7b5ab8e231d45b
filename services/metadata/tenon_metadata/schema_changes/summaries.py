"""Computes a summary over the rows of all organizations, for a change that stores its values."""

import operator
from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.table import StoredColumn, Table
from tenon_model import numbers
from tenon_model.errors import quoted
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Summary
from tenon_model.objects.values import BadValueError, normalised
from tenon_store.queries import chunks
from tenon_store.tables.encoding import ExactNumber, decoder, encoded

_EXACT = Context(prec=1_000, traps=[])
_STREAMED_ROWS = 1_000
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPPOSITES = {"$ne": "$eq", "$nin": "$in", "$exists": "$null"}
_COMBINED: dict[str, Callable[[Any, Any], Any]] = {
    "sum": lambda total, value: _EXACT.add(total or Decimal(0), numbers.decimal_of(value)),
    "min": lambda least, value: value if least is None else min(least, value),
    "max": lambda most, value: value if most is None else max(most, value),
}

Condition = sa.ColumnElement[bool]


class NotComputableError(Exception):
    """A computed field's values cannot be stored. The message says why, and follows the word "it"."""


class SummaryValues:
    """One summary's value for any records of `parent`. Raises NotComputableError."""

    def __init__(self, summary: Summary, parent: Table, children: Table | None) -> None:
        if children is None:
            raise NotComputableError(f"reads {quoted(summary.object)}, which has no table")
        if children.layout.walled and not parent.layout.walled:
            raise NotComputableError("has another value for each organization")
        self._children, self._function = children, summary.function
        links = [slot.field for slot in children.live.values() if slot.field.reference == parent.object]
        links.sort(key=lambda link: (link.type != "master_detail", link.multiple))
        self._link = _column(self._slot(summary.relationship_field or next((link.name for link in links), "")))
        value = None if summary.function == "count" else self._slot(summary.field or "")
        if value and summary.function in ("sum", "avg") and value.field.kind is not Kind.NUMBER:
            raise NotComputableError(f"adds up {quoted(value.field.name)}, which is no number")
        self._decode = decoder(value.field) if value else None
        self._query = sa.select(self._link, _column(value) if value else sa.literal(1))
        self._query = self._query.select_from(sa.table(children.physical)).where(self._matching(summary.filter or {}))

    def of(self, tx: Connection, ids: list[str]) -> dict[str, Any]:
        counts, totals = dict.fromkeys(ids, 0), dict.fromkeys(ids)
        combine = _COMBINED.get("sum" if self._function == "avg" else self._function)
        for chunk in chunks(ids):
            query = self._query.where(self._link.in_(chunk)).execution_options(yield_per=_STREAMED_ROWS)
            for parent_id, stored in tx.execute(query):
                if stored is not None:
                    counts[parent_id] += 1
                    if combine:
                        totals[parent_id] = combine(totals[parent_id], self._decode(stored) if self._decode else stored)
        return {key: self._result(counts[key], totals[key]) for key in ids}

    def _result(self, count: int, total: Any) -> Any:
        if self._function == "avg":
            return numbers.nearest(_EXACT.divide(total, count)) if count else None
        if self._function == "sum":
            return numbers.nearest(total) if count else 0
        return count if self._function == "count" else total

    def _slot(self, name: str) -> StoredColumn:
        slot = self._children.live.get(name)
        if slot is None or slot.field.structured or slot.field.kind in MASKED:
            raise NotComputableError(f"reads {quoted(f'{self._children.object}.{name}')}, which is no plain column")
        return slot

    def _matching(self, where: Any) -> Condition:
        """The part of the filter language that compares plain columns with constants. No test is ever null."""
        if not isinstance(where, dict):
            raise NotComputableError("has a filter that is written as a list")
        parts = []
        for key, value in where.items():
            if key == "$not":
                parts.append(~self._matching(value))
            elif key in ("$and", "$or") and isinstance(value, list):
                inner = list(map(self._matching, value))
                parts.append(sa.and_(sa.true(), *inner) if key == "$and" else sa.or_(sa.false(), *inner))
            else:
                tests = value.items() if isinstance(value, dict) else [("$eq", value)]
                parts += (_test(self._slot(key), name, operand) for name, operand in tests)
        return sa.and_(sa.true(), *parts)


def _test(slot: StoredColumn, name: str, operand: Any) -> Condition:
    column = _column(slot)
    if name in _OPPOSITES:
        return ~_test(slot, _OPPOSITES[name], operand)
    if name == "$null" or (name == "$eq" and operand is None):
        return column.is_not(None) if operand is False else column.is_(None)
    if name == "$in" and isinstance(operand, list):
        listed = column.is_not(None) & column.in_([_operand(slot, one) for one in operand if one is not None])
        return listed | column.is_(None) if None in operand else listed
    if name != "$eq" and name not in _ORDERINGS:
        raise NotComputableError(f"has a filter with {quoted(name)}")
    return sa.and_(column.is_not(None), _ORDERINGS.get(name, operator.eq)(column, _operand(slot, operand)))


def _operand(slot: StoredColumn, operand: Any) -> Any:
    unusable = NotComputableError(f"has a filter that compares {quoted(slot.field.name)} with {quoted(operand)}")
    try:
        value = normalised(slot.field, operand)
    except BadValueError:
        raise unusable from None
    if value is None or (isinstance(value, str) and "{" in value):  # a token, which differs from read to read
        raise unusable
    return encoded(slot.field, value)


def _column(slot: StoredColumn) -> sa.ColumnClause[Any]:
    return sa.column(slot.physical, ExactNumber() if slot.field.kind is Kind.NUMBER else None)
