"""Takes a change's locks and runs its DDL, so that other calls wait as little as they can.

A database queues every later caller behind one that waits for a lock, so no lock is waited for but briefly. And on
PostgreSQL, adding a column or dropping anything shuts a table's readers out until the commit. So a long change gets its
columns from an earlier transaction, and every change drops last. Writes that only read an object are shut out as late
as its readers are, or else at the end.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission.pools import without_seat
from tenon_model.errors import Reason, TenonError
from tenon_model.objects.layout import Layout
from tenon_rpc import deadlines
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.savepoints import savepoint
from tenon_store.tables import bulk, catalog, ddl, guards
from tenon_store.tables.guards import Guard
from tenon_store.tables.text_keys import is_key_column
from tenon_store.usage import sizes

NewColumns = Mapping[str, Sequence[tuple[str, ColumnType]]]
"""By table: the name that each column is made from, and its type."""

GIVE_UP_SECONDS = 60.0
"""Longer than any call on records may take."""
_BRIEF_SECONDS = 0.04
_CHEAP_SECONDS = 1.0
"""Work that took no longer is done again, so that writes need not wait for a lock with it."""
_NEXT_ID = catalog.last_id.update().values(last=catalog.last_id.c.last + 1).returning(catalog.last_id.c.last)


class TableBusyError(Exception):
    """A lock that was not to be had at once. The change must let go of all others, and begin again."""


class ColumnsNeededError(Exception):
    """The columns to reserve in a transaction of their own, before a long change begins again."""

    def __init__(self, columns: NewColumns) -> None:
        self.columns = columns


class Patience:
    """How long a change waits for one lock. It grows with the time spent trying, so that steady traffic lets it in."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._renewed = False

    @property
    def for_guards(self) -> float:
        """Only writes wait behind it."""
        return _BRIEF_SECONDS + self._waited / 10

    @property
    def for_tables(self) -> float:
        """Reads wait too. It stays below PostgreSQL's `deadlock_timeout`, so in a deadlock the change yields."""
        return _BRIEF_SECONDS + self._waited / 100

    def renew(self) -> None:
        """After long work, which is not time spent trying. It acts once, so that a change still gives up."""
        if not self._renewed:
            self._since, self._renewed = None, True

    def pause(self) -> None:
        """Lets the calls go ahead that queued behind the last try."""
        self._since = self._since or time.monotonic()
        if self._waited > GIVE_UP_SECONDS:
            message = f"A table that this change needs was in use for {GIVE_UP_SECONDS:g} s. Nothing was stored."
            raise TenonError(Reason.SERVICE_UNAVAILABLE, f"{message} Try again.")
        with without_seat():
            time.sleep(deadlines.remaining(4 * self.for_tables))

    @property
    def _waited(self) -> float:
        return time.monotonic() - self._since if self._since else 0.0


