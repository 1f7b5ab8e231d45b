"""A record table as the catalog knows it: its live columns and its retired ones."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.editor import TableEditor
from tenon_model import jsontext
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Column, FormerColumn, Layout
from tenon_model.objects.renames import OptionMoves
from tenon_store.column_types import ColumnType
from tenon_store.events import retention
from tenon_store.files import holders
from tenon_store.jobs import queue as jobs
from tenon_store.queries import Query, insert_query, parameter
from tenon_store.tables import catalog, comments, purges, rekeying, row_security
from tenon_store.tables.text_keys import is_text


class CatalogRow(NamedTuple):
    """What the catalog holds of a table."""

    id: int
    object: str
    package_id: str
    layout: str
    columns_made: int
    retired_at: int | None
    fields: str


_tables, _columns = catalog.tables, catalog.retired_columns
_INSERT, _INSERT_COLUMN = insert_query(_tables), insert_query(_columns)
_UPDATE = Query(
    _tables.update()
    .where(_tables.c.id == parameter("id"))
    .values({name: parameter(name) for name in CatalogRow._fields[1:]})
)
_LIVE = Query(_tables.select().where(_tables.c.object == parameter("name"), _tables.c.retired_at.is_(None)))
_RETIRED_COLUMNS = Query(_columns.select().where(_columns.c.table_id == parameter("table")).order_by(_columns.c.id))
_FORGET_COLUMNS = Query(_columns.delete().where(_columns.c.table_id == parameter("table")))


class StoredColumn(msgspec.Struct, eq=False):
    """One column. Those of one field form a tree through `successor_id`, whose root holds the newest values."""

    id: int
    field_id: int
    physical: str
    field: Field
    """As it was defined when the column was last live."""
    package_id: str
    retired_at: int | None = None
    returns: bool = False
    """Whether it left with its extension, and so comes back with it."""
    sealed: bool = False
    """Whether its values are encrypted, because the field went on to be a secret."""
    successor_id: int | None = None
    """The column that took its place."""
    witness: str | None = None
    """A column of marks of what the successor held at that moment. A value that differs has been edited since."""
    former: dict[int, FormerColumn] = msgspec.field(default_factory=dict)
    """As `Column.former`. Only the layout keeps it."""

    @property
    def type(self) -> ColumnType:
        return ColumnType.TEXT if self.sealed else ColumnType.of(self.field)

    def column(self) -> Column:
        return Column(self.field_id, self.id, self.physical, self.field.form, self.former)


class Match(msgspec.Struct, frozen=True):
    """The stored columns that a field of the new definition takes."""

    current: StoredColumn
    """The column with the field's newest values. It may be retired."""
    earlier: StoredColumn | None = None
    """An older column of that field, which a rollback brings back."""
    moves: OptionMoves = msgspec.field(default_factory=dict)
    """From the options in `current` to the field's."""
    past: Column | None = None
    """Where a rename of options is undone: the column as the layout had it then."""

    def stays(self, field: Field) -> bool:
        """Whether the field goes on in its current column."""
        return self.earlier is None and not self.moves and self.current.field.form == field.form


class CatalogTable(msgspec.Struct, eq=False):
    """A record table, with its live and retired columns."""

    object: str
    package_id: str
    layout: Layout
    columns_made: int
    live: dict[str, StoredColumn]
    retired: dict[int, StoredColumn] = msgspec.field(default_factory=dict)
    retired_at: int | None = None
    computed: Document = msgspec.field(default_factory=dict)
    """Of a retired table: the definitions of the formulas and summaries that its object had."""
    stores_retired: bool = False
    """Whether the catalog has rows for retired columns of it."""

    @property
    def physical(self) -> str:
        return self.layout.physical

    def lineage(self, field_id: int) -> list[StoredColumn]:
        """The field's retired columns."""
        return [slot for slot in self.retired.values() if slot.field_id == field_id]


def find_live(tx: Connection, name: str) -> CatalogRow | None:
    return next(map(CatalogRow._make, _LIVE.run(tx, name=name)), None)


def find_retired(tx: Connection, names: list[str]) -> list[CatalogRow]:
    """The last to be retired first."""
    found = find(tx, _tables.c.object.in_(names), _tables.c.retired_at.is_not(None))
    return sorted(found, key=lambda row: -(row.retired_at or 0))


def find_retired_by_id(tx: Connection, table_ids: list[int]) -> list[CatalogRow]:
    return find(tx, _tables.c.id.in_(table_ids), _tables.c.retired_at.is_not(None))


def find(tx: Connection, *conditions: sa.ColumnElement[bool]) -> list[CatalogRow]:
    """The oldest first."""
    return list(map(CatalogRow._make, tx.execute(_tables.select().where(*conditions).order_by(_tables.c.id))))


