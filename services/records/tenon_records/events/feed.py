"""The feed: the events that follow a cursor, as one caller may see them."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1 import events_pb2 as pb
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.events.messages import EventPresenter, PageBudget
from tenon_records.events.monitor import LogMonitor
from tenon_records.events.tokens import Tokens
from tenon_records.events.visibility import EventVisibility, organizations_of
from tenon_rpc import deadlines
from tenon_store.cipher import Cipher
from tenon_store.events import reading
from tenon_store.events.reading import EventHeader, Mark
from tenon_store.tables import row_security

_SEARCH_SECONDS = 5.0
"""How long one call passes over events that are not for the caller, before it answers with what it has."""


class _Segment(msgspec.Struct, frozen=True):
    """A part of the log, with those of its events that are inside the caller's wall and of a wanted object."""

    start: Mark
    end: Mark
    is_last: bool
    events: list[EventHeader]
    objects: dict[int, str]


class Feed:
    """Reads pages of the log. Each segment is read twice: to learn its objects, and then under their definitions."""

    def __init__(self, transactions: Transactions, monitor: LogMonitor, cipher: Cipher) -> None:
        self._transactions, self._monitor, self._cursors = transactions, monitor, Tokens(cipher, "cursor")

    def page(self, caller: Caller, request: pb.ListEventsRequest, size: int) -> pb.EventPage:
        if request.after and request.from_now:
            raise TenonError(Reason.INVALID_REQUEST, "Give a cursor or ask to begin from now, but not both.")
        reached = self._cursors.open(request.after) if request.after else None
        head = self._monitor.catch_up().head
        reached = head if request.from_now else reached
        page, count = pb.EventPage(has_more=True), 0 if request.from_now else size + 1
        until = time.monotonic() + min(_SEARCH_SECONDS, deadlines.remaining() / 2)
        while True:
            segment = self._transactions.read(caller, partial(_plan_scan, request.object, reached, count))
            if segment.events:
                filled = self._transactions.read(caller, partial(self._plan_fill, segment, page, size))
            else:
                filled = [], segment.end
            if filled is None:  # some of it has expired meanwhile
                continue
            page.events.extend(filled[0])
            reached, count = filled[1], limits.PAGE_SIZE
            page.has_more = reached != segment.end or not segment.is_last
            if reached != segment.end or segment.is_last or time.monotonic() >= until:
                page.cursor = self._cursors.seal(reached)
                return page

    def _plan_fill(
        self, segment: _Segment, page: pb.EventPage, size: int, scope: RequestScope
    ) -> Callable[[Statements], tuple[list[pb.Event], Mark] | None]:
        """The work gives the events that `page` has room for, and the place where it stopped."""
        scope.is_polled = True
        judges = dict(readable(scope, segment.objects))
        presenters = {table_id: EventPresenter(judge.accessor) for table_id, judge in judges.items()}

        def fill(statements: Statements) -> tuple[list[pb.Event], Mark] | None:
            if reading.horizon(statements.tx) > segment.start.position:
                return None
            visible = sorted(
                event
                for table_id, judge in judges.items()
                for event in judge.visible(statements, [each for each in segment.events if each.table_id == table_id])
            )
            budget, reached = PageBudget(size, page.events), segment.start
            messages: list[pb.Event] = []
            for event, changes in reading.with_changes(statements.tx, visible):
                if message := presenters[event.table_id].message(event, changes):
                    message.cursor = self._cursors.seal(event.mark)
                    if not budget.takes(message):
                        return messages, reached
                    messages.append(message)
                reached = event.mark
            return messages, segment.end

        return fill


def _plan_scan(name: str, after: Mark | None, count: int, scope: RequestScope) -> Callable[[Statements], _Segment]:
    scope.is_polled = True
    wanted = scope.enter(name, "list").object.rows.layout.table_id if name else None

    def scan(statements: Statements) -> _Segment:
        tx = statements.tx
        row_security.admit_all(tx)  # a cursor may name any organization's event
        horizon, head, _ = reading.bounds(tx)
        start = after or horizon
        if start.position < horizon.position:
            raise _expired()
        if not reading.holds(tx, start):
            raise _set_back()
        if start == head or not count:
            return _Segment(start, start, True, [], {})
        row_security.admit(tx, scope.principal.wall)
        found = reading.following(tx, organizations_of(scope.principal), start.position, count)
        end = head if len(found) < count else found[-1].mark
        events = [event for event in found if wanted in (None, event.table_id)]
        return _Segment(start, end, end == head, events, reading.live_objects(tx, {each.table_id for each in events}))

    return scan


def readable(scope: RequestScope, objects: dict[int, str]) -> Iterator[tuple[int, EventVisibility]]:
    """By table id, for the objects whose records the caller may list."""
    for table_id, name in objects.items():
        if scope.open(name) is None:  # first, so that an outage is not taken for a refusal
            continue
        try:
            accessor = scope.enter(name, "list")
        except TenonError:
            continue
        if accessor.object.rows.layout.table_id == table_id:
            yield table_id, EventVisibility(scope, accessor)


def _expired() -> TenonError:
    message = (
        f"Events that follow this cursor are more than {limits.EVENT_DAYS} days old, and have expired. "
        "Take a cursor from now, read the records afresh, and go on from there."
    )
    return TenonError(Reason.CURSOR_EXPIRED, message)


def _set_back() -> TenonError:
    message = (
        "The database was set back to before this cursor, as by a restore, so changes that you saw may be undone. "
        "Take a cursor from now, read the records afresh, and go on from there."
    )
    return TenonError(Reason.CURSOR_CONFLICT, message)
