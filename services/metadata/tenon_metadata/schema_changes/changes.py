"""Changes the tables of a commit's objects: all of them, or none and every reason why."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.altering import PURGED, Alteration
from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.forecast import columns_to_reserve, keys_to_reserve
from tenon_metadata.schema_changes.matching import stored_fields
from tenon_metadata.schema_changes.materializing import materialize, summarized_objects
from tenon_metadata.schema_changes.outside_lookups import refuse_repeated_ids
from tenon_metadata.schema_changes.recounting import recount
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange, TableOutcome, Tally, Work
from tenon_model import jsontext
from tenon_model.errors import counted
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Column, Layout
from tenon_rpc.members import MemberCheck
from tenon_store.backends import backend_of
from tenon_store.cipher import Cipher
from tenon_store.column_types import ColumnType
from tenon_store.deadlines import check_deadline
from tenon_store.queries import chunks
from tenon_store.tables import ddl, rekeying, row_security
from tenon_store.tables.text_keys import TextKeys


def change_tables(
    editor: TableEditor,
    changes: Sequence[ObjectChange],
    *,
    revision: int,
    force: bool,
    restoring: bool,
    retiring: bool,
    drop_storage: bool,
    arriving: frozenset[str],
    cipher: Cipher,
    members: MemberCheck | None = None,
    seed_rows: int = 0,
) -> TableOutcome:
    """Raises DESTRUCTIVE_CHANGE, after which the transaction must be rolled back.

    `restoring` is a rollback or revert, and `retiring` a delete or uninstall: what goes away is then retired with no
    `force`. `arriving` names the packages whose extensions are new, and whose retired fields return. `seed_rows`
    is how many the same transaction goes on to load. It runs under `in_attempts`.
    """
    if not changes:
        return TableOutcome({}, [])
    tx = editor.tx
    arrivals = [change.name for change in changes if change.after and not change.layout]
    retired = [row for names in chunks(arrivals) for row in catalog.find_retired(tx, names)]
    returning = {change.name: row for change in changes if (row := _returning(change, retired))}
    earlier = {name: _as_retired(row) for name, row in returning.items()}
    summarized = {
        name
        for change in changes
        for name in summarized_objects(replace(change, before=earlier.get(change.name, change.before)))
    }
    targets = {name for change in changes for name in _changed_targets(change)}
    named = {
        name for change in changes if change.after and not change.after.walled for name in _changed_targets(change)
    }
    editor.take_guards({change.name for change in changes} | summarized | named, revision, targets)
    row_security.admit_all(tx)
    work = Work(editor, revision, force, restoring, retiring, drop_storage, arriving, cipher, members)
    changes = [
        replace(change, before=_with_table(change.before), after=_with_table(change.after)) for change in changes
    ]
    children = {
        name: catalog.load(tx, row)
        for name in summarized
        if (row := catalog.find_live(tx, name) or returning.get(name))
    }
    # Every table is found or made before any is altered, because a lookup is tested against its target.
    altered = [
        (table, change) for change in changes if _open(work, change, retired) and (table := work.tables[change.name])
    ]
    if backend_of(tx).schema.ddl_blocks_reads:
        editor.require_reserved(columns_to_reserve(work, altered, seed_rows))
        editor.require_reserved(keys_to_reserve(work, altered))
    filled = {
        change.name: materialize(work, table, replace(change, before=earlier.get(change.name, change.before)), children)
        for table, change in altered
    }
    for table, change in altered:
        check_deadline()
        Alteration(work, table, change, filled[change.name]).run()
    refuse_repeated_ids(work, named | {change.name for _, change in altered if not change.layout})
    work.finish()
    for table, _ in altered:
        recount(editor, table)
    editor.finish()
    before = {change.name: change.layout for change in changes}
    layouts = {name: table.layout if table else None for name, table in work.tables.items()}
    return TableOutcome({name: layout for name, layout in layouts.items() if layout != before[name]}, work.steps)


def _returning(change: ObjectChange, retired: list[catalog.CatalogRow]) -> catalog.CatalogRow | None:
    """The retired table that the object's package finds again, other than by a rollback."""
    if change.layout or change.restore or not (after := _with_table(change.after)):
        return None
    return next((row for row in retired if (row.object, row.package_id) == (change.name, after.package_id)), None)


