"""A copy of an organization's two trees beside the record tables, for scopes that cover too many members to list.

Each node is numbered before those under it, so "is under" is a test of a range. Identity stays the authority.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.sharing_pb2 import GetHierarchyRequest, Hierarchy
from tenon.identity.v1.sharing_pb2_grpc import SharingDirectoryServiceStub
from tenon_store.database import Database
from tenon_store.locks import lock
from tenon_store.queries import insert_query
from tenon_store.tables import row_security
from tenon_store.tables.catalog import hierarchy_members, hierarchy_versions

_INSERT = insert_query(hierarchy_members)


def refresh(database: Database, identity: SharingDirectoryServiceStub, organization: str, version: str) -> None:
    """Leaves the copy at `version` or a later one.

    Versions have no order. So a copy replaces only the one that was there before it was fetched, which is no newer.
    """
    name = f"hierarchy {organization}"
    with database.queued_for([name]):
        while True:
            with database.read() as tx:
                before = _version(tx, organization)
            if before == version:
                return
            fetched = identity.GetHierarchy(GetHierarchyRequest(organization_id=organization))
            if before == fetched.version:
                return
            rows = _rows(organization, fetched)
            with database.write() as tx:
                lock(tx, name)
                if _version(tx, organization) == before:
                    row_security.admit(tx, [organization])
                    for table in (hierarchy_members, hierarchy_versions):
                        tx.execute(table.delete().filter_by(organization_id=organization))
                    _INSERT.run_many(tx, rows)
                    tx.execute(
                        hierarchy_versions.insert(), {"organization_id": organization, "version": fetched.version}
                    )
                    tx.commit()
                    return


def _version(tx: Connection, organization: str) -> str | None:
    stored: str | None = tx.scalar(sa.select(hierarchy_versions.c.version).filter_by(organization_id=organization))
    return stored


def _rows(organization: str, hierarchy: Hierarchy) -> list[dict[str, str | int | None]]:
    seats = dict(hierarchy.units)
    lines, units = _ranges(dict(hierarchy.managers), seats), _ranges(dict(hierarchy.parent_units), seats.values())
    rows = []
    for user_id, (first, last) in sorted(lines.items()):
        unit_first, unit_last = units[seats[user_id]] if user_id in seats else (None, None)
        numbers = {"line_first": first, "line_last": last, "unit_first": unit_first, "unit_last": unit_last}
        rows.append({"organization_id": organization, "user_id": user_id, **numbers})
    return rows


def _ranges(parents: Mapping[str, str], others: Iterable[str]) -> dict[str, tuple[int, int]]:
    """For each node, its own number and the last one under it."""
    children = defaultdict(list)
    for node, parent in parents.items():
        children[parent].append(node)
    ordered, waiting = [], list({*children, *others} - parents.keys())
    while waiting:
        ordered.append(node := waiting.pop())
        waiting += children.get(node, ())
    sizes = dict.fromkeys(ordered, 1)
    for node in reversed(ordered):
        if node in parents:
            sizes[parents[node]] += sizes[node]
    return {node: (number, number + sizes[node] - 1) for number, node in enumerate(ordered)}
