"""Tells beforehand whether a change will take long, and which columns it will add."""

from collections.abc import Iterator, Mapping, Sequence

from tenon_metadata.schema_changes.checks import starts_filled
from tenon_metadata.schema_changes.editor import ExactName, NewColumns
from tenon_metadata.schema_changes.matching import match, stored_fields
from tenon_metadata.schema_changes.table import CatalogTable, Match
from tenon_metadata.schema_changes.work import ObjectChange, Work
from tenon_model import limits
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Column, Layout
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.tables import ddl
from tenon_store.tables.text_keys import TextKeys

MANY_ROWS = 1_000
"""Fewer are read or written in a moment."""


def columns_to_reserve(work: Work, altered: Sequence[tuple[CatalogTable, ObjectChange]], seed_rows: int) -> NewColumns:
    """There are none for a change that is over in a moment."""
    matched = [(table, change, match(table, change, work.arriving)[0]) for table, change in altered]
    columns = {
        table.physical: wanted
        for table, change, matches in matched
        if (wanted := list(_new_columns(table, stored_fields(change), matches)))
        and table.columns_made + len(wanted) <= limits.COLUMNS_PER_TABLE
    }
    return columns if columns and (seed_rows >= MANY_ROWS or any(_is_long(work, *each) for each in matched)) else {}


def keys_to_reserve(work: Work, altered: Sequence[tuple[CatalogTable, ObjectChange]]) -> NewColumns:
    """The text keys of a large table. They are named after the fields' columns, so those are reserved first."""
    wanted = {}
    for table, change in altered:
        assert change.after
        matches, columns = match(table, change, work.arriving)[0], {}
        for name, field in stored_fields(change).items():
            found = matches.get(name)
            kept = found and (found.current if found.stays(field) else found.earlier)
            if kept and not kept.sealed:
                columns[name] = kept.column()
            elif physical := work.editor.reserved_for(table.physical, name, ColumnType.of(field)):
                columns[name] = Column(0, 0, physical, field.form)
        if columns.keys() == stored_fields(change).keys():
            layout = Layout(table.layout.table_id, table.physical, change.after.walled, columns, ())
            keys = TextKeys(layout, change.after.fields, ddl.indexes_of(change.after, layout.table_id, columns))
            present = backend_of(work.tx).schema.columns(work.tx, table.physical)
            missing = [(ExactName(column), ColumnType.TEXT) for column in keys.columns if column not in present]
            if missing and work.quick_count(table) >= MANY_ROWS:
                wanted[table.physical] = missing
    return wanted


def _new_columns(
    table: CatalogTable, fields: Mapping[str, Field], matches: Mapping[str, Match]
) -> Iterator[tuple[str, ColumnType]]:
    """As `Alteration` and `materialize` add them."""
    for name, field in fields.items():
        if (found := matches.get(name)) is None:
            yield name, ColumnType.of(field)
        elif not found.stays(field):
            if found.earlier is None or found.earlier.sealed:
                yield name, ColumnType.of(field)
            if found.earlier is None:
                yield "witness", ColumnType.BIGINT
            retired = {found.current, *table.lineage(found.current.field_id)} - {found.earlier}
            for slot in retired if field.kind in MASKED else ():
                if not slot.sealed and slot.field.kind not in MASKED:
                    yield slot.field.name, ColumnType.TEXT


def _is_long(work: Work, table: CatalogTable, change: ObjectChange, matches: Mapping[str, Match]) -> bool:
    assert change.after
    fields = stored_fields(change)
    computed = change.before.fields if change.before else table.computed
    changed = [
        field
        for name, field in fields.items()
        if name not in matches or matches[name].current.field.body != field.body or not matches[name].stays(field)
    ]
    touched = [
        field
        for field in changed
        if field.name in matches or field.name in computed or field.required or field.autonumber or starts_filled(field)
    ]
    columns = {name: table.layout.columns.get(name, Column(0, 0, name, field.form)) for name, field in fields.items()}
    indexes = ddl.indexes_of(change.after, table.layout.table_id, columns).keys() - table.layout.indexes
    moves = {found.current.id for found in matches.values()} != {slot.id for slot in table.live.values()}
    if not (touched or indexes or moves or table.retired_at is not None):
        return False
    return work.quick_count(table) >= (1 if any(field.kind is Kind.PASSWORD for field in touched) else MANY_ROWS)
