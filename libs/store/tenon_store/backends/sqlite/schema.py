"""Record tables on SQLite."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.schema import IndexedColumn, SchemaEditor
from tenon_store.column_types import ColumnType

STALE_STATISTICS = "stale statistics"
"""A key in the `info` of a connection that has changed the statistics, and has not loaded them since."""

_COLUMNS = sa.text("SELECT name, upper(type) FROM pragma_table_info(:table) ORDER BY cid")
_INDEXES = sa.text(
    'SELECT i.name, i."unique", i.partial, c.name'
    " FROM pragma_index_list(:table) AS i, pragma_index_info(i.name) AS c ORDER BY i.name, c.seqno"
)


class SqliteSchemaEditor(SchemaEditor):
    """SQLite's DDL and catalog."""

    nulls_first = ""
    ddl_blocks_reads = False
    drops_rewrite_rows = True

    def type_name(self, kind: ColumnType) -> str:
        return kind.value

    def column_definition(self, kind: ColumnType) -> str:
        return kind.value

    def typed_parameter(self, kind: ColumnType) -> str:
        return "?"

    def assume_statistics(self, tx: Connection, table: str, index: str, rows: Sequence[int]) -> None:
        """Without any, SQLite takes an organization to have ten rows, and scans them where it should use an index."""
        if not tx.exec_driver_sql("PRAGMA table_info(sqlite_stat1)").first():
            tx.exec_driver_sql("ANALYZE sqlite_schema")  # makes that table, and reads no other
        tx.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", (table, index, " ".join(map(str, rows))))
        tx.connection.info[STALE_STATISTICS] = True

    def erase_freed_space(self, tx: Connection) -> None:
        tx.exec_driver_sql("PRAGMA secure_delete = ON")

    def columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        return {name: ColumnType(kind) for name, kind in tx.execute(_COLUMNS, {"table": table})}

    def reserved_columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        return {}

    def mark_reserved(self, tx: Connection, table: str, column: str, reserved: bool) -> None:
        raise NotImplementedError("SQLite's readers never wait, so it reserves no columns")

    def lock_tables(self, tx: Connection, tables: Sequence[str], seconds: float) -> bool:
        return True

    def indexed_columns(self, tx: Connection, table: str) -> list[IndexedColumn]:
        rows = tx.execute(_INDEXES, {"table": table})
        return [IndexedColumn(name, bool(unique), bool(partial), column) for name, unique, partial, column in rows]