class TableEditor:
    """What one transaction does to record tables that exist already. Raises TableBusyError."""

    def __init__(self, tx: Connection, patience: Patience) -> None:
        self.tx, self._patience, self._schema = tx, patience, backend_of(tx).schema
        self._guarded_at = math.inf
        self._locked: set[str] = set()
        self._outdated: set[str] = set()
        self._definitions_held: set[str] = set()
        self._reserved: dict[str, dict[str, ColumnType]] = {}
        self._drops: list[tuple[str, Callable[[], None]]] = []
        self._written: Counter[str] = Counter()
        self.resized: set[str] = set()
        """The tables in which values were written or destroyed, but for those that `grown` counts."""
        self.grown: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """By table and organization: the bytes that were put into new columns."""
        self.written_columns: set[str] = set()
        self.non_ascii_columns: set[str] = set()
        """Those of `written_columns` that were given text beyond ASCII."""
        self.rewritten_rows = 0
        """Known after `finish`."""

    def take_guards(self, objects: Collection[str], revision: int, also_outdated: Collection[str] = ()) -> None:
        """Shuts out writes to the rows of `objects`. Writes that rely on any of these start again after `finish`."""
        self._take(Guard.ROWS.of(*objects))
        outdated = {*objects, *also_outdated}
        guards.outdate(self.tx, outdated, revision)
        self._outdated |= outdated
        self._guarded_at = min(self._guarded_at, time.monotonic())

    def keep_records(self, name: str) -> None:
        """Shuts out deletes of the object's records until the commit."""
        self._persist(partial(self._take, Guard.IDS.of(name)))

    def lock(self, *tables: str) -> None:
        """Shuts out their readers until the commit."""
        if set(tables) - self._locked:
            self._shut_out(set(tables))

    def _shut_out(self, tables: set[str]) -> None:
        """Definitions go first: a write that shared one while it waited for a table would never let go of it."""
        objects, wanted = self._outdated - self._definitions_held, sorted(tables - self._locked)

        def take_all() -> None:
            with savepoint(self.tx, TableBusyError):
                self._take(Guard.DEFINITION.of(*objects))
                if wanted and not self._schema.lock_tables(self.tx, wanted, self._patience.for_tables):
                    raise TableBusyError

        if objects or wanted:
            self._persist(take_all)
            self._definitions_held |= objects
            self._locked |= tables

    def _take(self, wanted: Collection[str]) -> None:
        if not guards.take(self.tx, wanted, self._patience.for_guards):
            raise TableBusyError

    def _persist(self, take: Callable[[], None]) -> None:
        """Tries until `take` has its locks, if that saves long work and keeps only the rows' writers waiting."""
        worked = time.monotonic() - self._guarded_at
        if self._locked or self._definitions_held or worked < _CHEAP_SECONDS:
            return take()
        self._patience.renew()
        while True:
            try:
                return take()
            except TableBusyError:
                self._patience.pause()

    def require_reserved(self, columns: NewColumns) -> None:
        """Raises ColumnsNeededError unless adding these would need no lock."""
        for table, wanted in columns.items():
            if self._unreserved(table, wanted)[0]:
                raise ColumnsNeededError(columns)

    def reserved_for(self, table: str, name: str, kind: ColumnType) -> str | None:
        """The physical name that `add_column` will give, if a column is reserved for it."""
        return _take_named(dict(self._reserved_in(table)), name, kind)

    def reserve(self, columns: NewColumns) -> None:
        """A change that then fails leaves them empty, for the next one that adds columns to the table."""
        for table, wanted in columns.items():
            if self._schema.columns(self.tx, table):  # another change may have dropped it since
                missing, spare = self._unreserved(table, wanted)
                for name, kind in missing:
                    physical = _physical(name, lambda: self.tx.execute(_NEXT_ID).scalar_one())
                    self._make_column(table, physical, kind, spare)
                    self._schema.mark_reserved(self.tx, table, physical, True)

    def add_column(self, table: str, name: str, kind: ColumnType, new_id: Callable[[], int]) -> str:
        """Returns its physical name."""
        reserved = self._reserved_in(table)
        named = _take_named(reserved, name, kind)
        physical = named or _physical(name, new_id)
        if named or self._make_column(table, physical, kind, reserved):
            self._schema.mark_reserved(self.tx, table, physical, False)
        return physical

    def write(self, layout: Layout, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> None:
        self._write(layout, columns, rows)
        self.resized.add(layout.physical)

    def write_new(self, layout: Layout, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> None:
        """As `write`, where all of `columns` were null."""
        if not layout.walled:  # a row does not tell who pays for it
            self.write(layout, columns, rows)
            return
        self._write(layout, columns, rows)
        grown = self.grown[layout.physical]
        for organization_id, group in groupby(sorted(rows, key=itemgetter(-1)), itemgetter(-1)):
            own = list(group)
            for position, kind in enumerate(columns.values()):
                grown[organization_id] += _bytes_of(list(map(itemgetter(position), own)), kind)

    def _write(self, layout: Layout, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> None:
        bulk.write(self.tx, layout.physical, layout.wall, columns, rows)
        self._written[layout.physical] += len(rows)
        for position, (column, kind) in enumerate(columns.items()) if rows else ():
            self.written_columns.add(column)
            if kind is ColumnType.TEXT and not all(map(str.isascii, filter(None, map(itemgetter(position), rows)))):
                self.non_ascii_columns.add(column)

    def drop_index(self, layout: Layout, name: str, *, at_once: bool = False) -> None:
        """With the indexes on its text keys."""
        if at_once:
            self.lock(layout.physical)
        for each in ddl.real_indexes(self.tx, layout):
            if each.startswith(name) and at_once:
                ddl.drop_index(self.tx, each)
            elif each.startswith(name):
                self._drop(layout.physical, partial(ddl.drop_index, self.tx, each))

    def drop_column(self, table: str, column: str) -> None:
        self.resized.add(table)
        if self._schema.drops_rewrite_rows:
            self._written[table] += self._rows(table)
        self._drop(table, partial(ddl.drop_column, self.tx, table, column))

    def drop_table(self, table: str) -> None:
        self._drop(table, partial(ddl.drop_table, self.tx, table))

    def finish(self) -> None:
        """Takes the guards of the definitions, and drops what has been put off. It must precede the commit."""
        # A row that several steps wrote counts for each, so the table's size bounds the sum.
        self.rewritten_rows += sum(self._rows(table, written) for table, written in self._written.items() if written)
        self._shut_out({table for table, _ in self._drops})
        for _, drop in self._drops:
            drop()
        self._written.clear()
        self._drops.clear()

    def _drop(self, table: str, drop: Callable[[], None]) -> None:
        """In the order given: dropping a column would take an index with it whose own drop has been put off."""
        is_behind = any(table == other for other, _ in self._drops)
        if self._schema.ddl_blocks_reads and (is_behind or table not in self._locked):
            self._drops.append((table, drop))
        else:
            drop()

    def _make_column(self, table: str, physical: str, kind: ColumnType, spare: dict[str, ColumnType]) -> bool:
        """Whether it is one of `spare`, renamed. PostgreSQL counts even dropped columns against a table's limit."""
        self.lock(table)
        fitting = (
            column for column in spare if spare[column] is kind and is_key_column(column) == is_key_column(physical)
        )
        if left := next(fitting, None):
            del spare[left]
            ddl.rename_column(self.tx, table, left, physical)
        else:
            ddl.add_column(self.tx, table, physical, kind)
        return left is not None

    def _reserved_in(self, table: str) -> dict[str, ColumnType]:
        if table not in self._reserved:
            self._reserved[table] = self._schema.reserved_columns(self.tx, table)
        return self._reserved[table]

    def _unreserved(
        self, table: str, wanted: Sequence[tuple[str, ColumnType]]
    ) -> tuple[list[tuple[str, ColumnType]], dict[str, ColumnType]]:
        """Those of `wanted` that have no reserved column, and the reserved columns that none of them takes."""
        spare = dict(self._reserved_in(table))
        return [(name, kind) for name, kind in wanted if not _take_named(spare, name, kind)], spare

    def _rows(self, table: str, at_most: int = 2**62) -> int:
        first = f"SELECT 1 FROM {table} LIMIT {at_most}"
        count: int = self.tx.exec_driver_sql(f"SELECT count(*) FROM ({first}) AS head").scalar_one()
        return count


class ExactName(str):
    """The name of a text key's column, which gets no number."""


def _bytes_of(values: Sequence[Any], kind: ColumnType) -> int:
    if kind is ColumnType.TEXT:
        return sizes.of_values({"all": "".join(filter(None, values))}, numeric=())
    return sizes.of_values({"one": 0}, numeric=("one",)) * (len(values) - values.count(None))


def _physical(name: str, new_id: Callable[[], int]) -> str:
    return str(name) if isinstance(name, ExactName) else ddl.physical_name(name, new_id())


def _take_named(reserved: dict[str, ColumnType], name: str, kind: ColumnType) -> str | None:
    for column, held in reserved.items():
        number = column.rpartition("_")[2]
        if held is kind and column == _physical(name, partial(int, number if number.isdigit() else "0")):
            del reserved[column]
            return column
    return None
