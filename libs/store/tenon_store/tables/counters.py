"""Autonumber counters: one per field, organization and series. They move with the transaction, and so leave no gaps."""

import hashlib

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.fields import Field

_UPSERT = (
    "INSERT INTO storage_counters AS c (field_id, organization_id, series, last)"
    " VALUES (:field_id, :organization_id, :series, :number)"
    " ON CONFLICT (field_id, organization_id, series) DO UPDATE SET last = "
)
_DRAW = sa.text(f"{_UPSERT} c.last + 1 RETURNING last")
_PASS = sa.text(f"{_UPSERT} excluded.last WHERE excluded.last > c.last")


def draw(tx: Connection, field: Field, field_id: int, organization_id: str | None, series: str) -> int:
    number: int = tx.execute(_DRAW, _counter(field, field_id, organization_id, series, 1)).scalar_one()
    return number


def pass_by(tx: Connection, field: Field, field_id: int, values: list[tuple[str | None, str]]) -> None:
    """Moves the counters past these (organization, value) pairs, which a seed or a conversion brought in."""
    assert field.autonumber
    highest: dict[tuple[str | None, str], int] = {}
    for organization_id, value in values:
        if parts := field.autonumber.read(value):
            highest[organization_id, parts[0]] = max(parts[1], highest.get((organization_id, parts[0]), 0))
    if highest:
        tx.execute(_PASS, [_counter(field, field_id, *key, number) for key, number in highest.items()])


def _counter(field: Field, field_id: int, organization_id: str | None, series: str, number: int) -> dict[str, object]:
    return {
        "field_id": field_id,
        "organization_id": "" if field.body.get("unique") == "global" else organization_id or "",
        "series": hashlib.blake2b(series.encode(), digest_size=16).hexdigest(),  # a series may be of any length
        "number": number,
    }
