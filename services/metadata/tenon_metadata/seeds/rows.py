"""Seed records on their way into a table, and what is remembered of those that got there."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, product
from typing import Any

import msgspec
from sqlalchemy.engine import Connection

from tenon_model.errors import Issue
from tenon_model.items.hooks import ObjectHooks
from tenon_model.jsontext import Document
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.renames import OptionMoves
from tenon_model.objects.seeds import natural_key
from tenon_model.objects.system_fields import ID
from tenon_store.cipher import Cipher
from tenon_store.tables.catalog import seeded
from tenon_store.tables.rows import RecordTable

_EARLIER_LISTS = 256


class Seed(msgspec.Struct, frozen=True):
    """A seed item: sample records for one object."""

    package_id: str
    name: str
    body: Document

    @property
    def mode(self) -> str:
        mode = self.body.get("mode") or "upsert"
        return "insert" if mode == "replace" else mode

    @property
    def key(self) -> tuple[str, ...]:
        return natural_key(self.body)


class SeedReport(msgspec.Struct, frozen=True):
    """How many rows a load of seeds inserted, updated and skipped."""

    inserted: int = 0
    updated: int = 0
    skipped: int = 0


class SeededRecord(msgspec.Struct, array_like=True):
    """One seeded record. Its maps go by field id, which survives a rename, and hold fingerprints rather than values."""

    record_id: str
    seed: str
    position: int
    key: list[int]
    given: dict[int, str]
    """What the seed said."""
    written: dict[int, str]
    """What that put in the row. A field that now holds something else has been edited."""
    columns: dict[int, int] = {}
    """The column that it was written to, where the field's options had been renamed by then."""


class SeedRow(msgspec.Struct, eq=False):
    """One record of a seed, on its way into the table."""

    seed: Seed
    position: int
    given: Document
    values: Document = msgspec.field(default_factory=dict)
    """With expressions evaluated, and in the end with lookups resolved."""
    entry: SeededRecord | None = None
    """From an earlier load."""
    record_id: str | None = None
    """None while there is no record for it, and will be none."""
    is_new: bool = False
    overwrites: bool = True
    """Whether it may replace the values of a record that it did not make."""
    written: Document = msgspec.field(default_factory=dict)

    def issue(self, name: str, message: str, code: str) -> Issue:
        return Issue(name, message, code).under(f"{self.seed.name}.records[{self.position}]")


class SeedTarget:
    """One object's table within one organization, and the memory of what each package has seeded there."""

    def __init__(
        self,
        tx: Connection,
        stored: StoredObject,
        organization_id: str | None,
        cipher: Cipher,
        *,
        ids_repeat: bool,
        hooks: ObjectHooks,
    ) -> None:
        self.definition, self.hooks = stored.definition, hooks
        self.ids_repeat = ids_repeat
        """Whether other organizations may have records with the same ids."""
        self.organization = organization_id if self.definition.walled else None
        """That of its rows. None outside the wall."""
        self.table = RecordTable(stored, cipher)
        self.wall = self.table.within([organization_id or ""])
        self.field_ids = {ID: 0} | {name: column.field_id for name, column in stored.layout.columns.items()}
        self.rows: list[SeedRow] = []
        self._columns = stored.layout.columns
        self._tx = tx
        self._cipher = cipher
        self._place = {"table_id": stored.layout.table_id, "organization_id": self.organization or ""}
        self.memory: defaultdict[str, list[SeededRecord]] = defaultdict(list)
        for row in tx.execute(seeded.select().filter_by(**self._place)):
            self.memory[row.package_id] = msgspec.json.decode(row.entries, type=list[SeededRecord])

    def fingerprint(self, value: Any) -> str:
        return self._cipher.fingerprint(msgspec.json.encode(value, order="sorted").decode())[:20]

    def fingerprints(self, values: Document) -> dict[int, str]:
        return {
            self.field_ids[name]: self.fingerprint(value) for name, value in values.items() if name in self.field_ids
        }

    def said_before(self, row: SeedRow, name: str) -> bool:
        """Whether an earlier load of the row gave this field the same value."""
        return row.entry is not None and row.entry.given.get(self.field_ids[name]) == self.fingerprint(row.given[name])

    def is_unedited(self, entry: SeededRecord, name: str, current: Any) -> bool:
        """Whether the field holds what was seeded, or what renames of its options have made of that."""
        column = self._columns[name]
        source = entry.columns.get(column.field_id, min([column.id, *column.former]))
        moves = column.former[source].moves if source in column.former else {}
        return entry.written[column.field_id] in map(self.fingerprint, _before(moves, current))

    def remember(self) -> None:
        for row in self.rows:
            if row.record_id is None:
                continue
            if row.entry is None:
                row.entry = SeededRecord("", "", 0, [], {}, {})
                self.memory[row.seed.package_id].append(row.entry)
            entry = row.entry
            entry.record_id, entry.seed, entry.position = row.record_id, row.seed.name, row.position
            entry.key = [self.field_ids[name] for name in row.seed.key if name in self.field_ids]
            entry.given |= self.fingerprints(row.given)
            entry.written |= self.fingerprints(row.written)
            columns = filter(None, map(self._columns.get, row.written))
            entry.columns |= {column.field_id: column.id for column in columns if column.former}
        for package_id in {row.seed.package_id for row in self.rows}:
            place = self._place | {"package_id": package_id}
            self._tx.execute(seeded.delete().filter_by(**place))
            self._tx.execute(
                seeded.insert(), place | {"entries": msgspec.json.encode(self.memory[package_id]).decode()}
            )


def _before(moves: OptionMoves, value: Any) -> Iterable[Any]:
    """The values that the moves turn into this one. After a merge there are several."""
    if moves and isinstance(value, list):
        return map(list, islice(product(*(_before(moves, each) for each in value)), _EARLIER_LISTS))
    if moves and isinstance(value, str):
        return [old for old in {value, *moves} if moves.get(old, old) == value]
    return [value]
