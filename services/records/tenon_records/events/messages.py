"""From stored events to the messages that one caller gets."""

from collections.abc import Sequence
from typing import Any

from tenon.api.v1.json_pb2 import Json
from tenon.records.v1 import events_pb2 as pb
from tenon_model import jsontext, limits
from tenon_model.objects.system_fields import AUDIT, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_store.events.log import Action
from tenon_store.events.reading import EventHeader


class EventPresenter:
    """Shows one object's events under its present names, without the fields that the caller may not read."""

    def __init__(self, accessor: ObjectAccessor) -> None:
        self._object, self._hidden = accessor.name, accessor.access.hidden
        columns = accessor.object.rows.layout.columns
        self._names = {str(column.field_id): name for name, column in columns.items() if name not in self._hidden}
        self._columns = columns
        self._in_header = {name for name in (*AUDIT, ORGANIZATION) if accessor.object.is_system(name)}

    def message(self, event: EventHeader, stored_changes: str) -> pb.Event | None:
        """None for an update of which a read would show no trace."""
        readable = {
            self._names[field_id]: self._present(self._names[field_id], column_id, values)
            for field_id, (column_id, *values) in jsontext.load(stored_changes).items()
            if field_id in self._names and any(value is not None for value in values)
        }
        # Two writes within a millisecond may leave `updated_at` as it was.
        if event.action == Action.UPDATE and not readable and not self._shows("updated_at"):
            return None
        message = pb.Event(
            id=event.id,
            object=self._object,
            record_id=event.record_id,
            action=pb.Action.Value(f"ACTION_{event.action.upper()}"),
            cause=pb.Cause.Value(f"CAUSE_{event.cause.upper()}"),
        )
        stamp = "created" if event.action == Action.CREATE else "updated"
        if f"{stamp}_at" not in self._hidden:
            message.at.FromMilliseconds(event.at)
        if event.actor_id and f"{stamp}_by" not in self._hidden:
            message.actor_id = event.actor_id
        if event.organization_id and ORGANIZATION not in self._hidden:
            message.organization_id = event.organization_id
        changes = {
            name: pb.FieldChange(before=Json(text=jsontext.dump(before)), after=Json(text=jsontext.dump(after)))
            for name, (before, after) in readable.items()
            if name not in self._in_header
        }
        room = limits.EVENT_PAGE_BYTES
        for name, change in sorted(changes.items(), key=lambda pair: pair[1].ByteSize()):
            room -= change.ByteSize()
            message.changes[name].CopyFrom(change if room >= 0 else pb.FieldChange(too_large=True))
        return message

    def _present(self, name: str, column_id: int, values: list[Any]) -> list[Any]:
        """Options have their present names, unless a merge would hide the change."""
        if column_id not in (column := self._columns[name]).former:
            return values
        before, after = (column.present(column_id, value) for value in values)
        return values if before == after else [before, after]

    def _shows(self, name: str) -> bool:
        return name in self._in_header and name not in self._hidden


class PageBudget:
    """What one page may still take, in events and in bytes. The first event always fits."""

    def __init__(self, size: int, taken: Sequence[pb.Event] = ()) -> None:
        self._size, self._taken, self._bytes = size, len(taken), sum(event.ByteSize() for event in taken)

    def takes(self, event: pb.Event) -> bool:
        self._taken, self._bytes = self._taken + 1, self._bytes + event.ByteSize()
        return self._taken == 1 or (self._taken <= self._size and self._bytes <= limits.EVENT_PAGE_BYTES)
