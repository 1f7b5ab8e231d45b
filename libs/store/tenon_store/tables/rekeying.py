"""Makes the text keys of rows that exist: in a table change, and for tables whose keys are missing or outdated."""

import logging
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import folding, jsontext
from tenon_model.admission.interpreter import paced
from tenon_model.errors import BootError
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.database import Database
from tenon_store.locks import lock
from tenon_store.queries import Query, insert_query, parameter
from tenon_store.sql.fragments import Sql, sql
from tenon_store.sql.text import folded_entry
from tenon_store.tables import bulk, catalog, ddl, row_security
from tenon_store.tables.text_keys import TextKeys, UniqueKey, folded_column, is_key_column, tag_of

log = logging.getLogger(__name__)

_LOCK_SECONDS = 60
_tables, _versions = catalog.tables, catalog.key_versions
_FORGET = Query(_versions.delete().where(_versions.c.table_id == parameter("table_id")))
_NOTE = insert_query(_versions)
_OUTDATED = (
    sa.select(_tables.c.id, _tables.c.object, _tables.c.layout, _tables.c.fields)
    .where(
        _tables.c.retired_at.is_(None),  # a table that returns gets new keys anyway
        _tables.c.id.not_in(sa.select(_versions.c.table_id).where(_versions.c.version == sa.bindparam("version"))),
    )
    .order_by(_tables.c.id)
    .limit(1)
)


def wrong_keys(tx: Connection, layout: Layout, keys: TextKeys, columns: Collection[str]) -> Iterator[list[Any]]:
    """In batches for `bulk.write`: the rows in which one of these key columns is wrong, with the right values."""
    read = dict.fromkeys([*keys.sources.values(), *columns], ColumnType.TEXT)
    for batch in bulk.batches(tx, layout.physical, layout.wall, read):
        rows = []
        for record_id, *values, organization_id in paced(batch):
            right = keys.values(dict(zip(keys.sources, values, strict=False)))
            stored = dict(zip(columns, values[len(keys.sources) :], strict=True))
            if stored.get(keys.folded) and stored[keys.folded] != right[keys.folded]:
                stored[keys.folded] = keys.live_entries(stored[keys.folded])
            if (wanted := [right[column] for column in columns]) != list(stored.values()):
                rows.append((*wanted, record_id, organization_id))
        if rows:
            yield rows


def forget_column(tx: Connection, layout: Layout, column: str) -> None:
    """Takes a retired column's values out of the table's folded text, since they are being destroyed."""
    backend, folded = backend_of(tx), folded_column(layout.table_id)
    if folded in backend.schema.columns(tx, layout.physical):
        dialect, tag = backend.dialect, tag_of(column)
        entry = sql("{} || {}", dialect.constant(tag), folded_entry(dialect, folded, column))
        update = f"UPDATE {layout.physical} SET {folded} = replace({folded}, {{}}, '') WHERE {{}}"
        backend.executor.run(tx, sql(update, entry, dialect.contains(Sql(folded), tag)))


def note_current(tx: Connection, *table_ids: int) -> None:
    _FORGET.run_many(tx, [{"table_id": each} for each in table_ids])
    _NOTE.run_many(tx, [{"table_id": each, "version": folding.VERSION} for each in table_ids])


def rekey_at_start(database: Database) -> None:
    """Each table commits by itself, so a start that is cut short loses the work on one at most."""
    while True:
        with database.write() as tx:
            lock(tx, "ledger")  # replicas may start together, and one that runs may change a table
            if not _rekey_next(tx):
                return
            tx.commit()


def rekey_all(tx: Connection) -> None:
    while _rekey_next(tx):
        pass


def _rekey_next(tx: Connection) -> bool:
    if (row := tx.execute(_OUTDATED, {"version": folding.VERSION}).first()) is None:
        return False
    layout, schema = Layout.load(row.layout), backend_of(tx).schema
    fields = {name: Field.of(name, body, row.object) for name, body in jsontext.load(row.fields).items()}
    real = ddl.real_indexes(tx, layout)
    keys = TextKeys(layout, fields, {name: _as_declared(real[name]) for name in layout.indexes if name in real})
    if keys.columns and schema.primary_key(tx, layout.physical):  # `tenon check` reports a table that is gone
        log.info("Making the keys by which the text of %r is searched and sorted.", row.object)
        if not schema.lock_tables(tx, [layout.physical], _LOCK_SECONDS):
            raise BootError(f"The table of '{row.object}' is in use. Stop Tenon's other replicas, and start again.")
        _rekey(tx, layout, keys, real.keys())
    note_current(tx, row.id)
    return True


def _as_declared(index: ddl.TableIndex) -> ddl.TableIndex:
    columns = tuple(column for column in index.columns if not is_key_column(column))
    return ddl.TableIndex(index.fields[: len(columns)], columns, index.unique, index.sparse)


def _rekey(tx: Connection, layout: Layout, keys: TextKeys, real_indexes: Collection[str]) -> None:
    table = layout.physical
    row_security.admit_all(tx)
    keyed = {name: index for name, index in keys.indexes.items() if any(map(is_key_column, index.columns))}
    for name in keyed.keys() & real_indexes:
        ddl.drop_index(tx, name)
    present = backend_of(tx).schema.columns(tx, table)
    for column in keys.columns:
        if column not in present:
            ddl.add_column(tx, table, column, ColumnType.TEXT)
    for rows in wrong_keys(tx, layout, keys, keys.columns):
        bulk.write(tx, table, layout.wall, dict.fromkeys(keys.columns, ColumnType.TEXT), rows)
    for unique in keys.unique_keys:
        spare_duplicates(tx, layout, unique, keys.indexes[unique.index_name])
    for name, index in keyed.items():
        ddl.create_index(tx, table, name, index)


def spare_duplicates(tx: Connection, layout: Layout, key: UniqueKey, index: ddl.TableIndex) -> None:
    """Of the rows that collide, the first keeps the value from new rows, and the others stay as they are."""
    row = ", ".join(filter(None, ("id", layout.wall)))
    present = " AND ".join(f"{column} IS NOT NULL" for column in index.columns)
    place = f"row_number() OVER (PARTITION BY {', '.join(index.columns)} ORDER BY {row})"
    later = f"SELECT {row} FROM (SELECT {row}, {place} AS place FROM {layout.physical} WHERE {present}) AS t"
    tx.exec_driver_sql(f"UPDATE {layout.physical} SET {key.digest} = NULL WHERE ({row}) IN ({later} WHERE place > 1)")
