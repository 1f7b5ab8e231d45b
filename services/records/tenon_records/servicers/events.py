"""EventService."""

import time
from collections.abc import Iterator
from functools import partial

from tenon.records.v1 import events_pb2 as pb
from tenon_model import limits
from tenon_model.pages import check_page
from tenon_records.access.transactions import Transactions
from tenon_records.events.feed import Feed, organizations_of
from tenon_records.events.history import HistoryRead
from tenon_records.events.monitor import LogMonitor
from tenon_records.events.tokens import Tokens
from tenon_records.schema.snapshots import Principal
from tenon_rpc.call import Call
from tenon_store.cipher import Cipher

_DEFAULT_PAGE = 100
_WAIT_SECONDS = 0.5
_HEARTBEAT_SECONDS = 14.0


class EventServicer:
    """Serves a record's history, the feed and watches."""

    def __init__(self, transactions: Transactions, monitor: LogMonitor, cipher: Cipher) -> None:
        self._transactions, self._monitor = transactions, monitor
        self._feed, self._page_tokens = Feed(transactions, monitor, cipher), Tokens(cipher, "page token")

    def list_record_history(self, request: pb.ListRecordHistoryRequest, call: Call) -> pb.ListRecordHistoryResponse:
        plan = partial(HistoryRead, request, _page_size(request.page_size), self._page_tokens)
        return self._transactions.read(call.caller, plan)

    def list_events(self, request: pb.ListEventsRequest, call: Call) -> pb.EventPage:
        return self._feed.page(call.caller, request, _page_size(request.page_size))

    def watch_events(self, request: pb.WatchEventsRequest, call: Call) -> Iterator[pb.EventPage | None]:
        unseen = pb.ListEventsRequest(after=request.after, object=request.object, from_now=request.from_now)
        heartbeat_at = 0.0
        with self._monitor.subscription() as subscription:
            while True:
                principal = Principal.of(call.caller)
                subscription.organizations = organizations_of(principal)
                subscription.woken.clear()
                page = self._feed.page(call.caller, unseen, limits.PAGE_SIZE)
                unseen = pb.ListEventsRequest(after=page.cursor, object=request.object)
                if page.events or time.monotonic() >= heartbeat_at:
                    heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
                    yield page
                else:
                    yield None
                while not page.has_more and not subscription.woken.wait(_WAIT_SECONDS):
                    yield None
                    if time.monotonic() >= heartbeat_at or Principal.of(call.caller) != principal:
                        break
                call.refresh()  # whoever has lost a right gets no later event by it


def _page_size(asked: int) -> int:
    check_page(asked)
    return asked or _DEFAULT_PAGE
