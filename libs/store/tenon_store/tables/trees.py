"""Finds cycles in a `tree` field, in which each record names its parent in the same table."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.layout import Layout
from tenon_store.locks import lock


def would_be_own_ancestor(
    tx: Connection, layout: Layout, name: str, record_id: str, parent_id: str, organization_id: str | None
) -> bool:
    """Whether giving the record this parent closes a cycle, through records that the caller may see or not.

    Two moves that are each sound may form a cycle together, so the moves in one tree take turns until they commit.
    """
    table, column = layout.physical, layout.columns[name].physical
    lock(tx, f"tree {column} {organization_id if layout.walled else ''}")
    ancestors = (
        f"WITH RECURSIVE up(id) AS (SELECT {column} FROM {table} WHERE id = :parent"
        f" UNION SELECT t.{column} FROM up JOIN {table} AS t ON t.id = up.id) SELECT 1 FROM up WHERE id = :record"
    )
    ids = {"record": record_id, "parent": parent_id}
    return record_id == parent_id or (
        # Most records have no children, and need no walk.
        tx.scalar(sa.text(f"SELECT 1 FROM {table} WHERE {column} = :record LIMIT 1"), ids) is not None
        and tx.scalar(sa.text(ancestors), ids) is not None
    )


def on_cycles(table: str, column: str) -> str:
    """A condition that holds for one record of each cycle: the one with the lowest id."""
    return (
        f"id IN (WITH RECURSIVE up(origin, id) AS (SELECT id, {column} FROM {table} WHERE {column} >= id"
        f" UNION SELECT origin, t.{column} FROM up JOIN {table} AS t ON t.id = up.id WHERE t.{column} >= origin)"
        " SELECT origin FROM up WHERE id = origin)"
    )
