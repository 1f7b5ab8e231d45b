"""The rows that point to erased records and are not erased with them: those outside the wall, and theirs in turn.

A detail outside the wall goes with its master. Any other lookup is cleared, so no other organization loses a record.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.erasure import stages
from tenon_store.events import retention
from tenon_store.events.log import SHARED
from tenon_store.files import holders
from tenon_store.request_log import forget_contents
from tenon_store.sql.fragments import TRUE, Sql, all_of, any_of, bound, negated, sql
from tenon_store.tables import catalog, comments
from tenon_store.usage import counts, sizes
from tenon_store.usage.counts import NOBODY, Usage

_DEPTH = 100
"""Of a cascade. A detail that lies deeper has its lookup cleared."""


class Table(NamedTuple):
    """A record table, live or retired, as the catalog has it."""

    object: str
    layout: Layout
    fields: str

    def lookups_to(self, target: str) -> list[Field]:
        bodies: Mapping[str, Any] = jsontext.load(self.fields)
        named = (
            name for name, column in self.layout.columns.items() if column.form.rstrip("[]").endswith(f":{target}")
        )
        return [Field.of(name, bodies[name], self.object) for name in named]


def tables_of(tx: Connection, *which: sa.ColumnElement[bool]) -> list[Table]:
    c = catalog.tables.c
    rows = tx.execute(sa.select(c.object, c.layout, c.fields).where(*which).order_by(c.id))
    return [Table(name, Layout.load(layout), fields) for name, layout, fields in rows]


def release_some(tx: Connection, target: Table, ids: list[str], above: Sequence[tuple[Table, list[str]]] = ()) -> bool:
    """Deals with a batch of what points to these records, and is false if nothing does. `tx` must admit all.

    `above` are the records whose cascade has led here.
    """
    dialect, erased = backend_of(tx).dialect, [*above, (target, ids)]
    for table in tables_of(tx, catalog.tables.c.layout.contains(f":{target.object}", autoescape=True)):
        if table.layout.walled and target.layout.walled:
            continue
        spared = [negated(dialect.among(Sql(ID), some)) for other, some in erased if other == table]
        for field in table.lookups_to(target.object):
            column = Sql(table.layout.columns[field.name].physical)
            if field.multiple:
                points = any_of(dialect.contains(column, jsontext.dump(each)) for each in ids)
            else:
                points = dialect.among(column, ids)
            if not (rows := _select(tx, table.layout, column, all_of([points, *spared]))):
                continue
            if field.on_delete == "cascade" and not (field.multiple or table.layout.walled) and len(above) < _DEPTH:
                if not release_some(tx, table, [row.id for row in rows], erased):
                    _delete(tx, table.layout, rows)
            else:
                _clear(tx, table.layout, field, rows, set(ids))
            return True
    return False


class _Row(NamedTuple):
    id: str
    value: str
    payer: str
    size: int


def _select(tx: Connection, layout: Layout, column: Sql, where: Sql) -> list[_Row]:
    paid = f"SELECT organization_id FROM {catalog.payers.name} WHERE table_id = {layout.table_id} AND record_id = id"
    payer, size = layout.wall or f"coalesce(({paid}), '{NOBODY}')", sizes.of_row(tx, layout.physical)
    text = f"SELECT id, {{}}, {payer}, {size} FROM {layout.physical} WHERE {{}} LIMIT {stages.BATCH}"
    return list(map(_Row._make, backend_of(tx).executor.run(tx, sql(text, column, where))))


def _clear(tx: Connection, layout: Layout, field: Field, rows: list[_Row], gone: set[str]) -> None:
    column = layout.columns[field.name].physical
    for row in rows:
        left = [each for each in jsontext.load(row.value) if each not in gone] if field.multiple else None
        value = None if left is None else jsontext.dump(left)
        own = sql(f"{layout.wall} = {{}}", bound(row.payer)) if layout.wall else TRUE
        unchanged = all_of([sql(f"id = {{}} AND {column} = {{}}", bound(row.id), bound(row.value)), own])
        update = sql(f"UPDATE {layout.physical} SET {column} = {{}} WHERE {{}} RETURNING id", bound(value), unchanged)
        if backend_of(tx).executor.run(tx, update):
            counts.add(tx, row.payer, layout.table_id, Usage(len((value or "").encode()) - len(row.value.encode())))


def _delete(tx: Connection, layout: Layout, rows: list[_Row]) -> None:
    backend, table_id, ids = backend_of(tx), layout.table_id, [row.id for row in rows]
    delete = sql(f"DELETE FROM {layout.physical} WHERE {{}} RETURNING id", backend.dialect.among(Sql(ID), ids))
    deleted = {record_id for (record_id,) in backend.executor.run(tx, delete)}
    for row in rows:
        counts.add(tx, row.payer, table_id, Usage(-row.size if row.id in deleted else 0))
    holders.release_records(tx, table_id, ids, None)
    remarks = catalog.comments
    comments.remove(tx, remarks, (remarks.c.table_id == table_id) & remarks.c.record_id.in_(ids))
    forget_contents(tx, table_id)
    e = catalog.events.c
    retention.scrub_events(tx, (e.table_id == table_id) & e.record_id.in_(ids) & (e.organization_id == SHARED))
    for table in catalog.metadata.sorted_tables:
        if table is not catalog.events and {"table_id", "record_id"} <= set(table.c.keys()):
            tx.execute(table.delete().where(table.c.table_id == table_id, table.c.record_id.in_(ids)))
