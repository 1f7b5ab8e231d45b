"""Gives a new autonumber's values to the rows that exist."""

from datetime import datetime

from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import Tally, Work
from tenon_model import clock, time_zones
from tenon_model.errors import counted
from tenon_model.objects.values import fits_index, is_missing
from tenon_store.deadlines import check_deadline
from tenon_store.tables import counters
from tenon_store.tables.encoding import reader

_ROWS = 2_000
_ORDER = "numbering_order"


def number_rows(work: Work, table: CatalogTable, slot: StoredColumn) -> None:
    """As if each had been numbered when it was created. One that lacks a value for the format gets no number."""
    field, tx, created = slot.field, work.tx, table.live.get("created_at")
    assert field.autonumber
    parts = {name: table.live.get(name) for name in field.autonumber.fields}
    readers = {name: reader(part.field) if part else None for name, part in parts.items()}
    created_at = created.physical if created and created.field.system else None
    _store_order(work, table, created_at, [part.physical if part else "id" for part in parts.values()])
    numbered, too_long, after = 0, Tally(), 0
    select = f"SELECT * FROM {_ORDER} WHERE place > {{}} ORDER BY place LIMIT {_ROWS}"
    while rows := tx.exec_driver_sql(select.format(after)).all():
        check_deadline()
        after, keys, waiting = rows[-1][0], [], []
        for _, record_id, organization_id, made, *stored in rows:
            if any(map(is_missing, stored)):
                continue
            record = {
                name: read(value) if read else value
                for (name, read), value in zip(readers.items(), stored, strict=True)
            }
            at = int(datetime.fromisoformat(made).timestamp() * 1000) if made else clock.now()
            keys.append((record_id, organization_id))
            waiting.append((organization_id, record, time_zones.local(at, work.zone_of(organization_id)).date()))
        counters.draw(tx, field, slot.field_id, waiting)
        written = []
        for key, (_, record, _) in zip(keys, waiting, strict=True):
            if fits_index(field, record[field.name]):
                written.append((record[field.name], *key))
            else:
                too_long.add(key)
        work.editor.write(table.layout, {slot.physical: slot.type}, sorted(written, key=lambda row: row[1]))
        numbered += len(written)
    tx.exec_driver_sql(f"DROP TABLE {_ORDER}")
    if too_long.count:
        message = f"would be too long to index in {counted(too_long.count, 'record')}. Shorten what its format reads."
        work.refuse("too_long_to_index", table.object, field.name, message, too_long)
    if numbered:
        work.step(table, field.name, "number", numbered)


def _store_order(work: Work, table: CatalogTable, created_at: str | None, columns: list[str]) -> None:
    """The database sorts once. Of records that were made in one millisecond, the event log knows the order."""
    wall = f"t.{table.layout.wall}" if table.layout.wall else "CAST(NULL AS TEXT)"
    made = f"t.{created_at}" if created_at else "CAST(NULL AS TEXT)"
    serial = (
        f"SELECT max(e.serial) FROM storage_events AS e WHERE e.table_id = {table.layout.table_id}"
        f" AND e.record_id = t.id AND e.organization_id = coalesce({wall}, '') AND e.action = 'create'"
    )
    place = f"row_number() OVER (ORDER BY coalesce({made}, ''), coalesce(({serial}), 0), t.id)"
    values = "".join(f", t.{column} AS part_{number}" for number, column in enumerate(columns))
    work.tx.exec_driver_sql(
        f"CREATE TEMPORARY TABLE {_ORDER} AS SELECT {place} AS place, t.id, {wall} AS organization, {made} AS made"
        f"{values} FROM {table.physical} AS t"
    )
    work.tx.exec_driver_sql(f"CREATE INDEX {_ORDER}_place ON {_ORDER} (place)")
