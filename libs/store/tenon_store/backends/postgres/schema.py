"""Record tables on PostgreSQL."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.schema import IndexedColumn, SchemaEditor
from tenon_store.backends.postgres.locks import locked_within
from tenon_store.column_types import ColumnType

TYPE_NAMES = {ColumnType.TEXT: "TEXT", ColumnType.NUMERIC: "VARCHAR", ColumnType.BIGINT: "BIGINT"}
"""Numbers are `sortable` text. No other column is VARCHAR, so the catalog tells them from text."""
_CATALOG_TYPES = {"text": ColumnType.TEXT, "varchar": ColumnType.NUMERIC, "int8": ColumnType.BIGINT}
_RESERVED = "Reserved by Tenon for a table change"
"""The comment on such a column."""

# SQLAlchemy's inspector uses functions of PostgreSQL's that see today's tables, and not those of the snapshot.
_COLUMNS = sa.text(
    "SELECT attname, typname FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid"
    " WHERE attrelid = to_regclass(:table) AND attnum > 0 AND NOT attisdropped"
    " AND :reserved = EXISTS (SELECT FROM pg_description WHERE classoid = 'pg_class'::regclass"
    f" AND objoid = attrelid AND objsubid = attnum AND description = '{_RESERVED}') ORDER BY attnum"
)
_KEY = sa.text(
    "SELECT conname, attname FROM pg_constraint CROSS JOIN unnest(conkey) WITH ORDINALITY AS listed(number, place)"
    " JOIN pg_attribute ON attrelid = conrelid AND attnum = number"
    " WHERE conrelid = to_regclass(:table) AND contype = 'p' ORDER BY place"
)
_INDEXES = sa.text(
    "SELECT relname, indisunique, indpred IS NOT NULL, attname"
    " FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid"
    " CROSS JOIN unnest(indkey) WITH ORDINALITY AS listed(number, place)"
    " JOIN pg_attribute ON attrelid = indrelid AND attnum = number"
    " WHERE indrelid = to_regclass(:table) ORDER BY relname, place"
)


class PostgresSchemaEditor(SchemaEditor):
    """PostgreSQL's DDL and catalog."""

    nulls_first = " NULLS FIRST"
    ddl_blocks_reads = True
    drops_rewrite_rows = False

    def type_name(self, kind: ColumnType) -> str:
        return TYPE_NAMES[kind]

    def column_definition(self, kind: ColumnType) -> str:
        return TYPE_NAMES[kind] + ("" if kind is ColumnType.BIGINT else ' COLLATE "C"')

    def typed_parameter(self, kind: ColumnType) -> str:
        return f"CAST(? AS {TYPE_NAMES[kind]})" + ("" if kind is ColumnType.BIGINT else ' COLLATE "C"')

    def run_all(self, tx: Connection, statements: Sequence[str]) -> None:
        """In one round trip."""
        tx.connection.cursor().execute("; ".join(statements))

    def assume_statistics(self, tx: Connection, table: str, index: str, rows: Sequence[int]) -> None:
        """PostgreSQL gathers its own."""

    def erase_freed_space(self, tx: Connection) -> None:
        """PostgreSQL cannot: only its vacuum reuses the space."""

    def columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        return _columns(tx, table, reserved=False)

    def reserved_columns(self, tx: Connection, table: str) -> dict[str, ColumnType]:
        return _columns(tx, table, reserved=True)

    def mark_reserved(self, tx: Connection, table: str, column: str, reserved: bool) -> None:
        tx.exec_driver_sql(f"COMMENT ON COLUMN {table}.{column} IS '{_RESERVED if reserved else ''}'")

    def lock_tables(self, tx: Connection, tables: Sequence[str], seconds: float) -> bool:
        lock, run = f"LOCK TABLE {', '.join(tables)} IN", tx.connection.cursor().execute
        # Autovacuum yields only to one who has waited a second. No reader or writer queues behind this first wait.
        first = f"{lock} SHARE UPDATE EXCLUSIVE MODE"
        return locked_within(tx, seconds, lambda: run(f"{lock} ACCESS EXCLUSIVE MODE"), first)

    def primary_key(self, tx: Connection, table: str) -> list[str]:
        return [column for _, column in tx.execute(_KEY, {"table": table})]

    def set_primary_key(self, tx: Connection, table: str, columns: Sequence[str]) -> None:
        key = tx.execute(_KEY, {"table": table}).all()
        name = tx.dialect.identifier_preparer.quote_identifier(key[0][0])
        tx.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {name}, ADD PRIMARY KEY ({', '.join(columns)})")
        for _, column in key:
            if column not in columns:
                tx.exec_driver_sql(f"ALTER TABLE {table} ALTER COLUMN {column} DROP NOT NULL")

    def indexed_columns(self, tx: Connection, table: str) -> list[IndexedColumn]:
        return [IndexedColumn(*row) for row in tx.execute(_INDEXES, {"table": table})]


def _columns(tx: Connection, table: str, *, reserved: bool) -> dict[str, ColumnType]:
    return {name: _CATALOG_TYPES[kind] for name, kind in tx.execute(_COLUMNS, {"table": table, "reserved": reserved})}
