"""What people do to a request, and who may do which."""

from typing import NamedTuple

import msgspec

from tenon_automation.approvals import rows
from tenon_automation.approvals.lifecycle import Change, Lifecycle
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.state import Action, Request, Status
from tenon_automation.flows.state import Signal
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document

_OUTPUT_BYTES = 64 * 1024


class Act(NamedTuple):
    """One call by a member who takes part in the request, or by an admin."""

    user_id: str
    is_admin: bool
    comment: str


class Decisions:
    """Each method refuses before it changes anything."""

    def __init__(self, lifecycle: Lifecycle, request_rows: RequestRows) -> None:
        self._lifecycle, self._rows = lifecycle, request_rows

    def approve(self, change: Change, act: Act, outputs: Document) -> None:
        request = _pending(change)
        if act.user_id in request.approved and act.is_admin:  # or a second click would overrule the others
            raise TenonError(
                Reason.INVALID_STATE, "You have approved this request. Reassign the others' places to go on."
            )
        overrides = _require_approver(request, act, or_admin=True)
        request.outputs |= _checked_outputs(request, outputs, is_approval=True)
        self._lifecycle.log(change, Action("approve", act.user_id, act.comment, overrides))
        if not overrides:
            request.approved.append(act.user_id)
        if overrides or (tally := request.tally()).got >= tally.need:
            self._lifecycle.settle(change, Status.APPROVED)

    def reject(self, change: Change, act: Act, outputs: Document) -> None:
        overrides = _require_approver(request := _pending(change), act, or_admin=True)
        request.outputs |= _checked_outputs(request, outputs, is_approval=False)
        self._lifecycle.log(change, Action("reject", act.user_id, act.comment, overrides))
        self._lifecycle.settle(change, Status.REJECTED)

    def recall(self, change: Change, act: Act) -> None:
        request = change.request if change.request.awaits_resubmission else _pending(change)
        overrides = _require_submitter(request, act, or_admin=True)
        self._lifecycle.log(change, Action("recall", act.user_id, act.comment, overrides))
        if request.awaits_resubmission:
            self._lifecycle.close(change, Status.RECALLED, Status.RECALLED)
            self._lifecycle.end_run(change)
        else:
            self._lifecycle.settle(change, Status.RECALLED)

    def revise(self, change: Change, act: Act) -> None:
        _require_approver(request := _pending(change), act)
        if not request.may_be_returned:
            message = "This step has no `revise` edge to an `approval_revise` node. Approve or reject the request."
            raise TenonError(Reason.VALIDATION_FAILED, message)
        self._lifecycle.log(change, Action("revise", act.user_id, act.comment))
        if request.round > (most := request.config.max_revisions):
            self._lifecycle.log(change, Action("reject", comment=f"Its `maxRevisions` of {most} is used up."))
            self._lifecycle.settle(change, Status.REJECTED, {"autoRejected": True})
        else:
            self._lifecycle.settle(change, Status.RETURNED)

    def resubmit(self, change: Change, act: Act) -> None:
        if not (request := change.request).awaits_resubmission:
            raise TenonError(Reason.INVALID_STATE, f"The request is {request.status}, and awaits no resubmission.")
        _require_submitter(request, act)
        of_record = rows.of_record(request.organization_id, request.table_id, request.record_id)
        if self._rows.find(change.tx, of_record & rows.HOLDS_RECORD):
            raise TenonError(Reason.DUPLICATE_REQUEST, "Another request for this record is pending. Settle it first.")
        self._lifecycle.log(change, Action("resubmit", act.user_id, act.comment))
        request.awaits_resubmission = False
        self._lifecycle.resume(change, Signal(outputs={"resubmitted": True, "requestId": request.id}, label="resubmit"))

    def reassign(self, change: Change, act: Act, replaced: str, successor: str | None) -> None:
        """`successor` is None if the caller named no member."""
        overrides = _require_approver(request := _pending(change), act, or_admin=True)
        replaced = replaced or ("" if overrides else act.user_id)
        if replaced != act.user_id and not act.is_admin:
            raise TenonError(Reason.FORBIDDEN, "Only an admin may hand on another approver's place.")
        if replaced and replaced not in request.pending:
            raise TenonError(Reason.VALIDATION_FAILED, f"`from` is {quoted(replaced)}, who is no pending approver.")
        if successor is None or successor in request.slate:
            message = "`to` must be the user id or address of a member who is not yet an approver of this request."
            raise TenonError(Reason.VALIDATION_FAILED, message)
        self._note(change, Action("reassign", act.user_id, act.comment, overrides, replaced, successor))
        self._lifecycle.hand_over(change, [replaced] if replaced else request.pending, [successor])
        self._lifecycle.tell(change, [successor], "reassigned", "Approval handed to you")

    def remind(self, change: Change, act: Act) -> None:
        _require_submitter(request := _pending(change), act)
        if request.reminded_at and clock.now() < (allowed := request.reminded_at + limits.REMINDER_HOURS * 3_600_000):
            raise TenonError(
                Reason.THROTTLED, f"A reminder has been sent. The next may follow at {clock.iso(allowed)}."
            )
        self._note(change, Action("remind", act.user_id, act.comment))
        request.reminded_at = clock.now()
        self._lifecycle.tell(change, request.pending, "reminder", "Still awaiting your decision")

    def ask_for_info(self, change: Change, act: Act) -> None:
        _require_approver(request := _pending(change), act)
        self._note(change, Action("request_info", act.user_id, _required_comment(act)))
        self._lifecycle.tell(change, [request.submitter_id], "request_info", "An approver has a question")

    def comment(self, change: Change, act: Act) -> None:
        request = _pending(change)
        if not (act.is_admin or act.user_id == request.submitter_id or act.user_id in request.slate):
            raise TenonError(Reason.FORBIDDEN, "Only the submitter, the approvers and admins may comment.")
        self._note(change, Action("comment", act.user_id, _required_comment(act)))
        told = request.pending if act.user_id == request.submitter_id else [request.submitter_id]
        self._lifecycle.tell(change, told, "comment", "New comment")

    def _note(self, change: Change, action: Action) -> None:
        """For what could be repeated without end."""
        if change.request.actions >= limits.APPROVAL_ACTIONS:
            message = f"The request has {limits.APPROVAL_ACTIONS} actions, which is the limit. Decide it, or recall it."
            raise TenonError(Reason.INVALID_STATE, message)
        self._lifecycle.log(change, action)


