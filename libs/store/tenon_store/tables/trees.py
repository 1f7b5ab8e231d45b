"""Finds cycles in a `tree` field, in which each record names its parent in the same table."""

from collections.abc import Mapping

from sqlalchemy.engine import Connection

from tenon_model.objects.layout import Layout
from tenon_store.backends import backend_of
from tenon_store.locks import lock
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, sql


class Ancestry:
    """The part of one tree that some moves could turn into a cycle, whether or not the caller may see it.

    Two moves that are each sound may form a cycle together, so the moves in one tree take turns until they commit.
    """

    def __init__(
        self, tx: Connection, layout: Layout, name: str, moves: Mapping[str, str], organization_id: str | None
    ) -> None:
        """`moves` has each record's new parent."""
        table, column, backend = layout.physical, layout.columns[name].physical, backend_of(tx)
        lock(tx, f"tree {column} {organization_id if layout.walled else ''}")
        wall = backend.dialect.beside_key(sql(f"{layout.wall} = {{}}", bound(organization_id))) if layout.wall else TRUE
        if layout.wall and organization_id:
            wall = all_of([wall, backend.dialect.key_hint(Sql(layout.wall), organization_id)])
        moved = all_of([backend.dialect.among(Sql(column), list(moves)), wall])
        parents = sql(f"SELECT DISTINCT {column} FROM {table} WHERE {{}} LIMIT {len(moves)}", moved)
        self._with_children = {row[0] for row in backend.executor.run(tx, parents)}
        self._parents: dict[str, str | None] = {}
        # Most records have no children, and need no walk.
        if self._with_children or not moves.keys().isdisjoint(moves.values()):
            ancestors = sql(
                f"WITH RECURSIVE up(id, parent) AS (SELECT id, {column} FROM {table} WHERE {{}}"
                f" UNION SELECT t.id, t.{column} FROM up JOIN {table} AS t ON t.id = up.parent WHERE {{}})"
                " SELECT * FROM up",
                all_of([backend.dialect.among(Sql("id"), sorted(set(moves.values()))), wall]),
                wall,
            )
            self._parents = dict(backend.executor.run(tx, ancestors))

    def would_be_own_ancestor(self, record_id: str, parent_id: str) -> bool:
        if record_id not in self._with_children:
            return record_id == parent_id
        above: str | None = parent_id
        seen = set()
        while above is not None and above != record_id and above not in seen:
            seen.add(above)
            above = self._parents.get(above)
        return above == record_id

    def move(self, record_id: str, parent_id: str | None) -> None:
        self._parents[record_id] = parent_id
        self._with_children.add(parent_id)
