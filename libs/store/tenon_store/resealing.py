"""Encrypts a column again under a new key, in short transactions, while others write to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_store.backends.base.errors import Failure
from tenon_store.database import Database
from tenon_store.tables import row_security

_ROWS, _BYTES = 500, 4_000_000

Key = tuple[Any, ...]


class SealedColumn(msgspec.Struct, frozen=True):
    """A column that holds encrypted values."""

    table: str
    key: Sequence[str]
    name: str
    reseal: Callable[[str], str | None]
    """None for a value that stays as it is."""
    derived: Mapping[str, Callable[[Key, str], Any]] = msgspec.field(default_factory=dict)
    """Columns that may hold this function of the row's key and its value, and then go on doing so."""

    def _reseal_next(self, tx: Connection, after: Key | None) -> tuple[int, Key | None]:
        """Returns how many old values it met, and the last row that it looked at, which is None at the end."""
        table = sa.table(self.table, *map(sa.column, (*self.key, self.name, *self.derived)))
        key, value = [table.c[name] for name in self.key], table.c[self.name]
        following = sa.select(*key).where(value.is_not(None)).order_by(*key)
        if after:
            following = following.where(sa.tuple_(*key) > after)
        sizes = tx.scalars(following.with_only_columns(sa.func.length(value)).limit(_ROWS))
        count = max(1, sum(total <= _BYTES for total in accumulate(sizes.all())))
        met, last = 0, None
        for row in tx.execute(following.add_columns(value).limit(count)).all():
            last, old = tuple(row[:-1]), row[-1]
            if (new := self.reseal(old)) is not None:
                derived = {
                    name: sa.case((table.c[name] == of(last, old), of(last, new)), else_=table.c[name])
                    for name, of in self.derived.items()
                }
                unchanged = [column == each for column, each in zip((*key, value), row, strict=True)]
                tx.execute(table.update().where(*unchanged).values({self.name: new, **derived}))
                met += 1
        return met, last

    def reseal_within(self, tx: Connection) -> int:
        """The whole column, in one transaction. Returns how many old values it met."""
        total, after = self._reseal_next(tx, None)
        while after:
            met, after = self._reseal_next(tx, after)
            total += met
        return total

    def reseal_all(self, database: Database, still_exists: Callable[[Connection], bool] = lambda _tx: True) -> int:
        """Returns how many old values it met. `still_exists` begins each transaction."""
        total, after = 0, None
        while True:
            with database.write() as tx:
                row_security.admit_all(tx)
                try:
                    met, after = self._reseal_next(tx, after) if still_exists(tx) else (0, None)
                except sa.exc.DBAPIError as error:
                    if database.backend.errors.classify(error) is Failure.DEADLOCK:
                        continue
                    raise
                tx.commit()
            total += met
            if after is None:
                return total


def declared_columns(tables: sa.MetaData, reseal: Callable[[str], str | None]) -> Iterator[SealedColumn]:
    """Those with `info={"encrypted": True}`."""
    for table in tables.sorted_tables:
        for column in table.columns:
            if column.info.get("encrypted"):
                yield SealedColumn(table.name, table.primary_key.columns.keys(), column.name, reseal)
