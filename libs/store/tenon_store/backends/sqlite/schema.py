"""Record tables on SQLite."""

import sqlite3
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.errors import Failure
from tenon_store.backends.base.schema import IndexedColumn, SchemaEditor
from tenon_store.backends.sqlite.errors import SqliteErrors
from tenon_store.column_types import ColumnType
from tenon_store.queries import Query

STALE_STATISTICS = "stale statistics"
"""A key in the `info` of a connection that has changed the statistics, and has not loaded them since."""

_HAS_STATISTICS = Query(sa.text("PRAGMA table_info(sqlite_stat1)"))
_ASSUME = "INSERT INTO sqlite_stat1 VALUES (?, ?, ?)"
_TYPES = {kind.value: kind for kind in ColumnType}
_KEY = sa.text("SELECT name FROM pragma_table_info(:table) WHERE pk > 0 ORDER BY pk")
_DECLARED = sa.text("SELECT name, sql FROM sqlite_schema WHERE tbl_name = :table AND type = 'index' AND sql NOT NULL")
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

    def run_all(self, tx: Connection, statements: Sequence[str]) -> None:
        for statement in statements:
            tx.connection.cursor().execute(statement)

    def assume_statistics(self, tx: Connection, table: str, index: str, rows: Sequence[int]) -> None:
        """Without any, SQLite takes an organization to have ten rows, and scans them where it should use an index."""
        cursor, assumed = tx.connection.cursor(), (table, index, " ".join(map(str, rows)))
        try:
            cursor.execute(_ASSUME, assumed)
        except sqlite3.OperationalError as error:
            if SqliteErrors().classify(error) is not Failure.UNDEFINED_TABLE:
                raise
            cursor.execute("ANALYZE sqlite_schema")  # makes that table, and reads no other
            cursor.execute(_ASSUME, assumed)
        tx.connection.info[STALE_STATISTICS] = True

    def erase_freed_space(self, tx: Connection) -> None:
        tx.exec_driver_sql("PRAGMA secure_delete = ON")

    def columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        cursor = tx.connection.cursor()
        cursor.execute(f'PRAGMA table_info("{table}")')  # as a table to select from, it takes several times as long
        return {name: _TYPES[kind.upper()] for _, name, kind, *_ in cursor.fetchall()}

    def reserved_columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        return {}

    def mark_reserved(self, tx: Connection, table: str, column: str, reserved: bool) -> None:
        raise NotImplementedError("SQLite's readers never wait, so it reserves no columns")

    def lock_tables(self, tx: Connection, tables: Sequence[str], seconds: float) -> bool:
        return True

    def primary_key(self, tx: Connection, table: str) -> list[str]:
        return list(tx.scalars(_KEY, {"table": table}))

    def set_primary_key(self, tx: Connection, table: str, columns: Sequence[str]) -> None:
        """SQLite cannot alter a key, so the rows move to a new table."""
        indexes = tx.execute(_DECLARED, {"table": table}).all()
        assumed = "SELECT idx, stat FROM sqlite_stat1 WHERE tbl = ?"
        statistics: dict[str, str] = (
            dict(tx.exec_driver_sql(assumed, (table,)).all()) if self._has_statistics(tx) else {}
        )
        listed = ", ".join(
            f"{name} {kind.value}{' NOT NULL' * (name in columns)}" for name, kind in self.columns(tx, table).items()
        )
        self.erase_freed_space(tx)  # or a value that becomes a secret later would stay in the old table's pages
        tx.exec_driver_sql(f"CREATE TABLE rekeyed ({listed}, PRIMARY KEY ({', '.join(columns)}))")
        tx.exec_driver_sql(f"INSERT INTO rekeyed SELECT * FROM {table}")
        tx.exec_driver_sql(f"DROP TABLE {table}")
        tx.exec_driver_sql(f"ALTER TABLE rekeyed RENAME TO {table}")
        for name, statement in indexes:
            tx.exec_driver_sql(statement)
            if name in statistics:
                self.assume_statistics(tx, table, name, list(map(int, statistics[name].split())))

    def _has_statistics(self, tx: Connection) -> bool:
        return bool(_HAS_STATISTICS.run(tx))

    def indexed_columns(self, tx: Connection, table: str) -> list[IndexedColumn]:
        rows = tx.execute(_INDEXES, {"table": table})
        return [IndexedColumn(name, bool(unique), bool(partial), column) for name, unique, partial, column in rows]
