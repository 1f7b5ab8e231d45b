"""The event log: a record's history, and a watch on the changes to records."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Literal, Self, cast

import grpc

from tenon.records.v1 import events_pb2 as pb
from tenon.records.v1.events_pb2_grpc import EventServiceStub
from tenon_client import errors
from tenon_client.answers import Answer, pages
from tenon_client.errors import Reason, TenonError, error_for
from tenon_model import jsontext, limits

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0

Action = Literal["create", "update", "delete"]


class FieldChange(Answer, frozen=True):
    """A field's value before and after. Both are None if they are `too_large` for an event."""

    before: Any
    after: Any
    too_large: bool = False


class Event(Answer, frozen=True):
    """One change to one record."""

    id: str
    object: str
    record_id: str
    organization_id: str | None
    at: datetime | None
    actor_id: str | None
    action: Action
    cause: str
    """Such as `request`, `cascade`, `seed` or `import`."""
    changes: dict[str, FieldChange]
    cursor: str
    """Resumes after this event. Empty in a record's history."""


class EventFeed:
    """An iterator of the events that follow a cursor, up to the end of the log."""

    def __init__(self, stub: EventServiceStub, cursor: str, object_name: str) -> None:
        self.cursor = cursor
        """Resumes after the last event that was returned. It also moves on while no event is for this caller."""
        self._events = self._follow(stub, object_name)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        return next(self._events)

    def close(self) -> None:
        self._events.close()

    def _follow(self, stub: EventServiceStub, object_name: str) -> Generator[Event, None, None]:
        while True:
            request = pb.ListEventsRequest(after=self.cursor, object=object_name, page_size=limits.PAGE_SIZE)
            page = stub.ListEvents(request)
            yield from self._passing(page.events, page.cursor)
            if not page.has_more:
                return

    def _passing(self, events: Iterable[pb.Event], end: str) -> Iterator[Event]:
        for event in events:
            self.cursor = event.cursor
            yield _event(event)
        self.cursor = end


class EventWatch(EventFeed):
    """An endless iterator of events. It waits out any outage, and resumes without a gap or a repeat."""

    def __init__(
        self, stub: EventServiceStub, cursor: str, object_name: str, on_outage: Callable[[TenonError], None] | None
    ) -> None:
        super().__init__(stub, cursor, object_name)
        self._on_outage = on_outage

    def _follow(self, stub: EventServiceStub, object_name: str) -> Generator[Event, None, None]:
        pause = _FIRST_PAUSE
        while True:
            try:
                for page in stub.WatchEvents(pb.WatchEventsRequest(after=self.cursor, object=object_name)):
                    yield from self._passing(page.events, page.cursor)
                    pause = _FIRST_PAUSE
            except (errors.ServiceUnavailableError, errors.TooManyRequestsError) as error:
                if self._on_outage:
                    self._on_outage(error)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


class Events:
    """The changes to the records that the caller may read."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = EventServiceStub(channel)

    def history(self, object_name: str, record_id: str) -> Iterator[Event]:
        """One record's events, newest first."""
        request = pb.ListRecordHistoryRequest(object=object_name, id=record_id)
        for page in pages(self._stub.ListRecordHistory, request):
            yield from map(_event, page.entries)

    def since(self, after: str = "", object_name: str = "") -> EventFeed:
        """The events that follow a cursor, by default all that are retained, up to the end of the log."""
        return EventFeed(self._stub, after, object_name)

    def watch(
        self,
        object_name: str = "",
        *,
        after: str = "",
        from_start: bool = False,
        on_outage: Callable[[TenonError], None] | None = None,
    ) -> EventWatch:
        """Every event that follows the cursor `after`, or this call, or with `from_start` the oldest that is retained.

        `on_outage` is called before each new attempt. CursorExpiredError or CursorConflictError if it cannot resume.
        """
        if after and from_start:
            raise error_for(Reason.INVALID_REQUEST, "Give a cursor or ask to begin from the start, but not both.")
        if not after and not from_start:
            after = self._stub.ListEvents(pb.ListEventsRequest(object=object_name, from_now=True)).cursor
        return EventWatch(self._stub, after, object_name, on_outage)


def _event(message: pb.Event) -> Event:
    return Event(
        id=message.id,
        object=message.object,
        record_id=message.record_id,
        organization_id=message.organization_id or None,
        at=message.at.ToDatetime(UTC) if message.HasField("at") else None,
        actor_id=message.actor_id or None,
        action=cast(Action, pb.Action.Name(message.action).removeprefix("ACTION_").lower()),
        cause=pb.Cause.Name(message.cause).removeprefix("CAUSE_").lower(),
        changes={name: _change(change) for name, change in sorted(message.changes.items())},
        cursor=message.cursor,
    )


def _change(message: pb.FieldChange) -> FieldChange:
    if message.too_large:
        return FieldChange(None, None, too_large=True)
    return FieldChange(jsontext.load(message.before.text), jsontext.load(message.after.text))
