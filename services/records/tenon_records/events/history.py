"""A record's history: its events, newest first."""

from collections.abc import Iterator
from itertools import takewhile

from tenon.records.v1 import events_pb2 as pb
from tenon_model.errors import Reason, TenonError
from tenon_records.access.request_scope import RequestScope, not_found
from tenon_records.access.statements import Statements
from tenon_records.events.messages import EventPresenter, PageBudget
from tenon_records.events.tokens import Tokens
from tenon_records.events.visibility import EventVisibility, organizations_of
from tenon_store.events import reading
from tenon_store.events.log import Action
from tenon_store.events.reading import EventHeader, Mark
from tenon_store.events.retention import has_expired


class HistoryRead:
    """A page of the history of the live record with an id or, if the caller sees none, of the last one deleted."""

    def __init__(self, request: pb.ListRecordHistoryRequest, size: int, tokens: Tokens, scope: RequestScope) -> None:
        self._accessor = scope.enter(request.object, "get")
        self._visibility = EventVisibility(scope, self._accessor)
        self._record_id, self._size, self._tokens, self._scope = request.id, size, tokens, scope
        self._resumed = tokens.open(request.page_token) if request.page_token else None
        """The page's first event, with its serial for a position, since it may not be numbered yet."""

    def __call__(self, statements: Statements) -> pb.ListRecordHistoryResponse:
        page, budget = pb.ListRecordHistoryResponse(), PageBudget(self._size)
        presenter = EventPresenter(self._accessor)
        for run in self._runs(statements):
            retained = [event for event in run if not has_expired(event, self._scope.actor.now)]
            for event, changes in reading.with_changes(statements.tx, retained):
                if message := presenter.message(event, changes):
                    if not budget.takes(message):
                        page.next_page_token = self._tokens.seal(Mark(event.serial, event.id))
                        return page
                    page.entries.append(message)
        return page

    def _runs(self, statements: Statements) -> Iterator[list[EventHeader]]:
        """They end at the delete of an earlier record that had this id."""
        run = self._first(statements)
        while run:
            yield run
            earlier = self._newest(statements, run[-1].serial, self._size)
            run = list(takewhile(lambda event: event.action != Action.DELETE, earlier))

    def _first(self, statements: Statements) -> list[EventHeader]:
        """The page's first event, if it has one."""
        resumed = self._resumed
        found = self._newest(statements, resumed.position + 1 if resumed else None, 1)
        if resumed and [event.id for event in found] != [resumed.event_id]:
            message = "This page token is another record's, or its entry has expired. Begin with the first page."
            raise TenonError(Reason.INVALID_REQUEST, message)
        if not resumed and self._visibility.live(statements, [self._record_id]):
            return [event for event in found if event.action != Action.DELETE]
        if not self._visibility.visible(statements, found) or (
            not resumed and has_expired(found[0], self._scope.actor.now)
        ):
            raise not_found(self._accessor, self._record_id)
        return found

    def _newest(self, statements: Statements, before: int | None, count: int) -> list[EventHeader]:
        table_id, organizations = self._accessor.object.rows.layout.table_id, organizations_of(self._scope.principal)
        return reading.of_record(statements.tx, table_id, self._record_id, organizations, before, count)
