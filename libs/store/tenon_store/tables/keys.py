"""What names one row of a record table: its id and, inside the wall, its organization."""

import zlib
from collections.abc import Iterable
from typing import TypeAlias

from sqlalchemy.engine import Connection

from tenon_model.objects.layout import Layout
from tenon_model.objects.system_fields import ID
from tenon_store.locks import lock_all

RowKey: TypeAlias = tuple[str, str | None]
"""An id and an organization, which is None outside the wall."""

_STRIPES = 64
"""Ids share this many locks for each table, since PostgreSQL has room for only so many."""


def key_columns(wall: str | None) -> list[str]:
    """Of the primary key. The id leads, so that one search finds a row among several organizations."""
    return [ID, wall] if wall else [ID]


def lock_ids(tx: Connection, layout: Layout, ids: Iterable[str]) -> None:
    """For ids that must be unique across organizations, which no index sees to. Take it before looking for them."""
    lock_all(tx, {f"ids {layout.table_id} {zlib.crc32(each.encode()) % _STRIPES}": False for each in ids})
