"""A record as one of its events left it: the present row, with every later change undone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tenon_model import jsontext
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import BadValueError, normalised
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.events.later_changes import changes_to_undo
from tenon_store.events.log import Action
from tenon_store.events.reading import EventHeader


class PastRow(NamedTuple):
    """A record's stored values on either side of one event, hidden ones too."""

    before: Document | None
    after: Document | None
    changed: list[str]


def past_rows(statements: Statements, accessor: ObjectAccessor, events: Sequence[EventHeader]) -> dict[int, PastRow]:
    """By serial, for some events of one record, of which the oldest comes first."""
    everything, record_id = accessor.everything, events[0].record_id
    names = {str(column.field_id): name for name, column in accessor.object.rows.layout.columns.items()}
    rows = statements.select(accessor, Purpose.UPKEEP, everything.columns, statements.among([record_id]))
    after = everything.stored(rows[0]) if rows else None
    wanted, found = {event.serial for event in events}, {}
    for serial, _, action, text in changes_to_undo(statements.tx, events):
        changes = {names[field_id]: entry for field_id, entry in jsontext.load(text).items() if field_id in names}
        undone = {name: _earlier_value(accessor, name, entry) for name, entry in changes.items()}
        kept = after if after and action == Action.UPDATE else {ID: record_id}
        before = None if action == Action.CREATE else kept | undone
        if serial in wanted:
            found[serial] = PastRow(before, None if action == Action.DELETE else after or kept, list(changes))
        after = before
    return found


def _earlier_value(accessor: ObjectAccessor, name: str, entry: list[Any]) -> Any:
    """Null if it was purged, or the field has since got a type that cannot hold it."""
    column_id, *values = entry
    column = accessor.object.rows.layout.columns[name]
    value = column.present(column_id, values[0]) if values else None
    if value is None or column.continues(column_id):
        return value
    try:
        return normalised(accessor.object.fields[name], value)
    except BadValueError:
        return None
