"""Fills the column of a formula or a summary that becomes a stored field, with the values that it had."""

from collections.abc import Iterator, Mapping
from typing import Any

from tenon_metadata.schema_changes.matching import computed_before, match, stored_fields
from tenon_metadata.schema_changes.moving import Mover
from tenon_metadata.schema_changes.summaries import NotComputableError, SummaryValues
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange, Tally, Work
from tenon_model import clock
from tenon_model.expressions import compiled
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_model.objects.variables import USER_VARIABLES, Actor, formula_values
from tenon_model.structs import replace
from tenon_store.backends import backend_of
from tenon_store.column_types import ColumnType
from tenon_store.tables import bulk
from tenon_store.tables.encoding import reader


def summarized_objects(change: ObjectChange) -> set[str]:
    """Those whose rows `materialize` may read for this change."""
    before = change.before
    return {
        needed.summary.object
        for source in computed_before(change).values()
        if before
        for needed in _needed(before, source)
        if needed.summary
    }


def materialize(
    work: Work, table: CatalogTable, change: ObjectChange, children: Mapping[str, CatalogTable]
) -> dict[str, StoredColumn]:
    """The new columns, by field. It runs before any table is altered, while the old values can be computed."""
    slots: dict[str, StoredColumn] = {}
    if not (sources := computed_before(change)):
        return slots
    assert change.before
    assert change.after
    matched, fields = match(table, change, work.arriving)[0], stored_fields(change)
    for name, source in sources.items():
        if name in matched:  # a rollback brings back what the field stored before it was computed
            continue
        field = fields[name]
        physical = work.add_column(table, name, ColumnType.of(field))
        slots[name] = slot = StoredColumn(work.new_id(), work.new_id(), physical, field, change.after.holder(field))
        try:
            done, failed = Mover(work, table).store(_values(work, table, change.before, source, children), source, slot)
        except NotComputableError as error:
            done, failed = 0, work.tally(table, "id IS NOT NULL")
            if failed.count and not work.force:
                message = f"cannot keep its values, because it {error}. Use force to let the field start empty."
                work.refuse("field_type_change", table.object, name, message, failed)
                failed = Tally()
        work.step(table, name, "convert", done)
        work.report_unconverted(table, field, failed)
    return slots


def _needed(definition: ObjectDefinition, source: Field) -> list[Field]:
    """The field, and those that it reads, through other formulas too."""
    names = {source.name}
    for formula in reversed(definition.formulas):
        if formula.name in names:
            names |= {name for name in definition.fields if compiled(formula.formula).may_read("record", name)}
    return [field for name, field in definition.fields.items() if name in names]


def _values(
    work: Work, table: CatalogTable, definition: ObjectDefinition, source: Field, children: Mapping[str, CatalogTable]
) -> Iterator[list[tuple[str, Any, str | None]]]:
    """Batches of (id, value, organization). Raises NotComputableError."""
    needed = _needed(definition, source)
    if any(field.formula and compiled(field.formula).variables & USER_VARIABLES for field in needed):
        raise NotComputableError("has another value for each user")
    summaries = {
        field.name: SummaryValues(backend_of(work.tx).dialect, field.summary, table, children.get(field.summary.object))
        for field in needed
        if field.summary
    }
    slots = [table.live[field.name] for field in needed if field.name in table.live]
    readers = [(slot.field.name, reader(slot.field)) for slot in slots]
    formulas = replace(definition, formulas=tuple(field for field in definition.formulas if field in needed))
    now = clock.now()
    for rows in bulk.batches(work.tx, table.physical, table.layout.wall, {slot.physical: slot.type for slot in slots}):
        totals = {name: summary.of(work.tx, [(row[0], row[-1]) for row in rows]) for name, summary in summaries.items()}
        batch = []
        for record_id, *stored, organization_id in rows:
            record = {ID: record_id} | {name: values[record_id, organization_id] for name, values in totals.items()}
            for (name, read), value in zip(readers, stored, strict=True):
                record[name] = read(value) if read and value is not None else value
            record |= formula_values(formulas, record, Actor(now, None, None, zone=work.zone_of(organization_id)))
            batch.append((record_id, record[source.name], organization_id))
        yield batch
