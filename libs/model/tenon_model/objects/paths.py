"""Paths through lookups, such as `customer.region.name`."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from tenon_model.jsontext import Document

TargetOf: TypeAlias = Callable[[str, str], str | None]
"""Takes an object and one of its fields, and gives the object that the field points to."""


def followed(start: str, lookups: Iterable[str], target_of: TargetOf) -> str | None:
    """The object that the lookups lead to. None if one of them is no lookup, or points to a `sys_` object."""
    for lookup in lookups:
        if (target := target_of(start, lookup)) is None or target.startswith("sys_"):
            return None
        start = target
    return start


def target_in(name: str, fields: Document, lookup: str) -> str | None:
    """As `TargetOf`, among the fields of the object `name`."""
    body = fields.get(lookup) or {}
    return body.get("reference") or name if body.get("type") in ("lookup", "master_detail", "tree") else None
