"""Reads of the platform's views. Their rows are gathered as the caller, and then queried as a table."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import grpc
from google.protobuf.timestamp_pb2 import Timestamp

from tenon.automation.v1 import approvals_pb2, notifications_pb2
from tenon.automation.v1.approvals_pb2_grpc import ApprovalServiceStub
from tenon.automation.v1.notifications_pb2_grpc import NotificationServiceStub
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filters import required_values
from tenon_model.jsontext import Document
from tenon_model.objects import platform_views as views
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.transactions import Transactions
from tenon_records.events.activity import ActivityLog, ViewRows
from tenon_records.events.tokens import Tokens
from tenon_records.query import directory, plans
from tenon_records.query.paging import RecordPage
from tenon_records.query.parameters import Projection, RecordQuery
from tenon_records.schema.snapshots import Principal
from tenon_rpc.call import Call
from tenon_store.cipher import Cipher

_TIMES = dict.fromkeys((views.AUDIT_LOG, views.INBOX_MESSAGE, views.APPROVAL_REQUEST), "created_at") | {
    views.ACTIVITY: "timestamp"
}
"""By which each has the newest first, unless a query sorts it."""
_PAGE_SIZE = limits.PAGE_SIZE
_FIRST_LOOK = 200
"""The latest events, in which the first page of a whole organization's activity is sought before more are read."""


class PlatformViews:
    """Serves a get or a query of one of the platform's views."""

    def __init__(self, transactions: Transactions, channel: grpc.Channel, cipher: Cipher) -> None:
        self._transactions, self._activity = transactions, ActivityLog(transactions, Tokens(cipher, "page token"))
        self._notifications, self._approvals = NotificationServiceStub(channel), ApprovalServiceStub(channel)

    def get(self, call: Call, name: str, record_id: str, shape: Projection) -> Any:
        rows, is_whole = self._rows(call, name, [{ID: record_id}], limits.VIEW_ROWS)
        if not is_whole and all(row[ID] != record_id for row in rows):
            raise _too_many(name)
        return self._transactions.read(
            call.caller, lambda scope: plans.plan_get(scope, _entered(scope, name, rows), record_id, shape)
        )

    def page(self, call: Call, name: str, query: RecordQuery) -> RecordPage:
        if name in _TIMES and not (query.order or query.group_by or query.aggregations):
            query = replace(query, order=[(_TIMES[name], True)])
        shaped = any(query.where) or query.search.words or query.order or query.group_by or query.aggregations
        if (
            name in views.DIRECTORY
            and not shaped
            and (count := query.offset + query.limit + 1) <= limits.DIRECTORY_ROWS
        ):
            rows, total = directory.first_rows(self._scope(call), name, count)
            page = self._page_of(call, name, rows, query)
            return page if page.total is None else replace(page, total=total)
        newest_first = query.order == [(_TIMES.get(name), True)] and not (query.group_by or query.aggregations)
        is_of_all = name in (views.ACTIVITY, views.AUDIT_LOG) and "record_id" not in required_values(query.where)
        looks_first = newest_first and is_of_all and query.offset + query.limit < _FIRST_LOOK
        for most in (_FIRST_LOOK, limits.VIEW_ROWS) if looks_first else (limits.VIEW_ROWS,):
            rows, is_whole = self._rows(call, name, query.where, most)
            if is_whole:
                return self._page_of(call, name, rows, query)
            if newest_first and rows:
                # Rows that were not read may be as old as the oldest, and sort among those.
                oldest = rows[-1][time := _TIMES[name]]
                rows = [row for row in rows if not (oldest and row[time] == oldest)]
                page = self._page_of(call, name, rows, replace(query, count=False))
                if page.has_more or (page.records and most == limits.VIEW_ROWS):
                    return replace(page, has_more=True)
        raise _too_many(name)

    def _page_of(self, call: Call, name: str, rows: list[Document], query: RecordQuery) -> RecordPage:
        return self._transactions.read(
            call.caller, lambda scope: plans.plan_query(scope, _entered(scope, name, rows), query)
        )

    def _scope(self, call: Call) -> RequestScope:
        return self._transactions.scope(Principal.of(call.caller))

    def _rows(self, call: Call, name: str, where: Sequence[Any], most: int) -> ViewRows:
        """It may give more than the filters ask for. No transaction is open, since automation calls back."""
        required = required_values(where)
        one = {field: values[0] for field, values in required.items() if len(values) == 1}
        if name in views.DIRECTORY:
            return ViewRows(directory.rows(self._scope(call), name, required.get(ID)))
        if name in (views.ACTIVITY, views.AUDIT_LOG):
            return self._activity.rows(call.caller, name, one.get("object_name"), one.get("record_id"), most)
        if call.caller.HasField("acting"):
            raise TenonError(Reason.PERMISSION_DENIED, f"{quoted(name)} is for people, and a flow cannot read it.")
        if name == views.APPROVAL_REQUEST:
            return _first(map(_request, self._requests(call, one)), most)
        fields = PLATFORM_OBJECTS[name]["fields"].keys() | {ID}
        messages = (_notification(each, call.caller.user_id) for each in self._inbox(call))
        return _first(({key: value for key, value in each.items() if key in fields} for each in messages), most)

    def _inbox(self, call: Call) -> Iterator[notifications_pb2.Notification]:
        asked = notifications_pb2.ListNotificationsRequest(page_size=_PAGE_SIZE)
        while True:
            page = self._notifications.ListNotifications(asked, metadata=call.forwarded)
            yield from page.notifications
            if not page.next_page_token:
                return
            asked.page_token = page.next_page_token

    def _requests(self, call: Call, one: dict[str, str]) -> Iterator[approvals_pb2.Approval]:
        if ID in one:
            try:
                yield self._approvals.GetApproval(approvals_pb2.GetApprovalRequest(id=one[ID]), metadata=call.forwarded)
            except TenonError as error:
                if error.reason.http_status != 404:
                    raise
            return
        asked = approvals_pb2.ListApprovalsRequest(
            object=one.get("object_name", ""),
            record_id=one.get("record_id", ""),
            submitter_id=one.get("submitter_id", ""),
            page_size=_PAGE_SIZE,
        )
        if (status := f"APPROVAL_STATUS_{one.get('status', '').upper()}") in approvals_pb2.ApprovalStatus.keys():  # noqa: SIM118
            asked.status.append(approvals_pb2.ApprovalStatus.Value(status))
        while True:
            page = self._approvals.ListApprovals(asked, metadata=call.forwarded)
            yield from page.data
            if not page.next_page_token:
                return
            asked.page_token = page.next_page_token