def load(tx: Connection, row: CatalogRow, fields: dict[str, Field] | None = None) -> CatalogTable:
    """`fields` are those that are served. The catalog knows the others: of a retired table, or of a damaged item."""
    layout = Layout.load(row.layout)
    fields = dict(fields or {})
    if unserved := layout.columns.keys() - fields.keys():
        bodies = jsontext.load(row.fields)
        fields |= {name: Field.of(name, body, row.object) for name, body in bodies.items() if name in unserved}
    table = CatalogTable(row.object, row.package_id, layout, row.columns_made, {}, retired_at=row.retired_at)
    if row.retired_at is not None:
        table.computed = {name: body for name, body in jsontext.load(row.fields).items() if name not in layout.columns}
    for name, defined in fields.items():
        if column := layout.columns.get(name):
            holder = row.package_id if defined.extension is None else defined.extension
            table.live[name] = StoredColumn(
                column.id, column.field_id, column.physical, defined, holder, former=column.former
            )
    for values in _RETIRED_COLUMNS.run(tx, table=row.id):
        stored = dict(zip(_columns.c.keys(), values, strict=True))
        del stored["table_id"]
        stored["field"] = Field.of(stored["field"], jsontext.load(stored.pop("body")), row.object)
        stored["returns"], stored["sealed"] = bool(stored["returns"]), bool(stored["sealed"])
        table.retired[stored["id"]] = StoredColumn(**stored)
    table.stores_retired = bool(table.retired)
    return table


def insert(tx: Connection, tables: Sequence[CatalogTable]) -> None:
    """They are empty, so their text keys are current."""
    _INSERT.run_many(tx, [_row(table)._asdict() for table in tables])
    rekeying.note_current(tx, *(table.layout.table_id for table in tables))


def save(tx: Connection, table: CatalogTable) -> None:
    _UPDATE.run(tx, **_row(table)._asdict())
    if table.stores_retired:
        _FORGET_COLUMNS.run(tx, table=table.layout.table_id)
    table.stores_retired = bool(table.retired)
    _INSERT_COLUMN.run_many(tx, [_retired_values(table, slot) for slot in table.retired.values()])


def drop(editor: TableEditor, table: CatalogTable) -> None:
    tx, table_id = editor.tx, table.layout.table_id
    editor.drop_table(table.physical)
    retention.scrub_table(tx, table_id)
    jobs.scrub(tx, table_id)
    holders.release_table(tx, table_id)
    comments.remove(tx, catalog.comments, catalog.comments.c.table_id == table_id)
    purges.record(tx, table_id)
    _forget_counters(tx, {column.field_id for column in table.layout.columns.values()})
    _forget_counters(tx, {slot.field_id for slot in table.retired.values()})
    tx.execute(catalog.tables.delete().where(catalog.tables.c.id == table_id))
    for dependent in (
        catalog.retired_columns,
        catalog.record_locks,
        catalog.record_shares,
        catalog.shared_tables,
        catalog.lockable,
        catalog.seeded,
        catalog.key_versions,
    ):
        tx.execute(dependent.delete().where(dependent.c.table_id == table_id))


def drop_columns(editor: TableEditor, table: CatalogTable, slots: list[StoredColumn]) -> None:
    """Destroys retired columns. The caller saves the table."""
    tx = editor.tx
    for slot in slots:
        del table.retired[slot.id]
        if is_text(slot.field):
            row_security.admit_all(tx)
            rekeying.forget_column(tx, table.layout, slot.physical)
        for column in filter(None, (slot.physical, slot.witness)):
            editor.drop_column(table.physical, column)
    gone = {slot.field_id for slot in slots if slot.successor_id is None}
    jobs.scrub(tx, table.layout.table_id, gone)
    purges.record(
        tx, table.layout.table_id, {slot.field.name: slot.field_id for slot in slots if slot.field_id in gone}
    )
    retention.scrub_columns(tx, table.layout.table_id, {slot.id for slot in slots})
    kept = [*table.retired.values(), *(slot for slot in table.live.values() if slot.retired_at is None)]
    holders.release_fields(tx, table.layout.table_id, _with_files(slots) - _with_files(kept))
    _forget_counters(tx, gone)


def _with_files(slots: Iterable[StoredColumn]) -> set[int]:
    return {slot.field_id for slot in slots if slot.field.kind is Kind.FILE}


def _forget_counters(tx: Connection, field_ids: Iterable[int]) -> None:
    tx.execute(catalog.counters.delete().where(catalog.counters.c.field_id.in_(list(field_ids))))


def _row(table: CatalogTable) -> CatalogRow:
    layout, computed = table.layout, {} if table.retired_at is None else table.computed
    bodies = jsontext.dump(computed | {name: slot.field.body for name, slot in table.live.items()})
    return CatalogRow(
        layout.table_id, table.object, table.package_id, layout.dump(), table.columns_made, table.retired_at, bodies
    )


def _retired_values(table: CatalogTable, slot: StoredColumn) -> dict[str, object]:
    own = {"table_id": table.layout.table_id, "field": slot.field.name, "body": jsontext.dump(slot.field.body)}
    return {column.name: getattr(slot, column.name, None) for column in catalog.retired_columns.c} | own
