"""Lists and destroys retired tables and columns."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.recounting import recount
from tenon_metadata.schema_changes.table import CatalogTable
from tenon_metadata.schema_changes.work import Step
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.tables import row_security
from tenon_store.tables.catalog import retired_columns, tables


class Retired(msgspec.Struct, frozen=True):
    """A table or a column that keeps the values of something removed."""

    id: str
    object: str
    field: str
    """Empty for a whole table."""
    package_id: str
    revision: int
    rows: int
    """A table's records, or a column's values."""


def retired(tx: Connection) -> list[Retired]:
    row_security.admit_all(tx)
    listed = [entry for table in _affected(tx) for entry in _entries(tx, table)]
    return sorted(listed, key=lambda entry: (entry.revision, int(entry.id)))


def purge(editor: TableEditor, *, revision: int, ids: Sequence[str] | None) -> list[Step]:
    """None stands for all. A table takes its retired columns with it."""
    tx = editor.tx
    row_security.admit_all(tx)
    affected = _affected(tx)
    known = {str(number) for table in affected for number in _retired_ids(table)}
    if unknown := [one for one in ids or () if one not in known]:
        raise TenonError(
            Reason.RESOURCE_NOT_FOUND, f"Nothing retired has the id {quoted(unknown[0])}. List them again."
        )
    chosen = set(map(int, known if ids is None else ids))
    affected = [table for table in affected if chosen & _retired_ids(table)]
    editor.take_guards({table.object for table in affected if table.retired_at is None}, revision)
    steps = []
    for table in affected:
        whole = table.layout.table_id in chosen
        entries = [entry for entry in _entries(tx, table) if whole or int(entry.id) in chosen]
        steps += [Step(entry.object, entry.field, "drop", entry.rows) for entry in entries]
        if whole:
            catalog.drop(editor, table)
        else:
            _require_oldest_first(table, chosen)
            catalog.drop_columns(editor, table, [slot for slot in table.retired.values() if slot.id in chosen])
            catalog.save(tx, table)
            recount(editor, table)
    editor.finish()
    return steps


def _affected(tx: Connection) -> list[CatalogTable]:
    has_some = tables.c.retired_at.is_not(None) | tables.c.id.in_(sa.select(retired_columns.c.table_id))
    return [catalog.load(tx, row) for row in catalog.find(tx, has_some)]


def _retired_ids(table: CatalogTable) -> set[int]:
    return set(table.retired) | (set() if table.retired_at is None else {table.layout.table_id})


def _entries(tx: Connection, table: CatalogTable) -> list[Retired]:
    slots = list(table.retired.values())
    counts = ", ".join(["count(*)", *(f"count({slot.physical})" for slot in slots)])
    rows, *values = tx.exec_driver_sql(f"SELECT {counts} FROM {table.physical}").one()
    entries = [
        Retired(str(slot.id), table.object, slot.field.name, slot.package_id, slot.retired_at or 0, count)
        for slot, count in zip(slots, values, strict=True)
    ]
    if table.retired_at is not None:
        entries.append(Retired(str(table.layout.table_id), table.object, "", table.package_id, table.retired_at, rows))
    return entries


def _require_oldest_first(table: CatalogTable, chosen: set[int]) -> None:
    """Restoring a column needs those that followed it, to tell which values were edited in between."""
    for slot in table.retired.values():
        if slot.successor_id in chosen and slot.id not in chosen:
            message = (
                f"Retired column {slot.id} of {quoted(f'{table.object}.{slot.field.name}')} could not be restored"
                f" without {slot.successor_id}, which followed it. Purge both, or only {slot.id}."
            )
            raise TenonError(Reason.DELETE_RESTRICTED, message)
