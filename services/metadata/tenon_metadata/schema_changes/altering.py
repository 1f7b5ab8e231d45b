"""Brings one existing table to its object's new definition."""

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.checks import Past, enforce, refuse_duplicates
from tenon_metadata.schema_changes.key_changes import KeyChange
from tenon_metadata.schema_changes.matching import match, stored_fields
from tenon_metadata.schema_changes.moving import Mover
from tenon_metadata.schema_changes.numbering import number_rows
from tenon_metadata.schema_changes.options import former_columns, moves_between
from tenon_metadata.schema_changes.table import CatalogTable, Match, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange, Tally, Work
from tenon_model.errors import counted
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import FormerColumn, Layout
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.structs import replace
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.events import retention
from tenon_store.jobs import queue as jobs
from tenon_store.sql.fragments import Sql
from tenon_store.tables import ddl, purges, rekeying, row_security
from tenon_store.tables.text_keys import TextKeys

PURGED = "had stored values that have since been purged. Use force to go on without them."


class Alteration:
    """The change of one existing table."""

    def __init__(
        self, work: Work, table: CatalogTable, change: ObjectChange, materialized: dict[str, StoredColumn]
    ) -> None:
        """`materialized` has the filled columns of the fields that were computed."""
        assert change.after
        self._work = work
        self._table = table
        self._change = change
        self._materialized = materialized
        self._after = change.after
        self._returning = table.retired_at is not None
        self._has_rows = bool(backend_of(work.tx).executor.run(work.tx, Sql(f"SELECT 1 FROM {table.physical} LIMIT 1")))
        self._indexes = set(table.layout.indexes)
        self._keys = KeyChange(work, table, has_rows=self._has_rows)

    def run(self) -> None:
        work, table, after = self._work, self._table, self._after
        if self._returning:
            work.step(table, "", "restore", work.quick_count(table))
        if after.walled != table.layout.walled and not self._may_cross_wall():
            return
        matches, purged = match(table, self._change, work.arriving)
        for name in () if work.force else purged:
            work.refuse("storage_purged", table.object, name, PURGED, Tally())
        fields = stored_fields(self._change)
        staying = {name: found.current for name, found in matches.items() if found.stays(fields[name])}
        if any(fields[name].kind in MASKED for name in matches.keys() - staying):
            backend_of(work.tx).schema.erase_freed_space(work.tx)  # or the plain text would stay in free pages
        self._drop_indexes_but(staying)
        claimed = {found.current.id for found in matches.values()}
        for slot in table.live.values():
            if slot.id not in claimed:
                self._remove(slot, fields)
        table.live = {name: self._column_for(field, matches.get(name)) for name, field in fields.items()}
        for name, slot in table.live.items() if self._has_rows and not work.problems else ():
            if slot.field.autonumber and name not in matches and name not in self._materialized:
                number_rows(work, table, slot)
        self._finish()

    def _may_cross_wall(self) -> bool:
        work, table = self._work, self._table
        if self._has_rows:
            rows = work.tally(table, "id IS NOT NULL")
            message = f"holds {counted(rows.count, 'record')}, so it cannot enter or leave the wall. Make a new object."
            work.refuse("tenancy_change", table.object, "", message, rows)
        elif table.layout.walled:
            work.editor.lock(table.physical)
            row_security.lower_wall(work.tx, table.physical)
            ddl.set_key(work.tx, table.physical, None)
            table.layout = replace(table.layout, walled=False)
        return not self._has_rows

    def _drop_indexes_but(self, staying: dict[str, StoredColumn]) -> None:
        """Indexes go before their columns, which SQLite insists on."""
        columns = {name: slot.column() for name, slot in staying.items()}
        # A default that fills gaps may make duplicates, which are counted before the index is made again.
        filled = {name for name, slot in staying.items() if self._has_rows and _fills(slot, self._after.fields[name])}
        indexes = ddl.indexes_of(self._after, self._table.layout.table_id, columns)
        kept = {name for name, index in indexes.items() if not index.unique or filled.isdisjoint(index.fields)}
        before, layout, gaps = self._change.before, self._table.layout, {staying[name].physical for name in filled}
        earlier = ddl.indexes_of(before, layout.table_id, layout.columns) if before and gaps else {}
        in_the_way = {name for name, index in earlier.items() if index.unique and gaps.intersection(index.columns)}
        for name in sorted(self._indexes - kept):
            self._work.editor.drop_index(self._table.layout, name, at_once=name in indexes or name in in_the_way)
            self._indexes.remove(name)

    def _remove(self, slot: StoredColumn, fields: dict[str, Field]) -> None:
        work, table, name = self._work, self._table, slot.field.name
        asked = work.retiring or work.restoring or self._returning
        if self._has_rows and not (asked or work.force):
            rows = work.tally(table, f"{slot.physical} IS NOT NULL")
            if rows.count:
                advice = "To rename it, give the new field renamedFrom. To retire the values, use force."
                if name in self._after.fields and not self._after.fields[name].stored:
                    advice = f"A {self._after.fields[name].type} stores none. To retire them, use force."
                work.refuse(
                    "field_removed", table.object, name, f"holds {counted(rows.count, 'value')}. {advice}", rows
                )
        self._retire(slot)
        extension = slot.field.extension
        slot.returns = extension is not None and all(field.extension != extension for field in fields.values())
        destroy = work.retiring and work.drop_storage
        work.step(table, name, "drop" if destroy else "retire", work.quick_count(table, slot.physical))
        if destroy:
            catalog.drop_columns(work.editor, table, table.lineage(slot.field_id))

    def _column_for(self, field: Field, match: Match | None) -> StoredColumn:
        """Gives the field a column that holds its values, and tests its rules."""
        work, table = self._work, self._table
        problems = len(work.problems)
        if field.name in self._materialized:
            slot, past = self._materialized[field.name], Past(optional=True, gaps=True)
        elif match is None:
            slot, past = self._new_slot(field, work.new_id()), Past(field, gaps=True, new=True)
            work.step(table, field.name, "add")
        else:
            slot, past = self._carry_over(field, match)
        if len(work.problems) == problems and self._has_rows:
            enforce(work, table, slot, past)
        return slot

    def _carry_over(self, field: Field, match: Match) -> tuple[StoredColumn, Past]:
        work, table, current = self._work, self._table, match.current
        past = Past(current.field, optional=not current.field.required)
        if table.retired.pop(current.id, None):
            work.step(table, field.name, "restore", work.quick_count(table, current.physical))
        if current.retired_at is not None or self._returning:
            past = replace(past, gaps=True, returned=True)
        if current.field.name != field.name:
            work.step(table, field.name, "rename", work.quick_count(table, current.physical))
        if match.stays(field):
            slot = StoredColumn(current.id, current.field_id, current.physical, field, self._after.holder(field))
            slot.former = current.former or self._restored_former(field, current)
            if self._has_rows and _counter_of(field) != _counter_of(current.field):
                Mover(work, table).recount(slot)
            return slot, past
        if match.earlier:
            slot, passed = self._restore(field, match, match.earlier)
            past = replace(past, passed=passed, gaps=True, returned=True)
        else:
            slot, past = (
                self._convert(field, match),
                replace(past, passed=_passed(field, match), gaps=True, returned=False),
            )
        slot.former = former_columns(match, slot.id)
        if match.moves:
            work.option_moves[table.object, field.name] = match.moves
        current.successor_id, current.returns = slot.id, False
        self._retire(current)
        if field.kind in MASKED and current.field.kind not in MASKED:
            jobs.scrub(work.tx, table.layout.table_id, [slot.field_id])
            purges.record(work.tx, table.layout.table_id, {field.name: slot.field_id})
        for earlier in table.lineage(slot.field_id) if field.kind in MASKED else ():
            if not earlier.sealed and earlier.field.kind not in MASKED:
                rekeying.forget_column(work.tx, table.layout, earlier.physical)
                Mover(work, table).seal(earlier)
                retention.scrub_columns(work.tx, table.layout.table_id, [earlier.id])
        return slot, past

    def _restored_former(self, field: Field, current: StoredColumn) -> dict[int, FormerColumn]:
        """A retired column has none of its own."""
        column = self._change.restore.columns.get(field.name) if self._change.restore else None
        return column.former if column and column.id == current.id else {}

    def _convert(self, field: Field, match: Match) -> StoredColumn:
        current = match.current
        slot = self._new_slot(field, current.field_id)
        current.witness = self._work.add_column(self._table, "witness", ColumnType.BIGINT)
        done, failed = (
            Mover(self._work, self._table).convert(current, slot, match.moves) if self._has_rows else (0, Tally())
        )
        self._work.step(
            self._table, field.name, "rename_options" if current.field.form == field.form else "convert", done
        )
        self._work.report_unconverted(self._table, field, failed)
        return slot

    def _restore(self, field: Field, match: Match, earlier: StoredColumn) -> tuple[StoredColumn, Field | None]:
        work, table, current = self._work, self._table, match.current
        chain = [earlier]
        while chain[-1] is not current:
            chain.append(table.retired.get(chain[-1].successor_id or 0, current))
        physical = work.add_column(table, field.name, ColumnType.of(field)) if earlier.sealed else earlier.physical
        slot = StoredColumn(earlier.id, earlier.field_id, physical, field, self._after.holder(field))
        # The column that comes back needs its witness no longer, and the one that leaves needs one.
        moves = [moves_between(each, current, match.past, field) for each in chain]
        edited, failed = Mover(work, table).restore(chain, slot, str(earlier.witness), moves)
        current.witness = earlier.witness
        del table.retired[earlier.id]
        if earlier.sealed:
            work.editor.drop_column(table.physical, earlier.physical)
        if current.retired_at is None:
            work.step(table, field.name, "restore", work.quick_count(table, physical))
        if edited:
            work.step(table, field.name, "convert", edited)
        self._work.report_unconverted(self._table, field, failed)
        return slot, None if edited else replace(earlier.field, indexed_bytes=None)

    def _new_slot(self, field: Field, field_id: int) -> StoredColumn:
        physical = self._work.add_column(self._table, field.name, ColumnType.of(field))
        return StoredColumn(self._work.new_id(), field_id, physical, field, self._after.holder(field))

    def _retire(self, slot: StoredColumn) -> None:
        slot.retired_at = self._work.revision
        self._table.retired[slot.id] = slot

    def _check_unique(self, layout: Layout, keys: TextKeys, new: dict[str, ddl.TableIndex]) -> None:
        """Nobody can edit a retired table's rows, so it returns with the texts that differ only in spelling."""
        digests = {key.index_name: key for key in keys.unique_keys}
        for name, index in new.items():
            if self._returning and name in digests:
                rekeying.spare_duplicates(self._work.tx, layout, digests[name], index)
            # An index on a digest has all the duplicates of the one that it accompanies.
            elif index.unique and (self._returning or not index.columns[-1].endswith(ddl.FILLED)):
                refuse_duplicates(self._work, self._table, index)

    def _finish(self) -> None:
        work, table, after = self._work, self._table, self._after
        columns = {name: slot.column() for name, slot in table.live.items()}
        indexes = ddl.indexes_of(after, table.layout.table_id, columns)
        former = table.layout.former_names
        layout = Layout(table.layout.table_id, table.physical, after.walled, columns, tuple(sorted(indexes)), former)
        keys = TextKeys(layout, after.fields, indexes)
        new = {name: index for name, index in keys.indexes.items() if not name.startswith(tuple(self._indexes))}
        self._keys.apply(layout, keys, new)
        if self._has_rows:
            self._check_unique(layout, keys, new)
        for name, index in new.items():
            if not work.problems:
                ddl.create_index(work.tx, table.physical, name, index)
            if name in indexes and not index.sparse and index.fields != (ORGANIZATION, ID):  # others are Tenon's own
                work.step(table, index.label, "index")
        if after.walled and not table.layout.walled:
            work.editor.lock(table.physical)
            ddl.set_key(work.tx, table.physical, columns[ORGANIZATION].physical)
            row_security.raise_wall(work.tx, table.physical, columns[ORGANIZATION].physical)
        table.layout = layout
        table.package_id, table.retired_at = after.package_id, None
        catalog.save(work.tx, table)


def _passed(field: Field, match: Match) -> Field | None:
    """The limits that converted values were held to. Renamed options keep theirs, under the new names."""
    before = match.current.field
    if before.form != field.form:
        return None
    options = {match.moves.get(value, value): condition for value, condition in before.options.items()}
    return replace(before, options=options, indexed_bytes=None)


def _fills(current: StoredColumn, field: Field) -> bool:
    return field.required and not current.field.required and field.default is not None


def _counter_of(field: Field) -> object:
    """What decides which counter an autonumber draws from."""
    return field.autonumber and (field.autonumber, field.body.get("unique") == "global")