def _as_retired(row: catalog.CatalogRow) -> ObjectDefinition:
    return ObjectDefinition.load(jsontext.dump({"name": row.object, "fields": jsontext.load(row.fields)}))


def _with_table(definition: ObjectDefinition | None) -> ObjectDefinition | None:
    return definition if definition and definition.has_table else None


def _changed_targets(change: ObjectChange) -> set[str]:
    """Deleting a record acts on the lookups that point to it, so its object must learn of a change to them."""

    def lookups(definition: ObjectDefinition | None) -> set[tuple[str, object]]:
        return {
            (field.reference, (name, field.form, field.on_delete, field.required, definition and definition.walled))
            for name, field in (definition.fields.items() if definition and definition.has_table else ())
            if field.reference and not field.system
        }

    before, after = lookups(change.before), lookups(change.after)
    return {target for target, _ in (before | after if change.restore else before ^ after)}


def _open(work: Work, change: ObjectChange, retired: list[catalog.CatalogRow]) -> bool:
    """Makes, finds or removes the object's table. Returns whether there is an existing one to alter."""
    check_deadline()
    if change.layout:
        live = catalog.find_live(work.tx, change.name)
        assert live
        table = catalog.load(work.tx, live, change.before.fields if change.before else None)
        work.tables[change.name] = table if change.after else None
        if change.after is None:
            fields = change.before.fields if change.before else {}
            table.computed = {name: field.body for name, field in fields.items() if not field.stored}
            _remove(work, table)
        return change.after is not None
    if change.after is None:
        return False
    candidates = [row for row in retired if row.object == change.name]
    restored = [row for row in candidates if change.restore and row.id == change.restore.table_id]
    if change.restore and not restored and not work.force:
        work.refuse("storage_purged", change.name, "", PURGED, Tally())
    rows = restored or [row for row in candidates if row.package_id == change.after.package_id]
    work.tables[change.name] = catalog.load(work.tx, rows[0]) if rows else _create(work, change, change.after)
    return bool(rows)


def _create(work: Work, change: ObjectChange, definition: ObjectDefinition) -> CatalogTable:
    table_id, fields, columns = work.new_id(), stored_fields(change), {}
    for name, field in fields.items():
        number = work.new_id()
        columns[name] = Column(number, number, ddl.physical_name(name, number), field.form)
    physical, indexes = ddl.physical_name(definition.name, table_id), ddl.indexes_of(definition, table_id, columns)
    layout = Layout(table_id, physical, definition.walled, columns, tuple(sorted(indexes)))
    types = {columns[name].physical: ColumnType.of(fields[name]) for name in fields}
    keys = TextKeys(layout, definition.fields, indexes)
    ddl.create_table(work.tx, physical, types | dict.fromkeys(keys.columns, ColumnType.TEXT), layout.wall)
    rekeying.note_current(work.tx, table_id)
    for name, index in keys.indexes.items():
        ddl.create_index(work.tx, physical, name, index)
    if layout.wall:
        row_security.raise_wall(work.tx, physical, layout.wall)
    live = {
        name: StoredColumn(column.id, column.field_id, column.physical, fields[name], definition.holder(fields[name]))
        for name, column in columns.items()
    }
    table = CatalogTable(definition.name, definition.package_id, layout, len(columns), live)
    catalog.insert(work.tx, table)
    work.step(table, "", "create")
    return table


def _remove(work: Work, table: CatalogTable) -> None:
    if not (work.force or work.restoring or work.retiring) and (rows := work.tally(table, "id IS NOT NULL")).count:
        message = f"holds {counted(rows.count, 'record')}. Use force to retire them."
        work.refuse("object_removed", table.object, "", message, rows)
    destroy = work.retiring and work.drop_storage
    work.step(table, "", "drop" if destroy else "retire", work.quick_count(table))
    if destroy:
        catalog.drop(work.editor, table)
        return
    for name in table.layout.indexes:
        work.editor.drop_index(table.layout, name)
    table.layout, table.retired_at = msgspec.structs.replace(table.layout, indexes=()), work.revision
    catalog.save(work.tx, table)
