"""Finds the cycles among all the stored values of a `tree` field."""

from sqlalchemy.engine import Connection


def find_cycles(tx: Connection, table: str, column: str, organization: str = "NULL") -> list[tuple[str, str | None]]:
    """The lowest id of each cycle, with its value of the column `organization`.

    Each link is followed once, where a recursive query would walk from every record to its root. Only records with
    both a parent and a child can lie on a cycle, so only those are held.
    """
    inner = f"{column} IS NOT NULL AND id IN (SELECT {column} FROM {table})"
    rows = tx.exec_driver_sql(f"SELECT id, {column}, {organization} FROM {table} WHERE {inner}")
    links = {record_id: (parent_id, organization_id) for record_id, parent_id, organization_id in rows}
    found = []
    for start in list(links):
        path: dict[str, str | None] = {}
        current = start
        while current in links:
            parent_id, path[current] = links.pop(current)
            current = parent_id
        if current in path:
            walked = list(path)
            lowest = min(walked[walked.index(current) :])
            found.append((lowest, path[lowest]))
    return sorted(found)
