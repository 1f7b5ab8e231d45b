"""Approval requests, and the caller's inbox."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, TypeAlias

import grpc

from tenon.api.v1.json_pb2 import Json
from tenon.automation.v1 import approvals_pb2 as pb
from tenon.automation.v1 import notifications_pb2 as inbox_pb
from tenon.automation.v1.approvals_pb2_grpc import ApprovalServiceStub
from tenon.automation.v1.notifications_pb2_grpc import NotificationServiceStub
from tenon_client.answers import Answer, pages, read, read_all
from tenon_model import jsontext

Status: TypeAlias = Literal["pending", "approved", "rejected", "recalled", "returned", "cancelled"]


class Approval(Answer, frozen=True):
    """An approval request."""

    id: str
    process_name: str
    process_label: str
    step_label: str
    object_name: str
    record_id: str
    record_title: str
    submitter_id: str
    submitter_name: str
    status: Status
    cancel_reason: str
    pending_approvers: list[str]
    pending_approver_names: dict[str, str]
    payload: dict[str, Any] | None
    """None if the caller may not read the record."""
    flow_run_id: str
    round: int
    decision_outputs: list[str]
    created_at: datetime
    completed_at: datetime | None
    sla_due_at: datetime | None


class ApprovalAction(Answer, frozen=True):
    """One line of a request's history."""

    action: str
    actor_id: str
    actor_name: str
    comment: str
    reassign_from: str
    reassign_to: str
    via_override: bool
    created_at: datetime


class Outcome(Answer, frozen=True):
    """A request after a change."""

    request: Approval
    finalized: bool
    resume_error: str
    """Not empty if the flow failed after the decision, which stands."""


class Notification(Answer, frozen=True):
    """An entry of the inbox."""

    id: str
    type: str
    title: str
    body: str
    read: bool
    action_url: str
    severity: Literal["info", "warning", "critical"]
    created_at: datetime


class Approvals:
    """The requests that the caller takes part in or, for an admin, all of the organization's."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = ApprovalServiceStub(channel)

    def all(
        self, *, status: Status | None = None, object_name: str = "", record_id: str = "", approver: str = ""
    ) -> Iterator[Approval]:
        """The newest first. `approver` is the user id or the address of a pending one."""
        request = pb.ListApprovalsRequest(
            status=[pb.ApprovalStatus.Value(f"APPROVAL_STATUS_{status.upper()}")] if status else [],
            object=object_name,
            record_id=record_id,
            approver_id=[approver] if approver else [],
            page_size=100,
        )
        for page in pages(self._stub.ListApprovals, request):
            yield from read_all(Approval, page.data)

    def get(self, request_id: str) -> Approval:
        return read(Approval, self._stub.GetApproval(pb.GetApprovalRequest(id=request_id)))

    def actions(self, request_id: str) -> list[ApprovalAction]:
        return read_all(
            ApprovalAction, self._stub.ListApprovalActions(pb.ListApprovalActionsRequest(id=request_id)).data
        )

    def approve(self, request_id: str, comment: str = "", *, outputs: Mapping[str, Any] | None = None) -> Outcome:
        return read(
            Outcome, self._stub.Approve(pb.ApproveRequest(id=request_id, comment=comment, outputs=_json(outputs)))
        )

    def reject(self, request_id: str, comment: str = "", *, outputs: Mapping[str, Any] | None = None) -> Outcome:
        return read(
            Outcome, self._stub.Reject(pb.RejectRequest(id=request_id, comment=comment, outputs=_json(outputs)))
        )

    def recall(self, request_id: str, comment: str = "") -> Outcome:
        return read(Outcome, self._stub.Recall(pb.RecallRequest(id=request_id, comment=comment)))

    def revise(self, request_id: str, comment: str = "") -> Outcome:
        return read(Outcome, self._stub.Revise(pb.ReviseRequest(id=request_id, comment=comment)))

    def resubmit(self, request_id: str, comment: str = "") -> Outcome:
        return read(Outcome, self._stub.Resubmit(pb.ResubmitRequest(id=request_id, comment=comment)))

    def reassign(self, request_id: str, to: str, comment: str = "", *, replaced: str = "") -> Outcome:
        """Without `replaced` it hands on the caller's place or, for an admin who has none, all."""
        request = pb.ReassignRequest(id=request_id, to=to, comment=comment, replaced=replaced)
        return read(Outcome, self._stub.Reassign(request))

    def remind(self, request_id: str, comment: str = "") -> Outcome:
        return read(Outcome, self._stub.Remind(pb.RemindRequest(id=request_id, comment=comment)))

    def request_info(self, request_id: str, comment: str) -> Outcome:
        return read(Outcome, self._stub.AskForInfo(pb.AskForInfoRequest(id=request_id, comment=comment)))

    def comment(self, request_id: str, comment: str) -> Outcome:
        return read(Outcome, self._stub.CommentOnApproval(pb.CommentOnApprovalRequest(id=request_id, comment=comment)))


class Inbox:
    """The caller's notifications, in the organization that they act for."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = NotificationServiceStub(channel)

    def all(self, *, read: bool | None = None, topic: str = "") -> Iterator[Notification]:
        """The newest first."""
        request = inbox_pb.ListNotificationsRequest(read=read, type=topic)
        for page in pages(self._stub.ListNotifications, request):
            yield from read_all(Notification, page.notifications)

    def mark_read(self, ids: Iterable[str]) -> int:
        """Returns how many had been unread."""
        return int(self._stub.MarkNotificationsRead(inbox_pb.MarkNotificationsReadRequest(ids=ids)).read_count)

    def mark_all_read(self) -> int:
        return int(self._stub.MarkAllNotificationsRead(inbox_pb.MarkAllNotificationsReadRequest()).read_count)


def _json(value: Mapping[str, Any] | None) -> Json | None:
    return Json(text=jsontext.dump(dict(value))) if value else None