def _first(rows: Iterable[Document], most: int) -> ViewRows:
    taken, room = list[Document](), limits.EVENT_PAGE_BYTES
    for row in rows:
        if len(taken) == most or room < 0:
            return ViewRows(taken, is_whole=False)
        taken.append(row)
        room -= sum(len(value.encode()) for value in row.values() if value)
    return ViewRows(taken)


def _too_many(name: str) -> TenonError:
    return TenonError(
        Reason.INVALID_REQUEST,
        f"The answer needs more of {quoted(name)} than the newest {limits.VIEW_ROWS:,} rows or "
        f"{limits.EVENT_PAGE_BYTES // 2**20} MB, which is the limit. Ask for the newest first, filter by `object_name` "
        "and `record_id`, or page through the routes for history, events, notifications or approvals.",
        object=name,
    )


def _entered(scope: RequestScope, name: str, rows: list[Document]) -> ObjectAccessor:
    (accessor := scope.view(name, rows)).access.require("read")
    return accessor


def _notification(message: notifications_pb2.Notification, user_id: str) -> Document:
    """Both the message and its receipt."""
    return {
        ID: message.id,
        "notification_id": message.id,
        "user_id": user_id,
        "topic": message.type,
        "title": message.title,
        "body_md": message.body or None,
        "severity": notifications_pb2.Severity.Name(message.severity).removeprefix("SEVERITY_").lower(),
        "action_url": message.action_url or None,
        "created_at": _instant(message.created_at),
        "channel": "inbox",
        "state": "read" if message.read else "delivered",
    }


def _request(approval: approvals_pb2.Approval) -> Document:
    texts = (ID, "process_name", "object_name", "record_id", "current_step", "submitter_id")
    return {
        **{name: getattr(approval, name) or None for name in texts},
        **{name: _instant(getattr(approval, name)) for name in ("created_at", "updated_at", "completed_at")},
        "status": approvals_pb2.ApprovalStatus.Name(approval.status).removeprefix("APPROVAL_STATUS_").lower(),
        "pending_approvers": ",".join(approval.pending_approvers) or None,
    }


def _instant(stamp: Timestamp) -> str | None:
    return clock.iso(stamp.ToMilliseconds()) if stamp.seconds else None
