"""NotificationService."""

from tenon.automation.v1 import notifications_pb2 as pb
from tenon_automation.definitions import DefinitionSource
from tenon_automation.notifications.inbox import Content, Entry
from tenon_automation.notifications.subjects import are_readable
from tenon_automation.notifications.wiring import Notifications
from tenon_automation.servicers import page_tokens
from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.pages import check_page
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp

_PAGE_SIZE = 50
_PAGE_BYTES = 2 * 1024 * 1024


class NotificationServicer:
    """The handlers of NotificationService."""

    def __init__(self, notifications: Notifications, definitions: DefinitionSource) -> None:
        self._inboxes, self._directory = notifications.inboxes, notifications.directory
        self._definitions, self._reader = definitions, notifications.reader

    def list_notifications(self, request: pb.ListNotificationsRequest, call: Call) -> pb.ListNotificationsResponse:
        check_page(size := request.page_size or _PAGE_SIZE)
        last = page_tokens.parse(request.page_token, "ntf")
        if not (organization_id := self._directory.acted_for(call)):
            return pb.ListNotificationsResponse()
        entries = self._inboxes.entries(organization_id, call.caller.user_id)
        shown = self._readable(call, [each for each in entries if request.type in ("", each.topic)])
        wanted = [
            each
            for each in shown
            if not (request.HasField("read") and each.is_read != request.read)
            if not last or (each.created_at, each.id) < last
        ]
        page, room = list[Entry](), _PAGE_BYTES
        for each in wanted[:size]:
            if (room := room - min(each.size, limits.NOTIFICATION_BYTES)) >= 0:
                page.append(each)
        contents = self._inboxes.contents(organization_id, [each.id for each in page]) if page else {}
        return pb.ListNotificationsResponse(
            notifications=[_message(each, contents[each.id]) for each in page if each.id in contents],
            unread_count=sum(not each.is_read for each in shown),
            next_page_token=page_tokens.after(page[-1].created_at, page[-1].id) if len(wanted) > len(page) else "",
        )

    def mark_notifications_read(
        self, request: pb.MarkNotificationsReadRequest, call: Call
    ) -> pb.MarkNotificationsReadResponse:
        if len(request.ids) > limits.PAGE_SIZE:
            raise TenonError(Reason.INVALID_REQUEST, f"`ids` may hold {limits.PAGE_SIZE:,}, which is the limit.")
        return self._mark(call, set(request.ids))

    def mark_all_notifications_read(
        self, request: pb.MarkAllNotificationsReadRequest, call: Call
    ) -> pb.MarkNotificationsReadResponse:
        return self._mark(call, None)

    def _mark(self, call: Call, ids: set[str] | None) -> pb.MarkNotificationsReadResponse:
        answer, user_id = pb.MarkNotificationsReadResponse(success=True), call.caller.user_id
        if organization_id := self._directory.acted_for(call):
            entries = self._inboxes.entries(organization_id, user_id)
            unread = [each for each in entries if not each.is_read and (ids is None or each.id in ids)]
            if shown := self._readable(call, unread):
                answer.read_count = self._inboxes.mark_read(organization_id, user_id, [each.id for each in shown])
        return answer

    def _readable(self, call: Call, entries: list[Entry]) -> list[Entry]:
        if not any(each.subjects for each in entries):
            return entries
        verdicts = are_readable(
            self._reader, self._definitions.current(), call.forwarded, [each.subjects for each in entries]
        )
        return [each for each, is_readable in zip(entries, verdicts, strict=True) if is_readable]


def _message(entry: Entry, content: Content) -> pb.Notification:
    return pb.Notification(
        id=entry.id,
        type=entry.topic,
        title=content.title,
        body=content.body,
        read=entry.is_read,
        action_url=content.action_url,
        created_at=to_timestamp(entry.created_at),
        severity=pb.Severity.Value(f"SEVERITY_{content.severity.upper()}"),
    )
