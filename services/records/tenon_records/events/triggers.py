"""Events as automation gets them: each with its whole record, before and after."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from tenon.records.v1 import events_pb2
from tenon.records.v1 import triggers_pb2 as pb
from tenon_model import chains, jsontext, limits
from tenon_model.admission.memory import AnswerTooLargeError
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import MASK
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements
from tenon_records.events.past_rows import PastRow, past_rows
from tenon_records.events.visibility import EventVisibility
from tenon_records.query.expansion import ids_in
from tenon_rpc.acting import chain_messages
from tenon_store.events.log import Action, Cause
from tenon_store.events.reading import EventHeader
from tenon_store.events.triggers import Trigger

_EXPANDED = 100
"""Of one lookup's ids. Further ones stay ids."""


class TriggerRead:
    """The plan of a read that shows some events to one caller."""

    def __init__(
        self,
        triggers: Sequence[Trigger],
        objects: dict[int, str],
        expand: Sequence[str],
        scope: RequestScope,
        *,
        readable_only: bool,
    ) -> None:
        """`objects` has the names of the live tables. An event of any other is passed over."""
        self._triggers, self._scope, self._readable_only = triggers, scope, readable_only
        scope.is_polled = True
        self._accessors = {
            table_id: accessor
            for table_id, name in objects.items()
            if (accessor := scope.open(name)) and accessor.object.rows.layout.table_id == table_id
        }
        self._judges = {each: EventVisibility(scope, each) for each in self._accessors.values()}
        self._targets = {
            (accessor, link.name): target
            for accessor in self._accessors.values()
            for link in accessor.object.lookups
            if link.name in expand and (target := scope.open(link.reference or ""))
        }

    def __call__(self, statements: Statements) -> tuple[list[pb.Trigger], int]:
        """Also says how many of the events it has dealt with. That is fewer than all if they are large."""
        by_record: defaultdict[tuple[int, str], list[EventHeader]] = defaultdict(list)
        for event, _, _ in self._triggers:
            by_record[event.table_id, event.record_id].append(event)
        messages: list[pb.Trigger] = []
        rows: dict[int, PastRow] = {}
        size = 0
        for count, trigger in enumerate(self._triggers):
            if size > limits.EVENT_PAGE_BYTES:
                return messages, count
            if accessor := self._accessors.get((event := trigger.event).table_id):
                if own := by_record.pop((event.table_id, event.record_id), None):
                    rows |= past_rows(statements, accessor, own)
                if row := rows.pop(event.serial, None):
                    messages.append(self._message(statements, accessor, trigger, row))
                    size += messages[-1].ByteSize()
        return messages, len(self._triggers)

    def _message(self, statements: Statements, accessor: ObjectAccessor, trigger: Trigger, row: PastRow) -> pb.Trigger:
        event, is_shown = trigger.event, self._is_shown(statements, accessor, trigger)
        message = pb.Trigger(
            id=event.id,
            position=event.position,
            object=accessor.name,
            record_id=event.record_id,
            action=events_pb2.Action.Value(f"ACTION_{event.action.upper()}"),
            cause=events_pb2.Cause.Value(f"CAUSE_{event.cause.upper()}"),
            actor_id=event.actor_id or "",
            at=event.at,
            chain=chain_messages(chains.load(trigger.chain)),
            revision=trigger.revision,
            changed=[name for name in row.changed if is_shown and name not in accessor.access.hidden],
        )
        for stored, json in ((row.after, message.record), (row.before, message.previous)):
            if stored is not None:
                record = self._served(accessor, stored) if is_shown else {ID: event.record_id}
                if stored is (row.after or row.before):
                    record |= self._expanded(statements, accessor, record)
                json.text = jsontext.dump(record)
        return message

    def _is_shown(self, statements: Statements, accessor: ObjectAccessor, trigger: Trigger) -> bool:
        """A caller's own write has shown them its record, even if it took the record out of their sight."""
        event, principal = trigger.event, self._scope.principal
        if principal.system:
            return accessor.access.allows("read")
        is_own = event.actor_id == principal.user_id and event.cause != Cause.CASCADE and not trigger.chain
        was_answered = accessor.access.allows("read") and not accessor.hooks.on_find
        if is_own and not self._readable_only and (event.action == Action.CREATE or was_answered):
            return True
        return bool(self._judges[accessor].visible(statements, [event]))

    def _served(self, accessor: ObjectAccessor, stored: Document) -> Document:
        """Formulas that are too large for any answer are null."""
        with suppress(AnswerTooLargeError):
            stored = accessor.readable.served(stored, self._scope.actor)
        return {
            name: MASK if field.kind in MASKED and stored.get(name) is not None else stored.get(name)
            for name, field in accessor.object.fields.items()
            if name not in accessor.access.hidden
        }

    def _expanded(self, statements: Statements, accessor: ObjectAccessor, record: Document) -> Document:
        expanded = {}
        for (source, name), target in self._targets.items():
            if source is accessor and (ids := ids_in(record.get(name))):
                selection, among = target.readable, statements.among(ids[:_EXPANDED])
                rows = statements.select_within(
                    target, Purpose.READ, selection.columns, among, width=selection.width, room=limits.EVENT_PAGE_BYTES
                )
                found = {row[0]: self._served(target, selection.stored(row)) for row in rows or ()}
                if hooks := self._scope.find_hooks:
                    found = {one: found[one] for one in hooks.passing_ids(target, list(found))}
                shown = [found.get(one, one) for one in ids]
                expanded[name] = shown if isinstance(record[name], list) else shown[0]
        return expanded
