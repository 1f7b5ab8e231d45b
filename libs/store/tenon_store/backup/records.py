"""Record tables in a backup. No revision makes them, so the backup carries their shapes."""

from collections.abc import Generator, Iterable

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.layout import Layout, Physical
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.backup import rows
from tenon_store.backup.archive import ArchivedIndex, ArchivedTable, ColumnKind, Rows, damaged
from tenon_store.backup.parts import MigratedTables
from tenon_store.column_types import ColumnType
from tenon_store.tables import bulk, catalog, ddl, row_security

CATALOG = MigratedTables(
    "storage",
    catalog.VERSIONS,
    catalog.metadata,
    transient=(catalog.hierarchy_members.name, catalog.hierarchy_versions.name),
)

_TYPES = {
    ColumnKind.TEXT: ColumnType.TEXT,
    ColumnKind.NUMBER: ColumnType.NUMERIC,
    ColumnKind.INTEGER: ColumnType.BIGINT,
}
_KINDS = {column_type: kind for kind, column_type in _TYPES.items()}


def layouts(tx: Connection) -> list[Layout]:
    """Of the live tables and the retired ones."""
    return list(map(Layout.load, tx.scalars(sa.select(catalog.tables.c.layout).order_by(catalog.tables.c.id))))


def describe(tx: Connection, layout: Layout) -> ArchivedTable:
    schema = backend_of(tx).schema
    columns = {name: _KINDS[kind] for name, kind in schema.columns(tx, layout.physical).items()}
    indexes = {
        name: ArchivedIndex(index.fields, index.columns, index.unique, index.sparse)
        for name, index in ddl.real_indexes(tx, layout).items()
    }
    return ArchivedTable(layout.physical, columns, indexes=indexes, wall=layout.wall)


def read(tx: Connection, table: ArchivedTable) -> Generator[Rows]:
    """Between two batches the table is not locked, so a change to it does not wait for the backup."""
    tx.exec_driver_sql("SAVEPOINT unlocked")
    for batch in bulk.batches(tx, table.name, table.wall, _types(table)):
        tx.exec_driver_sql("ROLLBACK TO unlocked")
        yield [row[:-1] for row in batch]
    tx.exec_driver_sql("ROLLBACK TO unlocked")
    tx.exec_driver_sql("RELEASE unlocked")


def restore(tx: Connection, table: ArchivedTable, batches: Iterable[Rows]) -> None:
    used = {ID, table.wall or ID, *(column for index in table.indexes.values() for column in index.columns)}
    if (
        not ddl.is_record_table(table.name)
        or table.wall == ID
        or used - table.columns.keys()
        or not _TYPES.keys() >= set(table.columns.values())
    ):
        raise damaged(f"{table.name} is no record table")
    ddl.create_table(tx, table.name, _types(table), table.wall)
    rows.load(tx, table, batches)
    for name, index in table.indexes.items():
        ddl.create_index(tx, table.name, name, ddl.TableIndex(index.fields, index.columns, index.unique, index.sparse))
    if table.wall:
        row_security.raise_wall(tx, table.name, table.wall)  # last, because COPY refuses a table that has a policy


def check_names(tx: Connection) -> None:
    """The names in the catalog's rows go into SQL later."""
    retired = catalog.retired_columns.c
    try:
        layouts(tx)
        for names in tx.execute(sa.select(retired.physical, retired.witness)).all():
            msgspec.convert(tuple(names), tuple[Physical, Physical | None])
    except msgspec.DecodeError as error:
        raise damaged(f"its catalog of record tables breaks the format ({error})") from None


def _types(table: ArchivedTable) -> dict[str, ColumnType]:
    return {name: _TYPES[kind] for name, kind in table.columns.items() if name != ID}
