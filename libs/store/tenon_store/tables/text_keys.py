"""Text keys: the columns and indexes by which both databases search, sort and keep text unique alike.

They follow from a table's layout and indexes, and their values from the row, so no ledger entry names them. The row
writer keeps them right, and `rekeying` makes them for rows that exist.

| Column | One for | Holds |
| --- | --- | --- |
| `tTABLE_folded` | A table with text | Each value that folds to other than its ASCII lower case, after a tag |
| `COLUMN_sort` | Indexed text, or an indexed select | The folded text, or the option's rank |
| `INDEX_digest` | A unique index with text | A hash of the texts' unique forms. Null for an earlier duplicate |
| `INDEX_filled` | The same | Null if a text is blank. It ends the declared index, in which blanks then never collide |
"""

import hashlib
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

import msgspec

from tenon_model import folding, limits
from tenon_model.objects.field_types import TEXTS, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.structs import replace
from tenon_store.sql.fragments import Sql
from tenon_store.tables.ddl import FILLED, TableIndex, indexes_of

ENTRY_END: Final = "\x01"
"""It ends each entry of a `folded` column, and a tag begins with it."""
UNRANKED: Final = "~"
"""It begins the sort key of a value that is none of the options."""

_TAG_END = "\x02"
_SORT, _UNIQUE = "_sort", "_unique"


def is_key_column(name: str) -> bool:
    """The name of every column that holds a field's values ends in a number."""
    return name != ID and not name[-1].isdigit()


def folded_column(table_id: int) -> str:
    return f"t{table_id}_folded"


def tag_of(column: str) -> str:
    return f"{ENTRY_END}{column.rpartition('_')[2]}{_TAG_END}"


def is_text(field: Field) -> bool:
    """Whether it holds one value that people read, and so is folded."""
    return (field.kind in TEXTS or field.kind is Kind.OPTION) and not field.multiple and field.name != ID


def unique_form(field: Field, value: Any) -> Any:
    """What of a value counts in a unique index."""
    if value is None or not _compares_as_text(field):
        return value
    return folding.unique_form(value, ignore_case=field.kind is Kind.EMAIL)


def _compares_as_text(field: Field) -> bool:
    return is_text(field) and field.kind not in (Kind.OPTION, Kind.AUTONUMBER)


class SortKey(msgspec.Struct, frozen=True):
    """The column by which one indexed field is sorted."""

    column: str
    room: int
    """In bytes. Folding can lengthen a text past what its index holds."""
    ranks: dict[str, str]
    leads: bool
    """Whether an index has another sort key after it, so that a test for equality must name this column too."""

    def of(self, value: str | None) -> str | None:
        if value is None:
            return None
        if self.ranks:
            return self.ranks.get(value) or UNRANKED + value
        key = folding.fold(value) or value
        return key if 4 * len(key) <= self.room else key.encode()[: self.room].decode(errors="ignore")


class UniqueKey(NamedTuple):
    """The columns and the index by which the texts of one unique index are compared."""

    index_name: str
    digest: str
    filled: str
    fields: tuple[Field, ...]

    def of(self, record: Mapping[str, Any]) -> str | None:
        forms = [unique_form(field, record[field.name]) for field in self.fields]
        return None if None in forms else hashlib.blake2b("\0".join(forms).encode(), digest_size=16).hexdigest()


class TextColumn(Sql, frozen=True):
    """A text column that knows its keys. Any SQL that is made from it is a plain `Sql`, which has none."""

    folded: str = ""
    sort_key: SortKey | None = None


