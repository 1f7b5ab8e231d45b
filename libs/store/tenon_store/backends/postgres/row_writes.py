"""The row writer's statements, on PostgreSQL."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.backends.base.row_writes import RowWrites
from tenon_store.backends.postgres.connection import driver_of
from tenon_store.sql.fragments import Sql


class PostgresRowWrites(RowWrites):
    """One statement for any number of rows, which travel as JSON."""

    def insert(self, tx: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        listed = ", ".join(rows[0])
        if len(rows) == 1:
            source, values = f"VALUES ({', '.join(['%s'] * len(rows[0]))})", list(rows[0].values())
        else:  # COPY is closed to a table with row-level security
            source = f"SELECT {listed} FROM json_populate_recordset(NULL::{table}, %s::json)"
            values = [jsontext.dump(rows)]
        driver_of(tx).rows(f"INSERT INTO {table} ({listed}) {source}", values)

    def patch(self, tx: Connection, table: str, changes: Mapping[str, Mapping[str, Any]], where: Sql) -> None:
        if len(changes) == 1:
            [(record_id, given)] = changes.items()
            assigned, matched = ", ".join(f"{name} = %s" for name in given), "id = %s"
            values = [*given.values(), record_id]
        else:  # each row looks its changes up, where a join would depend on the planner's guess of their number
            listed = ", ".join(sorted({name for given in changes.values() for name in given}))
            assigned = f"({listed}) = (SELECT {listed} FROM jsonb_populate_record(stored, %s::jsonb -> stored.id))"
            matched, values = "id = ANY(%s::text[])", [jsontext.dump(changes), list(changes)]
        update = f"UPDATE {table} AS stored SET {assigned} WHERE {matched} AND {where.text.replace('?', '%s')}"
        driver_of(tx).rows(update, [*values, *where.values])
