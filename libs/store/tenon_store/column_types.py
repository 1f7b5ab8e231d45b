"""The types of a record table's columns."""

from enum import StrEnum

from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field


class ColumnType(StrEnum):
    """What a column of a record table holds. Each back end declares it in its own way."""

    TEXT = "TEXT"
    NUMERIC = "NUMERIC"
    BIGINT = "BIGINT"

    @classmethod
    def of(cls, field: Field) -> "ColumnType":
        return cls.NUMERIC if field.kind is Kind.NUMBER else cls.BIGINT if field.kind is Kind.BOOLEAN else cls.TEXT
