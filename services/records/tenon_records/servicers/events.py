"""EventService."""

import time
from collections.abc import Iterator
from functools import partial

from tenon.records.v1 import events_pb2 as pb
from tenon_model import limits
from tenon_model.pages import check_page
from tenon_records.access.transactions import Transactions
from tenon_records.events.feed import Feed
from tenon_records.events.history import HistoryRead
from tenon_records.events.monitor import LogMonitor
from tenon_records.events.tokens import Tokens
from tenon_records.events.visibility import organizations_of
from tenon_records.schema.snapshots import Principal
from tenon_rpc.call import Call
from tenon_rpc.streams import Wait
from tenon_store.cipher import Cipher

_DEFAULT_PAGE = 100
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

    def watch_events(self, request: pb.WatchEventsRequest, call: Call) -> Iterator[pb.EventPage | Wait]:
        unseen = pb.ListEventsRequest(after=request.after, object=request.object, from_now=request.from_now)
        heartbeat_at = 0.0
        with self._monitor.subscription() as subscription:
            while True:
                subscription.organizations = organizations_of(Principal.of(call.caller))
                subscription.woken.clear()
                seen, page = self._monitor.seen, self._feed.page(call.caller, unseen, limits.PAGE_SIZE)
                unseen = pb.ListEventsRequest(after=page.cursor, object=request.object)
                if page.events or time.monotonic() >= heartbeat_at:
                    heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
                    yield page
                if page.has_more:
                    subscription.woken.set()
                del page  # an idle watch keeps none
                while True:
                    yield Wait(subscription.woken, max(heartbeat_at - time.monotonic(), 0))
                    if subscription.woken.is_set() or self._monitor.seen != seen:
                        break
                    heartbeat_at = time.monotonic() + _HEARTBEAT_SECONDS
                    yield pb.EventPage(cursor=unseen.after)
                call.refresh()  # whoever has lost a right gets no later event by it


def _page_size(asked: int) -> int:
    check_page(asked)
    return asked or _DEFAULT_PAGE