class TextKeys:
    """The text keys of one table."""

    def __init__(self, layout: Layout, fields: Mapping[str, Field], declared: Mapping[str, TableIndex]) -> None:
        """`declared` are the layout's indexes, by name."""
        self.sources = {
            name: column.physical for name, column in layout.columns.items() if name in fields and is_text(fields[name])
        }
        """The columns of the text fields, by field name."""
        self.folded = folded_column(layout.table_id)
        self.sort_keys: dict[str, SortKey] = {}
        """By field name."""
        self.unique_keys: list[UniqueKey] = []
        self.indexes = dict(declared)
        """All that the table has, by name."""
        self._tags = {name: tag_of(column) for name, column in self.sources.items()}
        for name, index in declared.items():
            if texts := [fields[each] for each in index.fields if each in self.sources]:
                self._add_sort_index(name, index, texts, layout.wall)
                if index.unique and (compared := tuple(filter(_compares_as_text, texts))):
                    self._add_unique_index(name, index, compared)
        self.columns = [self.folded] if self.sources else []
        self.columns += [key.column for key in self.sort_keys.values()]
        self.columns += [column for key in self.unique_keys for column in (key.digest, key.filled)]

    @classmethod
    def of(cls, stored: StoredObject) -> "TextKeys":
        layout = stored.layout
        return cls(layout, stored.definition.fields, indexes_of(stored.definition, layout.table_id, layout.columns))

    def column(self, name: str, physical: str) -> Sql:
        return (
            TextColumn(physical, (), self.folded, self.sort_keys.get(name)) if name in self.sources else Sql(physical)
        )

    def values(self, record: Mapping[str, Any]) -> dict[str, str | None]:
        """By column, for a record that has all the text fields."""
        if not self.sources:
            return {}
        keys = {self.folded: self._entries(record)}
        for name, sort_key in self.sort_keys.items():
            keys[sort_key.column] = sort_key.of(record[name])
        for unique in self.unique_keys:
            keys[unique.digest] = digest = unique.of(record)
            keys[unique.filled] = digest and "y"
        return keys

    def changes(self, previous: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, str | None]:
        """Those that an update changes. So a duplicate that was there before can be edited."""
        if self.sources.keys().isdisjoint(values):
            return {}
        before = self.values(previous)
        return {column: key for column, key in self.values({**previous, **values}).items() if key != before[column]}

    def live_entries(self, folded: str) -> str | None:
        """In today's order, and without those of retired columns. These do no harm, and go with a purge."""
        found = {ENTRY_END + entry.partition(_TAG_END)[0] + _TAG_END: entry for entry in folded.split(ENTRY_END)}
        live = [found[tag] for tag in self._tags.values() if tag in found]
        return ENTRY_END.join(["", *live, ""]) if live else None

    def _entries(self, record: Mapping[str, Any]) -> str | None:
        entries = ""
        for name in self.sources:
            if (value := record[name]) and not value.isascii():
                folded = folding.fold(value)
                if folded and folded != folding.ascii_lower(value):
                    entries += self._tags[name] + folded.replace(ENTRY_END, _TAG_END)
        return entries + ENTRY_END if entries else None

    def _add_sort_index(self, name: str, index: TableIndex, texts: list[Field], wall: str | None) -> None:
        room = limits.INDEXED_BYTES // len([column for column in index.columns if column not in (ID, wall)])
        for field in texts:
            ranks = {value: f"{rank:06}" for rank, value in enumerate(field.options)}
            key = self.sort_keys.get(field.name) or SortKey(self.sources[field.name] + _SORT, room, ranks, False)
            leads = key.leads or field is not texts[-1]
            self.sort_keys[field.name] = replace(key, room=min(room, key.room), leads=leads)
        keys = {self.sources[field.name]: self.sort_keys[field.name].column for field in texts}
        # A unique index across organizations does not lead with one, as a page's order must.
        listed = {wall: ORGANIZATION} if wall else {}
        listed |= {keys.get(column, column): field for field, column in zip(index.fields, index.columns, strict=True)}
        listed |= {ID: ID}
        self.indexes[name + _SORT] = TableIndex(tuple(listed.values()), tuple(listed), unique=False, sparse=False)

    def _add_unique_index(self, name: str, index: TableIndex, texts: tuple[Field, ...]) -> None:
        key = UniqueKey(name + _UNIQUE, f"{name}_digest", name + FILLED, texts)
        self.unique_keys.append(key)
        hashed = {self.sources[field.name] for field in texts}
        others = tuple(column for column in index.columns if column not in hashed)
        self.indexes[name] = replace(index, columns=(*index.columns, key.filled))
        self.indexes[key.index_name] = replace(index, columns=(*others, key.digest))
