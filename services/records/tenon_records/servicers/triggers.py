"""TriggerService."""

import time
from collections.abc import Sequence
from functools import partial

from tenon.records.v1 import triggers_pb2 as pb
from tenon_model.admission import interpreter
from tenon_model.errors import Reason, TenonError
from tenon_records.access.transactions import Transactions
from tenon_records.events.monitor import LogMonitor
from tenon_records.events.triggers import TriggerRead
from tenon_records.events.wakeups import Wakeups
from tenon_records.schema.snapshots import ResolvedObject, SchemaSource
from tenon_rpc import deadlines
from tenon_rpc.call import Call
from tenon_store.events import reading, triggers
from tenon_store.events.reading import Bounds
from tenon_store.events.triggers import Cursor, Trigger
from tenon_store.tables import row_security

_POLL_SECONDS = 0.25
"""How often the writes of other replicas are looked for, while an object is watched."""
_SCANNED = 50_000
_PAGE = 50


class TriggerServicer:
    """The handlers of TriggerService."""

    def __init__(
        self, transactions: Transactions, schemas: SchemaSource, monitor: LogMonitor, wakeups: Wakeups
    ) -> None:
        self._transactions, self._database = transactions, transactions.database
        self._schemas, self._monitor, self._wakeups = schemas, monitor, wakeups

    def await_triggers(self, request: pb.AwaitTriggersRequest, _call: Call) -> pb.AwaitTriggersResponse:
        if not request.HasField("after"):
            head = self._monitor.catch_up().head
            with self._database.read() as tx:
                row_security.admit_all(tx)
                return pb.AwaitTriggersResponse(cursor=_message(triggers.cursor_at(tx, head.position)))
        interpreter.end_call()  # a long poll is no short call
        until = time.monotonic() + min(request.wait.ToMilliseconds() / 1000, deadlines.remaining() / 2)
        found = map(self._schemas.current().find, request.objects) if request.objects else ()
        table_ids = frozenset(each.object.rows.layout.table_id for each in found if isinstance(each, ResolvedObject))
        answer = pb.AwaitTriggersResponse(cursor=request.after)
        with self._wakeups.waiting(table_ids, request.revision) as signal:
            while not self._wakeups.closed:
                signal.clear()
                bounds = self._monitor.catch_up()
                if bounds.head != (answer.cursor.position, answer.cursor.event_id):
                    answer = self._scan(_cursor(answer.cursor), bounds, table_ids)
                    if answer.spans or answer.cursor_lost or answer.cursor.position < bounds.head.position:
                        break
                    if self._schemas.current().position.revision != request.revision:
                        break
                left = until - time.monotonic()
                if left <= 0 or not (signal.wait(min(left, _POLL_SECONDS) if table_ids else left) or table_ids):
                    break
        return answer

    def list_triggers(self, request: pb.ListTriggersRequest, call: Call) -> pb.ListTriggersResponse:
        if not call.caller.acting.system:
            raise TenonError(Reason.PERMISSION_DENIED, "Listing an organization's triggers needs system rights.")
        span = request.span
        with self._database.read() as tx:
            row_security.admit_all(tx)  # to find the cursor's place
            after = max(triggers.resume(tx, _cursor(request.after), reading.horizon(tx)), span.first_position - 1)
            row_security.admit(tx, [call.caller.tenant_id])
            found = triggers.following(tx, call.caller.tenant_id, after, span.last_position, _PAGE)
            objects = reading.live_objects(tx, {each.event.table_id for each in found}.intersection(span.table_ids))
        if not found:
            return pb.ListTriggersResponse()
        shown, count = self._show(call, found, objects)
        last = found[count - 1].event
        cursor = pb.LogCursor(position=last.position, event_id=last.id, at=last.at)
        return pb.ListTriggersResponse(triggers=shown, cursor=cursor, has_more=last.position < span.last_position)

    def show_triggers(self, request: pb.ShowTriggersRequest, call: Call) -> pb.ShowTriggersResponse:
        with self._database.read() as tx:
            row_security.admit(tx, [call.caller.tenant_id])
            found = triggers.at_positions(tx, call.caller.tenant_id, sorted(request.positions)[:_PAGE])
            objects = reading.live_objects(tx, {each.event.table_id for each in found})
        shown, _ = self._show(call, found, objects, request.expand, readable_only=request.readable_only)
        return pb.ShowTriggersResponse(triggers=shown)

    def _show(
        self,
        call: Call,
        found: list[Trigger],
        objects: dict[int, str],
        expand: Sequence[str] = (),
        *,
        readable_only: bool = False,
    ) -> tuple[list[pb.Trigger], int]:
        """Find hooks bind a user. They cannot keep an event from the logic that it starts."""
        plan = partial(TriggerRead, found, objects, expand, readable_only=readable_only)
        return self._transactions.read(call.caller, plan, runs_hooks=call.caller.acting.system)

    def _scan(self, after: Cursor, bounds: Bounds, table_ids: frozenset[int]) -> pb.AwaitTriggersResponse:
        with self._database.read() as tx:
            row_security.admit_all(tx)
            start = triggers.resume(tx, after, bounds.horizon.position)
            end = max(start, min(bounds.head.position, start + _SCANNED) if table_ids else bounds.head.position)
            answer = pb.AwaitTriggersResponse(
                cursor=_message(triggers.cursor_at(tx, end)), cursor_lost=triggers.cursor_at(tx, start) != after
            )
            for organization, table_id, first, last in triggers.spans(tx, start + 1, end) if table_ids else ():
                if organization and table_id in table_ids:
                    span = answer.spans[organization]
                    span.first_position = min(span.first_position or first, first)
                    span.last_position = max(span.last_position, last)
                    span.table_ids.append(table_id)
        return answer


def _cursor(message: pb.LogCursor) -> Cursor:
    return Cursor(message.position, message.event_id, message.at)


def _message(cursor: Cursor) -> pb.LogCursor:
    return pb.LogCursor(**cursor._asdict())
