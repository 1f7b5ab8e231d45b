"""Keeps requests in step with their records: deletions, purges, and the limit on what is stored."""

from collections.abc import Callable, Collection, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.metadata.v1.ledger_pb2 import PurgedValues
from tenon_automation.approvals import rows
from tenon_automation.approvals.lifecycle import Lifecycle
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.definitions import Definitions
from tenon_automation.flows.state import Failure
from tenon_automation.record_reads import present_name
from tenon_automation.store import Store
from tenon_automation.tables import approval_requests
from tenon_automation.triggers.events import RecordEvent
from tenon_model import limits
from tenon_model.errors import Reason
from tenon_store.queries import Query, parameter

_r = approval_requests.c
_AT_ONCE = 100
_NEXT_WATCHED = Query(
    sa.select(_r.watched_object, _r.table_id)
    .where(_r.watched_object > parameter("after"))
    .order_by(_r.watched_object)
    .limit(1)
)


class Upkeep:
    """The follower's consumer that cancels a deleted record's requests, and the chores on requests."""

    def __init__(self, store: Store, request_rows: RequestRows, lifecycle: Lifecycle) -> None:
        self._store, self._rows, self._lifecycle = store, request_rows, lifecycle

    def watched(self, definitions: Definitions) -> Collection[str]:
        """One indexed read for each object, however many requests are open."""
        stored: dict[str, int] = {}
        with self._store.read(None) as tx:
            while found := _NEXT_WATCHED.run(tx, after=next(reversed(stored), "")):
                stored[found[0][0]] = found[0][1]
        return {present_name(definitions, name, table_id) or name for name, table_id in stored.items()}

    def prepare(
        self, definitions: Definitions, organization_id: str, events: Sequence[RecordEvent]
    ) -> Callable[[Connection], None]:
        deleted = {
            (layout.table_id, event.record_id): event.at
            for event in events
            if event.action == "delete" and (layout := definitions.layout(event.object))
        }

        def cancel(tx: Connection) -> None:
            named = (_r.organization_id == organization_id) & _r.record_id.in_([each for _, each in deleted])
            for seen in self._rows.find(tx, named & _r.watched_object.is_not(None)) if deleted else ():
                if seen.created_at <= deleted.get((seen.table_id, seen.record_id), 0):  # or it is for a namesake
                    with self._lifecycle.changing(tx, seen) as change:
                        self._lifecycle.cancel(change, "record_deleted")

        return cancel

    def scrub(self, purge: PurgedValues) -> None:
        failure = Failure(Reason.DESTRUCTIVE_CHANGE.name, "The record that awaited approval was purged.")
        for organization_id, request_id in self._each(_r.table_id == purge.table_id):
            with self._store.write(organization_id) as tx:
                if (seen := self._rows.get(tx, organization_id, request_id)) is None:
                    continue
                with self._lifecycle.changing(tx, seen) as change:
                    for field_id in purge.fields.values():
                        change.request.snapshot.pop(field_id, None)
                    if not purge.fields:
                        self._lifecycle.cancel(change, "record_deleted", failure)
                if not purge.fields:
                    self._rows.delete(tx, [request_id])

    def sweep(self) -> None:
        """It reads nothing while no request is opened."""
        for organization_id in [self._rows.written.pop() for _ in range(len(self._rows.written))]:
            held = sa.func.sum(_r.size).over(order_by=rows.NEWEST_FIRST).label("held")
            has_ended = (_r.is_released & _r.watched_object.is_(None)).label("has_ended")
            ranked = sa.select(_r.id, held, has_ended).where(_r.organization_id == organization_id).subquery()
            excess = sa.select(ranked.c.id).where(ranked.c.held > limits.STORED_APPROVAL_BYTES, ranked.c.has_ended)
            with self._store.read(organization_id) as tx:
                ids = list(tx.scalars(excess))
            for start in range(0, len(ids), _AT_ONCE):
                with self._store.write(organization_id) as tx:
                    self._rows.delete(tx, ids[start : start + _AT_ONCE])

    def _each(self, which: sa.ColumnElement[bool]) -> Iterator[tuple[str, str]]:
        wanted, last = sa.select(_r.organization_id, _r.id).where(which).order_by(_r.id).limit(_AT_ONCE), ""
        while True:
            with self._store.read(None) as tx:
                found = tx.execute(wanted.where(_r.id > last)).all()
            if not found:
                return
            yield from ((organization_id, request_id) for organization_id, request_id in found)
            last = found[-1].id
