"""Changes the tables of a commit's objects: all of them, or none and every reason why."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, tzinfo
from functools import cache

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.altering import PURGED, Alteration
from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.forecast import columns_to_reserve, keys_to_reserve
from tenon_metadata.schema_changes.matching import stored_fields
from tenon_metadata.schema_changes.materializing import materialize, summarized_objects
from tenon_metadata.schema_changes.outside_lookups import refuse_repeated_ids
from tenon_metadata.schema_changes.recounting import recount
from tenon_metadata.schema_changes.renaming import rename, repoint
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange, TableOutcome, Tally, Work
from tenon_model import jsontext
from tenon_model.errors import counted
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Column, Layout
from tenon_model.structs import replace
from tenon_rpc.members import MemberCheck
from tenon_store.backends import backend_of
from tenon_store.cipher import Cipher
from tenon_store.column_types import ColumnType
from tenon_store.deadlines import check_deadline
from tenon_store.queries import chunks
from tenon_store.tables import ddl, row_security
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
    zone_of: Callable[[str | None], tzinfo] = lambda _: UTC,
) -> TableOutcome:
    """Raises DESTRUCTIVE_CHANGE, after which the transaction must be rolled back.

    `restoring` is a rollback or revert, and `retiring` a delete or uninstall: what goes away is then retired with no
    `force`. `arriving` names the packages whose extensions are new, and whose retired fields return. `seed_rows`
    is how many the same transaction goes on to load. It runs under `in_attempts`.
    """
    if not changes:
        return TableOutcome({}, [])
    tx = editor.tx
    retired = _retired_tables(tx, changes)
    restored = {change.name for change in changes if change.restore}
    returning = {name: row for name, row in retired.items() if name not in restored}
    earlier = {name: _as_retired(row) for name, row in returning.items()}
    new_names = {change.former_name: change.name for change in changes if change.former_name}
    returning |= {row.object: row for row in returning.values()}
    summarized = {
        name
        for change in changes
        for name in summarized_objects(replace(change, before=earlier.get(change.name, change.before)))
    }
    targets = {name for change in changes for name in _changed_targets(change)}
    named = {
        name for change in changes if change.after and not change.after.walled for name in _changed_targets(change)
    }
    editor.take_guards({change.name for change in changes} | summarized | named | new_names.keys(), revision, targets)
    row_security.admit_all(tx)
    work = Work(editor, revision, force, restoring, retiring, drop_storage, arriving, cipher, members, cache(zone_of))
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
    catalog.insert(tx, work.created)
    new_names |= {row.object: name for name, row in retired.items() if row.object != name}
    for table in (*(table for table, _ in altered), *children.values()):
        repoint(table, new_names)
    for table, change in altered:
        rename(work, table, change.name)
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
    before = {change.name: change.layout for change in changes if not change.former_name}
    layouts = {name: table.layout if table else None for name, table in work.tables.items()}
    left = {change.former_name: None for change in changes if change.former_name}
    changed = {name: layout for name, layout in layouts.items() if layout != before.get(name)}
    return TableOutcome({**changed, **left}, work.steps, work.option_moves)


def _retired_tables(tx: Connection, changes: Sequence[ObjectChange]) -> dict[str, catalog.CatalogRow]:
    """By the arriving object that gets it back: the one of a past layout, or else its package's last of its names."""
    arrivals = [(each, after) for each in changes if not each.layout and (after := _with_table(each.after))]
    wanted = {change.name: layout.table_id for change, after in arrivals if (layout := change.past_layout(after))}
    by_id = {row.id: row for ids in chunks(list(wanted.values())) for row in catalog.find_retired_by_id(tx, ids)}
    found = {name: by_id[table_id] for name, table_id in wanted.items() if table_id in by_id}
    arriving = {change.name for change, _ in arrivals}
    names = {after.name: {after.name} | (set(after.renamed_from) - arriving) for _, after in arrivals}
    named: defaultdict[str, list[catalog.CatalogRow]] = defaultdict(list)
    for row in (row for some in chunks(sorted(set().union(*names.values()))) for row in catalog.find_retired(tx, some)):
        named[row.object].append(row)
    taken = {row.id for row in found.values()}
    for _, after in arrivals:
        own = [row for name in names[after.name] for row in named[name] if row.package_id == after.package_id]
        if after.name not in found and (free := [row for row in own if row.id not in taken]):
            found[after.name] = max(free, key=lambda row: (row.retired_at or 0, row.object == after.name))
            taken.add(found[after.name].id)
    return found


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


def _open(work: Work, change: ObjectChange, retired: dict[str, catalog.CatalogRow]) -> bool:
    """Makes, finds or removes the object's table. Returns whether there is an existing one to alter."""
    check_deadline()
    if change.layout:
        live = catalog.find_live(work.tx, change.former_name or change.name)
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
    row = retired.get(change.name)
    if change.restore and not (row and row.id == change.restore.table_id) and not work.force:
        work.refuse("storage_purged", change.name, "", PURGED, Tally())
    work.tables[change.name] = catalog.load(work.tx, row) if row else _create(work, change, change.after)
    return row is not None


def _create(work: Work, change: ObjectChange, definition: ObjectDefinition) -> CatalogTable:
    table_id, fields, columns = work.new_id(), stored_fields(change), {}
    for name, field in fields.items():
        number = work.new_id()
        columns[name] = Column(number, number, ddl.physical_name(name, number), field.form)
    physical, indexes = ddl.physical_name(definition.name, table_id), ddl.indexes_of(definition, table_id, columns)
    layout = Layout(table_id, physical, definition.walled, columns, tuple(sorted(indexes)))
    types = {columns[name].physical: ColumnType.of(fields[name]) for name in fields}
    keys = TextKeys(layout, definition.fields, indexes)
    ddl.create_table(work.tx, physical, types | dict.fromkeys(keys.columns, ColumnType.TEXT), layout.wall, keys.indexes)
    if layout.wall:
        row_security.raise_wall(work.tx, physical, layout.wall)
    live = {
        name: StoredColumn(column.id, column.field_id, column.physical, fields[name], definition.holder(fields[name]))
        for name, column in columns.items()
    }
    table = CatalogTable(definition.name, definition.package_id, layout, len(columns), live)
    work.created.append(table)
    work.step(table, "", "create")
    return table


def _remove(work: Work, table: CatalogTable) -> None:
    if not (work.force or work.restoring or work.retiring) and (rows := work.tally(table, "id IS NOT NULL")).count:
        advice = "To rename it, give the new object renamedFrom. To retire them, use force."
        message = f"holds {counted(rows.count, 'record')}. {advice}"
        work.refuse("object_removed", table.object, "", message, rows)
    destroy = work.retiring and work.drop_storage
    work.step(table, "", "drop" if destroy else "retire", work.quick_count(table))
    if destroy:
        catalog.drop(work.editor, table)
        return
    for name in table.layout.indexes:
        work.editor.drop_index(table.layout, name)
    table.layout, table.retired_at = replace(table.layout, indexes=()), work.revision
    catalog.save(work.tx, table)
