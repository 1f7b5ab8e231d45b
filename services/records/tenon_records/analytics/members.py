"""A dataset's dimensions and measures, with the fields that they stand for."""

import math
from contextlib import suppress
from datetime import tzinfo
from decimal import Decimal
from functools import reduce
from operator import add, mul, sub, truediv
from typing import Any

import msgspec

from tenon.records.v1.analytics_pb2 import DatasetColumn
from tenon_model import clock, limits, numbers, time_zones
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.datasets import Derivation, Dimension, Measure
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.analytics import periods

_OPERATIONS = {"sum": add, "difference": sub, "product": mul, "ratio": truediv}
_TYPES = {
    Kind.NUMBER: "number",
    Kind.SUMMARY: "number",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "time",
    Kind.DATETIME: "time",
}


def field_at(scope: RequestScope, accessor: ObjectAccessor, path: str) -> Field:
    """Refuses a path that the caller may not read."""
    *links, last = path.split(".", limits.LOOKUP_DEPTH)
    for link in links:
        reference = accessor.readable_field(link).reference
        if (target := scope.open(reference) if reference else None) is None:
            message = f"{quoted(link)} is no lookup to records that a query can reach, so {quoted(path)} has no value."
            raise TenonError(Reason.INVALID_FIELD, message, object=accessor.name, field=link)
        accessor = target
    return accessor.readable_field(last)


class Axis(msgspec.Struct, frozen=True):
    """A dimension, as one query groups by it."""

    dimension: Dimension
    field: Field
    granularity: str | None

    @classmethod
    def of(cls, dimension: Dimension, field: Field, stated: str | None, general: str | None) -> "Axis":
        """`stated` is the granularity that was asked for this dimension, and `general` that for all dates."""
        is_date = field.kind in (Kind.DATE, Kind.DATETIME) or (field.kind is Kind.FORMULA and dimension.type == "date")
        usual = (general or dimension.date_granularity or "day") if is_date else dimension.date_granularity
        return cls(dimension, field, stated or usual)

    @property
    def name(self) -> str:
        return self.dimension.name

    @property
    def grouping(self) -> Document:
        return {"field": self.dimension.field, "dateGranularity": self.granularity, "alias": self.name}

    @property
    def column(self) -> DatasetColumn:
        kind = "time" if self.granularity else _TYPES.get(self.field.kind, "string")
        return DatasetColumn(name=self.name, type=kind, label=self.dimension.title)

    def range_of(self, period: str | None, zone: tzinfo) -> Document | None:
        """The values that fall in one of its periods."""
        with suppress(OverflowError, ValueError):
            if period and self.granularity:
                days = periods.bounds(period, self.granularity)
                ends = [day.isoformat() for day in days]
                if self.field.kind is Kind.DATETIME:
                    ends = [clock.instant_text(time_zones.start_of_day(day, zone)) for day in days]
                return {"field": self.dimension.field, "gte": ends[0], "lt": ends[1]}
        return None


def measure_column(measure: Measure, field: Field | None) -> DatasetColumn:
    column = DatasetColumn(
        name=measure.name,
        type="number",
        label=measure.title,
        format=measure.format or "",
        currency=measure.currency or "",
    )
    if measure.derived and measure.derived.op == "ratio":
        column.percent_scale = "fraction"
    if field is None or measure.aggregate in ("count", "count_distinct"):
        return column
    if measure.aggregate in ("min", "max") and field.kind is not Kind.FORMULA:
        column.type = _TYPES.get(field.kind, "string")
    if field.type == "percent":
        column.percent_scale = "whole" if (field.max or 0) > 1 else "fraction"
    settings = field.body.get("currencyConfig")
    if field.type == "currency" and isinstance(settings, dict) and not column.currency:
        column.currency = str(settings.get("defaultCurrency") or "")
    return column


def derive(derivation: Derivation, operands: list[Any]) -> Any:
    """In decimals. Null if an operand is no number, or a divisor is 0."""
    if not all(type(operand) in (int, float) for operand in operands):
        return None
    try:
        value: Decimal = reduce(_OPERATIONS[derivation.op], map(numbers.decimal_of, operands))
        return numbers.nearest(value) if math.isfinite(value) else None
    except ArithmeticError:
        return None
