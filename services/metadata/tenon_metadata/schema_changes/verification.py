"""Compares the live layouts, the catalog and what the database really holds."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.table import CatalogTable
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.tables import ddl
from tenon_store.tables.catalog import last_id
from tenon_store.tables.keys import key_columns
from tenon_store.tables.text_keys import TextKeys, folded_column, is_key_column


def verify(tx: Connection, objects: Sequence[StoredObject]) -> list[str]:
    """One sentence for each disagreement."""
    inspector = sa.inspect(tx)
    real = {name for name in inspector.get_table_names() if ddl.is_record_table(name)}
    backend = backend_of(tx)
    walled = backend.row_security.protected_tables(tx)
    highest = tx.execute(last_id.select()).scalar_one()
    waiting = {stored.layout.table_id: stored for stored in objects}
    found = []
    for row in catalog.find(tx):
        stored = waiting.pop(row.id, None) if row.retired_at is None else None
        table = catalog.load(tx, row, stored.definition.fields if stored else None)
        problems = list(_against_layout(table, stored))
        if max([row.id, *table.retired, *(column.id for column in table.layout.columns.values())]) > highest:
            problems.append("it has an id that would be given again")
        if table.physical not in real:
            problems.append("it does not exist")
        else:
            problems += _against_columns(tx, inspector, table, stored)
            problems += _against_indexes(inspector, table, stored)
            if backend.schema.primary_key(tx, table.physical) != (key := key_columns(table.layout.wall)):
                problems.append(f"its primary key should be ({', '.join(key)})")
            if walled is not None and table.layout.walled != (table.physical in walled):
                problems.append(f"its row-level security should be {'forced' if table.layout.walled else 'off'}")
        real.discard(table.physical)
        found += [f"Table {table.physical} of '{table.object}': {problem}." for problem in problems]
    found += [f"Object '{stored.definition.name}' has no live table in the catalog." for stored in waiting.values()]
    return found + [f"Table {name} is not in the catalog." for name in sorted(real)]


def _against_layout(table: CatalogTable, stored: StoredObject | None) -> Iterator[str]:
    if stored is None:
        if table.retired_at is None:
            yield "the catalog has it as live, but no live object uses it"
        return
    definition, layout = stored.definition, stored.layout
    if (layout, definition.name, definition.package_id) != (table.layout, table.object, table.package_id):
        yield "the catalog and the ledger disagree on its layout or its owner"
    wanted = {name: field.form for name, field in definition.fields.items() if field.stored and name != ID}
    forms = {name: column.form for name, column in layout.columns.items()}
    for name in sorted(wanted.keys() | forms.keys()):
        if wanted.get(name) != forms.get(name):
            yield f"field '{name}' is {wanted.get(name, 'absent')}, but its column is {forms.get(name, 'absent')}"
    if definition.walled != layout.walled:
        yield "the definition and the layout disagree on the wall"


def _against_columns(
    tx: Connection, inspector: sa.Inspector, table: CatalogTable, stored: StoredObject | None
) -> Iterator[str]:
    schema = backend_of(tx).schema
    slots = [*table.live.values(), *table.retired.values()]
    wanted: dict[str, ColumnType | None] = dict.fromkeys(column.physical for column in table.layout.columns.values())
    wanted |= {ID: ColumnType.TEXT} | {slot.physical: slot.type for slot in slots}
    wanted |= {slot.witness: ColumnType.BIGINT for slot in slots if slot.witness}
    wanted |= dict.fromkeys(TextKeys.of(stored).columns if stored else (), ColumnType.TEXT)
    real = {column["name"]: type(column["type"]).__name__ for column in inspector.get_columns(table.physical)}
    for name, kind in wanted.items():
        if name not in real:
            yield f"column {name} is missing"
        elif kind and real[name] != (declared := schema.type_name(kind)):
            yield f"column {name} is {real[name]}, not {declared}"
    known = wanted | schema.reserved_columns(tx, table.physical)
    spare = [folded_column(table.layout.table_id)] if stored else list(filter(is_key_column, real))
    yield from (f"column {name} is not in the catalog" for name in real if name not in known and name not in spare)


def _against_indexes(inspector: sa.Inspector, table: CatalogTable, stored: StoredObject | None) -> Iterator[str]:
    real = {
        str(index["name"]): (tuple(index["column_names"]), bool(index["unique"]))
        for index in inspector.get_indexes(table.physical)
    }
    wanted = TextKeys.of(StoredObject(stored.definition, table.layout)).indexes if stored else {}
    listed = dict.fromkeys([*table.layout.indexes, *(name for name in wanted if name.startswith(table.layout.indexes))])
    yield from (f"index {name} is missing" for name in listed if name not in real)
    yield from (f"index {name} is not in the catalog" for name in real if name not in listed)
    for name, index in wanted.items():
        if name not in listed:
            yield f"the index on {index.label} is not in the layout"
        elif name in real and real[name] != (index.columns, index.unique):
            yield f"index {name} is not the one that {index.label} needs"