def _pending(change: Change) -> Request:
    if change.request.status is not Status.PENDING:
        raise TenonError(Reason.INVALID_STATE, f"The request is {change.request.status}, and not pending.")
    return change.request


def _require_approver(request: Request, act: Act, *, or_admin: bool = False) -> bool:
    """Returns whether they act only as an admin."""
    if act.user_id not in request.pending and not (or_admin and act.is_admin):
        raise TenonError(Reason.FORBIDDEN, "You are not a pending approver of this request.")
    return act.user_id not in request.pending


def _require_submitter(request: Request, act: Act, *, or_admin: bool = False) -> bool:
    """Returns whether they act only as an admin. Admins stand in for a run that no user started."""
    if act.user_id != request.submitter_id and not (act.is_admin and (or_admin or not request.submitter_id)):
        raise TenonError(Reason.FORBIDDEN, "Only the request's submitter may do that.")
    return act.user_id != request.submitter_id


def _required_comment(act: Act) -> str:
    if not act.comment:
        raise TenonError(Reason.VALIDATION_FAILED, "`comment` is required.")
    return act.comment


def _checked_outputs(request: Request, given: Document, *, is_approval: bool) -> Document:
    declared = {each.key: each for each in request.config.decision_outputs}
    if len(msgspec.json.encode(given)) > _OUTPUT_BYTES:
        raise TenonError(
            Reason.VALIDATION_FAILED, f"`outputs` may hold {_OUTPUT_BYTES // 1024} KB, which is the limit."
        )
    for key, value in given.items():
        if key not in declared:
            known = ", ".join(declared) or "none"
            raise TenonError(Reason.VALIDATION_FAILED, f"{quoted(key)} is no output of this step. It takes: {known}.")
        parts = value if isinstance(value, list) and declared[key].multiple else [value]
        if any(isinstance(each, dict | list) for each in parts):
            shape = "a list of single values" if declared[key].multiple else "a single value"
            raise TenonError(Reason.VALIDATION_FAILED, f"The output {quoted(key)} must be {shape}.")
    filled = {key: value for key, value in given.items() if not _is_blank(value)}
    if missing := [key for key, each in declared.items() if is_approval and each.required and key not in filled]:
        raise TenonError(Reason.VALIDATION_FAILED, f"To approve, give {quoted(missing[0])} in `outputs`.")
    return filled


def _is_blank(value: object) -> bool:
    return all(map(_is_blank, value)) if isinstance(value, list) else value is None or not str(value).strip()
