"""Finds the cycles among all the stored values of a `tree` field."""

from sqlalchemy.engine import Connection

from tenon_model.objects.layout import Layout
from tenon_store.tables.keys import RowKey


def find_cycles(tx: Connection, layout: Layout, column: str) -> list[RowKey]:
    """The lowest id of each cycle, with its organization.

    Each link is followed once, where a recursive query would walk from every record to its root. Only records with
    both a parent and a child can lie on a cycle, so only those are held.
    """
    table, wall = layout.physical, f", {layout.wall}" if layout.wall else ""
    inner = f"{column} IS NOT NULL AND (id{wall}) IN (SELECT {column}{wall} FROM {table})"
    rows = tx.exec_driver_sql(f"SELECT id, {column}, {layout.wall or 'NULL'} FROM {table} WHERE {inner}")
    parents = {(record_id, within): (parent_id, within) for record_id, parent_id, within in rows}
    found = []
    for start in list(parents):
        path, current = [], start
        while current in parents:
            path.append(current)
            current = parents.pop(current)
        if current in path:
            found.append(min(path[path.index(current) :]))
    return sorted(found)
