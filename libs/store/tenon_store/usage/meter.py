"""Counts what the row writer stores and removes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.queries import chunks
from tenon_store.sql.fragments import Sql, all_of, sql
from tenon_store.tables.catalog import payers
from tenon_store.tables.rows import RecordTable
from tenon_store.usage import counts, sizes
from tenon_store.usage.counts import ENTRY_BYTES, NOBODY, Quotas, Usage


class WriteMeter:
    """The bytes by which one write changes one table. It is told of each change before that is made.

    An `organization` is None outside the wall, where a whole row counts for the organization that wrote it last.
    """

    def __init__(self, tx: Connection, table: RecordTable, quotas: Quotas) -> None:
        self._tx, self._table, self._quotas = tx, table, quotas
        self._records: defaultdict[str, int] = defaultdict(int)
        self._events: defaultdict[str, int] = defaultdict(int)
        self._paid_for: list[str] = []

    def insert(self, organization: str | None, values: Mapping[str, Any]) -> None:
        """`values` are by column, as they are stored."""
        self._records[organization or self._quotas.payer] += ENTRY_BYTES + sizes.of_values(values, self._table.numeric)
        if not organization:
            self._paid_for.append(values[ID])

    def update(self, organization: str | None, changes: Mapping[str, Mapping[str, Any]], wall: Sql) -> None:
        numeric, payer = self._table.numeric, organization or self._quotas.payer
        if not organization:
            self._records[payer] += self._release(list(changes), wall)
            self._paid_for += changes
        columns = sorted({column for values in changes.values() for column in values})
        terms = [sizes.of_column(self._tx, column, numeric=column in numeric) for column in columns]
        for record_id, *before in self._select(terms, list(changes), wall):
            values = changes[record_id]
            replaced = sum(size for column, size in zip(columns, before, strict=True) if column in values)
            self._records[payer] += sizes.of_values(values, numeric) - replaced

    def delete(self, organization: str | None, ids: list[str], wall: Sql) -> None:
        if organization:
            self._records[organization] -= sum(self._row_sizes(ids, wall).values())
        else:
            self._release(ids, wall)

    def event(self, payer: str, size: int) -> None:
        self._events[payer] += ENTRY_BYTES + size

    def settle(self, *, enforce: bool) -> None:
        """With `enforce`, raises QUOTA_EXCEEDED if an organization has grown past its quota or its allowance."""
        table_id = self._table.layout.table_id
        for some in chunks(self._paid_for):
            rows = [{"table_id": table_id, "record_id": each, "organization_id": self._quotas.payer} for each in some]
            self._tx.execute(payers.insert(), rows)
        for organization in self._records.keys() | self._events.keys():
            change = Usage(self._records[organization], self._events[organization])
            counts.add(self._tx, organization, table_id, change)
            if enforce and max(change) > 0:
                self._quotas.require_room(self._tx, organization, grew=change.held > 0)

    def _release(self, ids: list[str], wall: Sql) -> int:
        """Takes rows outside the wall off their payers' counts. Returns their size."""
        found, c, paying = self._row_sizes(ids, wall), payers.c, dict[str, str]()
        for some in chunks(ids):
            gone = sa.delete(payers).where(c.table_id == self._table.layout.table_id, c.record_id.in_(some))
            paying |= {row[0]: row[1] for row in self._tx.execute(gone.returning(c.record_id, c.organization_id))}
        for record_id, size in found.items():
            self._records[paying.get(record_id, NOBODY)] -= size
        return sum(found.values())

    def _row_sizes(self, ids: list[str], wall: Sql) -> dict[str, int]:
        return dict(self._select([sizes.of_row(self._tx, self._table.layout.physical)], ids, wall))

    def _select(self, terms: Sequence[str], ids: list[str], wall: Sql) -> list[Any]:
        backend, source = backend_of(self._tx), self._table.layout.physical
        where = all_of([backend.dialect.among(Sql(ID), ids), wall])
        return backend.executor.run(self._tx, sql(f"SELECT id, {', '.join(terms)} FROM {source} WHERE {{}}", where))
