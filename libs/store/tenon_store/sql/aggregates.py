"""Counts, sums, averages and extremes as SQL, for aggregations and for summary fields."""

from collections.abc import Iterable
from typing import Final

from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field, Summary
from tenon_model.structs import replace
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term
from tenon_store.sql.fragments import Sql, sql
from tenon_store.sql.text import extreme
from tenon_store.tables.text_keys import is_text

NUMBER: Final = Field.of("", {"type": "number"}, "")
EVERY_ROW: Final = Term("", Sql("*"), NUMBER)
"""What a count counts."""


def aggregated(dialect: Dialect, function: str, term: Term) -> Term:
    if function in ("sum", "avg") and term.field.kind is Kind.BOOLEAN:
        term = Term(term.name, sql("CAST({} AS NUMERIC)", term.sql), NUMBER, computed=True)
    if function in ("min", "max") and is_text(term.field):
        return replace(term, sql=extreme(dialect, function, term.sql, term.field))
    total = dialect.aggregate(function, term.sql, computed=term.computed)
    return replace(term, sql=total) if function in ("min", "max") else Term(term.name, total, NUMBER, computed=True)


def can_aggregate(function: str, term: Term) -> bool:
    if function in ("sum", "avg"):
        return term.field.kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.FORMULA)  # the last has no value at all
    return function == "count" or term.comparable


def can_link(term: Term) -> bool:
    """Whether a summary can follow it from a child to the parent."""
    return term.field.kind in (Kind.REFERENCE, Kind.TEXT)


def link_name(summary: Summary, parent: str, child_fields: Iterable[Field]) -> str:
    """Of the children's field that names the parent. It is empty if they have none."""
    links = [field for field in child_fields if field.reference == parent and not field.system]
    likeliest = min(links, key=lambda link: (link.type != "master_detail", link.multiple), default=NUMBER)
    return summary.relationship_field or likeliest.name
