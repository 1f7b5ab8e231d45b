"""Brings a changed table's text keys up to date."""

from collections.abc import Collection, Mapping

from tenon_metadata.schema_changes.editor import ExactName
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import Work
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.tables import rekeying
from tenon_store.tables.text_keys import UNRANKED, SortKey, TextKeys, is_key_column, is_text


class KeyChange:
    """The change of one table's text keys. It is made before the table is altered, to see what was live."""

    def __init__(self, work: Work, table: CatalogTable, *, has_rows: bool) -> None:
        self._work, self._table, self._has_rows = work, table, has_rows
        self._returning = table.retired_at is not None
        self._before: Mapping[str, Field] = {slot.physical: slot.field for slot in table.live.values()}
        self._indexes, self._had_text = table.layout.indexes, any(map(is_text, self._before.values()))
        """These decide which key columns it has."""
        self._retired = {slot.physical for slot in table.retired.values()}

    def apply(self, layout: Layout, keys: TextKeys, new_indexes: Collection[str]) -> None:
        """For the new layout, whose columns have their values. The indexes that go are dropped, and none is made."""
        work, is_same = self._work, layout.indexes == self._indexes and bool(keys.sources) == self._had_text
        missing = [] if is_same and not (new_indexes or self._returning) else self._change_columns(keys)
        if self._has_rows and (stale := self._stale(keys, missing, new_indexes)):
            for rows in rekeying.wrong_keys(work.tx, layout, keys, stale):
                work.editor.write(layout, dict.fromkeys(stale, ColumnType.TEXT), rows)
        if self._returning:
            rekeying.note_current(work.tx, layout.table_id)

    def _change_columns(self, keys: TextKeys) -> list[str]:
        """Returns those that it has added."""
        work, table = self._work, self._table
        present = [name for name in backend_of(work.tx).schema.columns(work.tx, table.physical) if is_key_column(name)]
        missing = [column for column in keys.columns if column not in present]
        self._add(list(map(ExactName, missing)))
        for column in present:
            if column not in keys.columns and column != keys.folded:
                work.editor.drop_column(table.physical, column)
        return missing

    def _add(self, columns: list[ExactName]) -> None:
        work, table = self._work, self._table
        table.columns_made += len(columns)
        for column in columns:
            work.editor.add_column(table.physical, column, ColumnType.TEXT, work.new_id)

    def _stale(self, keys: TextKeys, missing: list[str], new_indexes: Collection[str]) -> list[str]:
        """The key columns that may be wrong. Those of a unique index that stays are left, with its old duplicates."""
        live = self._table.live
        moved = {name for name in keys.sources if self._has_other_values(live[name])}
        reindexed = {name for index in new_indexes for name in keys.indexes[index].fields}
        stale = [keys.folded] if any(not self._is_new_and_ascii(live[name]) for name in moved) else []
        for name, key in keys.sort_keys.items():
            if name in moved or key.column in missing or name in reindexed or self._is_reranked(live[name], key):
                stale.append(key.column)
        for unique in keys.unique_keys:
            if unique.index_name in new_indexes:
                stale += [unique.digest, unique.filled]
        return stale

    def _has_other_values(self, slot: StoredColumn) -> bool:
        return self._returning or slot.physical in self._retired or slot.physical in self._work.editor.written_columns

    def _is_new_and_ascii(self, slot: StoredColumn) -> bool:
        """The folded text then has no entry for it, and needs none."""
        is_new = not (self._returning or slot.physical in self._before or slot.physical in self._retired)
        return is_new and slot.physical not in self._work.editor.non_ascii_columns

    def _is_reranked(self, slot: StoredColumn, key: SortKey) -> bool:
        """An option that is added last moves no other."""
        before, after = list(self._before.get(slot.physical, slot.field).options), list(slot.field.options)
        if before == after:
            return False
        if not before or before != after[: len(before)]:
            return True
        unranked = f"SELECT 1 FROM {self._table.physical} WHERE {key.column} >= '{UNRANKED}' LIMIT 1"
        return self._work.tx.exec_driver_sql(unranked).first() is not None
