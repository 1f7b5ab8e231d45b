"""Writes comments and preferences, and keeps their organization's count of bytes."""

from collections.abc import Iterable

import sqlalchemy as sa

from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_records.write.unit import UnitOfWork
from tenon_store.tables import comments
from tenon_store.usage import counts
from tenon_store.usage.counts import ENTRY_BYTES, Usage


class CountedRows:
    """The rows of a table with a `size` column. `texts` name the values that are measured."""

    def __init__(self, unit: UnitOfWork, table: sa.Table) -> None:
        self._unit, self._tx, self._table = unit, unit.tx, table

    def insert(self, row: Document, texts: Iterable[str]) -> None:
        self._count(row, size := _size(row, texts))
        self._tx.execute(self._table.insert(), row | {"size": size})

    def update(self, row: Document, texts: Iterable[str]) -> None:
        before = self._tx.execute(sa.select(self._table.c.size).where(self._own(row))).scalar_one()
        self._count(row, (size := _size(row, texts)) - before)
        self._tx.execute(self._table.update().where(self._own(row)).values(row | {"size": size}))

    def delete(self, row: Document) -> None:
        comments.remove(self._tx, self._table, self._own(row))

    def _own(self, row: Document) -> sa.ColumnElement[bool]:
        return sa.and_(*(self._table.c[key] == row[key] for key in (ORGANIZATION, ID)))

    def _count(self, row: Document, growth: int) -> None:
        with self._unit.savepoint():  # a batch may go on after the refusal
            counts.add(self._tx, row[ORGANIZATION], comments.USAGE, Usage(records=growth))
            if growth > 0:
                self._unit.scope.principal.quotas.require_room(self._tx, row[ORGANIZATION])


def _size(row: Document, texts: Iterable[str]) -> int:
    return ENTRY_BYTES + sum(len((row.get(name) or "").encode()) for name in texts)
