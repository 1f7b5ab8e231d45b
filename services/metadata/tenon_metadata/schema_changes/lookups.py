"""Tests stored lookup values against the rows that they point to."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.identity_references import naming_outsiders
from tenon_metadata.schema_changes.table import CatalogTable, find_live
from tenon_metadata.schema_changes.work import Work
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_rpc.members import ORGANIZATIONS, USERS
from tenon_store.queries import chunks
from tenon_store.tables.keys import RowKey


class Targets:
    """The records that one field may point to. No id of an object that has no table dangles."""

    def __init__(self, work: Work, table: CatalogTable, field: Field) -> None:
        self._work = work
        self._walled = table.layout.walled
        self._field = field
        self._kept = False

    def dangling(self, rows: Sequence[tuple[str, Any, str | None]]) -> set[RowKey]:
        """Of (id, value, organization) rows, the keys of those that point to no record of their own organization."""
        if (layout := self._layout) is None:
            return set()
        if not self._kept and any(value is not None for _, value, _ in rows):
            self._work.editor.keep_records(self._field.reference or "")
            self._kept = True
        return dangling(self._work.tx, layout, self._walled, self._field, rows)

    def outsiders(self, rows: Sequence[tuple[str, Any, str | None]]) -> set[RowKey]:
        """Likewise for users and organizations. It is for new values only, since a former member's id stays good."""
        members = self._work.members
        if members is None or self._work.restoring or self._field.reference not in (USERS, ORGANIZATIONS):
            return set()
        return naming_outsiders(members, self._field, rows)

    @cached_property
    def _layout(self) -> Layout | None:
        if (name := self._field.reference) is None:
            return None
        if name in self._work.tables:
            return table.layout if (table := self._work.tables[name]) else None
        return Layout.load(row.layout) if (row := find_live(self._work.tx, name)) else None


def dangling(
    tx: Connection, layout: Layout, walled: bool, field: Field, rows: Sequence[tuple[str, Any, str | None]]
) -> set[RowKey]:
    """As `Targets.dangling`. `layout` is the target's, and `walled` is said of the rows."""
    wanted = [
        (record_id, target, organization_id)
        for record_id, value, organization_id in rows
        if value is not None
        for target in (value if field.multiple else [value])
    ]
    by_organization = walled and layout.walled
    holder = sa.column(layout.columns[ORGANIZATION].physical) if by_organization else sa.null()
    query: sa.Select[Any, Any] = sa.select(sa.column(ID), holder).select_from(sa.table(layout.physical))
    found = {
        tuple(row)
        for chunk in chunks(list({target for _, target, _ in wanted}))
        for row in tx.execute(query.where(sa.column(ID).in_(chunk)))
    }
    return {
        (key, within) for key, target, within in wanted if (target, within if by_organization else None) not in found
    }
