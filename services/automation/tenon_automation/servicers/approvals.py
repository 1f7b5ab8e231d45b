"""ApprovalService."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.api.v1.json_pb2 import Json
from tenon.automation.v1 import approvals_pb2 as pb
from tenon_automation.approvals import rows
from tenon_automation.approvals.decisions import Act
from tenon_automation.approvals.lifecycle import Change, not_found
from tenon_automation.approvals.state import Request, Status
from tenon_automation.approvals.wiring import Approvals
from tenon_automation.flows import state as runs
from tenon_automation.flows.access import is_admin
from tenon_automation.flows.engine import Engine
from tenon_automation.members import one_user
from tenon_automation.servicers import page_tokens
from tenon_automation.servicers.approval_messages import ApprovalViews
from tenon_automation.tables import approval_requests
from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.pages import check_page
from tenon_rpc.call import Call

_r = approval_requests.c
_PAGE_SIZE = 500
_PAGE_BYTES = 3 * 1024 * 1024


class _Asked(Protocol):
    id: str
    comment: str
    actor_id: str


class ApprovalServicer:
    """The handlers of ApprovalService."""

    def __init__(self, engine: Engine, approvals: Approvals) -> None:
        self._engine, self._store, self._approvals = engine, engine.store, approvals
        self._rows, self._decisions, self._directory = approvals.rows, approvals.decisions, approvals.directory
        self._views = ApprovalViews(engine.definitions, approvals.directory, approvals.reader)

    def list_approvals(self, request: pb.ListApprovalsRequest, call: Call) -> pb.ListApprovalsResponse:
        check_page(size := request.page_size or _PAGE_SIZE, request.offset)
        last = page_tokens.parse(request.page_token, "areq")
        if not (organization_id := self._directory.acted_for(call)):
            return pb.ListApprovalsResponse()
        which = _visible(call, organization_id) & self._filter(organization_id, request)
        later = sa.tuple_(_r.created_at, _r.id) < last if last else sa.true()
        wanted = sa.select(_r.id, _r.size).where(which, later).order_by(*rows.NEWEST_FIRST)
        with self._store.read(organization_id) as tx:
            found = tx.execute(wanted.offset(request.offset).limit(size + 1)).all()
            ids, room = list[str](), _PAGE_BYTES
            for request_id, stored_bytes in found[:size]:
                if (room := room - stored_bytes) >= 0 or not ids:
                    ids.append(request_id)
            page = self._rows.find(tx, _r.id.in_(ids)) if ids else []
            total = tx.execute(sa.select(sa.func.count()).select_from(approval_requests).where(which)).scalar_one()
        token_after = page_tokens.after(page[-1].created_at, page[-1].id) if page and len(found) > len(ids) else ""
        return pb.ListApprovalsResponse(data=self._views.requests(call, page), total=total, next_page_token=token_after)

    def get_approval(self, request: pb.GetApprovalRequest, call: Call) -> pb.Approval:
        with self._store.read(organization_id := self._organization(call, request.id)) as tx:
            found = self._get(tx, request.id, _visible(call, organization_id))
        return self._views.requests(call, [found])[0]

    def list_approval_actions(
        self, request: pb.ListApprovalActionsRequest, call: Call
    ) -> pb.ListApprovalActionsResponse:
        with self._store.read(organization_id := self._organization(call, request.id)) as tx:
            found = self._get(tx, request.id, _visible(call, organization_id))
            actions = self._rows.actions(tx, found)
        return pb.ListApprovalActionsResponse(data=self._views.actions(call, found, actions))

    def approve(self, request: pb.ApproveRequest, call: Call) -> pb.ApprovalOutcome:
        _refuse_attachments(request.attachments)
        decide = partial(self._decisions.approve, outputs=_outputs(request.outputs))
        return self._act(request, call, decide, "approve", needs_record=True)

    def reject(self, request: pb.RejectRequest, call: Call) -> pb.ApprovalOutcome:
        _refuse_attachments(request.attachments)
        return self._act(request, call, partial(self._decisions.reject, outputs=_outputs(request.outputs)), "reject")

    def recall(self, request: pb.RecallRequest, call: Call) -> pb.ApprovalOutcome:
        return self._act(request, call, self._decisions.recall)

    def revise(self, request: pb.ReviseRequest, call: Call) -> pb.ApprovalOutcome:
        outcome = self._act(request, call, self._decisions.revise)
        outcome.auto_rejected = outcome.request.status == pb.APPROVAL_STATUS_REJECTED
        return outcome

    def resubmit(self, request: pb.ResubmitRequest, call: Call) -> pb.ApprovalOutcome:
        return self._act(request, call, self._decisions.resubmit, needs_record=True)

    def reassign(self, request: pb.ReassignRequest, call: Call) -> pb.ApprovalOutcome:
        member = self._directory.member(self._organization(call, request.id), request.to.strip())
        successor = member.user_id if member else None
        return self._act(
            request, call, partial(self._decisions.reassign, replaced=request.replaced, successor=successor)
        )

    def remind(self, request: pb.RemindRequest, call: Call) -> pb.ApprovalOutcome:
        return self._act(request, call, self._decisions.remind)

    def ask_for_info(self, request: pb.AskForInfoRequest, call: Call) -> pb.ApprovalOutcome:
        return self._act(request, call, self._decisions.ask_for_info)

    def comment_on_approval(self, request: pb.CommentOnApprovalRequest, call: Call) -> pb.ApprovalOutcome:
        _refuse_attachments(request.attachments)
        return self._act(request, call, self._decisions.comment)

    def _act(
        self,
        asked: _Asked,
        call: Call,
        decide: Callable[[Change, Act], None],
        decision: str = "",
        *,
        needs_record: bool = False,
    ) -> pb.ApprovalOutcome:
        act, seen = self._admit(asked, call)
        if needs_record and (seen.status is Status.PENDING or seen.awaits_resubmission):
            self._cancel_if_deleted(seen)
        with (
            self._store.write(seen.organization_id) as tx,
            self._approvals.lifecycle.changing(tx, seen, act.user_id, inline=True) as change,
        ):
            decide(change, act)
        outcome = pb.ApprovalOutcome(
            finalized=change.request.status is not Status.PENDING,
            decision=decision,
            run_id=seen.run_id,
            resumed=change.resumed,
            notified=change.notified,
        )
        if change.run and change.resumed and self._engine.proceed(change.run).status is runs.Status.FAILED:
            outcome.resume_error = "The decision stands, but the flow then failed. Its run's log has the cause."
        if change.run and outcome.finalized:
            self._approvals.holds.release_for(change.run)
        outcome.request.CopyFrom(self._views.requests(call, [change.request])[0])
        return outcome

    def _admit(self, asked: _Asked, call: Call) -> tuple[Act, Request]:
        organization_id, user_id = self._organization(call, asked.id), call.caller.user_id
        if len(asked.comment) > limits.APPROVAL_COMMENT_LENGTH:
            message = f"`comment` may have {limits.APPROVAL_COMMENT_LENGTH:,} characters, which is the limit."
            raise TenonError(Reason.VALIDATION_FAILED, message)
        with self._store.read(organization_id) as tx:
            seen = self._get(tx, asked.id, (_r.organization_id == organization_id) & rows.IS_SHOWN)
            takes_part = tx.scalar(sa.select(_r.id).where(_r.id == seen.id, _visible(call, organization_id)))
        member = self._directory.member(organization_id, user_id)
        if not (takes_part and (member or call.is_operator)):
            raise TenonError(Reason.FORBIDDEN, "You take no part in this request.")
        if asked.actor_id not in ("", user_id, member.email if member else ""):
            raise TenonError(
                Reason.FORBIDDEN, "`actorId` names another user. Act as yourself, or reassign the request."
            )
        return Act(user_id, is_admin(call), asked.comment.strip()), seen

    def _cancel_if_deleted(self, seen: Request) -> None:
        """The deletion's event may still be on its way."""
        if not self._approvals.holds.record_exists(seen):
            with self._store.write(seen.organization_id) as tx, self._approvals.lifecycle.changing(tx, seen) as change:
                self._approvals.lifecycle.cancel(change, "record_deleted")

    def _organization(self, call: Call, request_id: str) -> str:
        if organization_id := self._directory.acted_for(call):
            return organization_id
        raise not_found(request_id)

    def _get(self, tx: Connection, request_id: str, which: sa.ColumnElement[bool]) -> Request:
        if "\0" in request_id or not (found := self._rows.find(tx, which & (_r.id == request_id))):
            raise not_found(request_id)
        return found[0]

    def _filter(self, organization_id: str, request: pb.ListApprovalsRequest) -> sa.ColumnElement[bool]:
        texts = request.object, request.record_id, request.submitter_id, request.q, *request.approver_id
        if len(texts) > limits.PAGE_SIZE or any("\0" in each for each in texts):
            message = f"A filter holds no NUL character, and fewer than {limits.PAGE_SIZE:,} approvers."
            raise TenonError(Reason.INVALID_REQUEST, message)
        parts: list[sa.ColumnElement[bool]] = []
        if request.object:
            layout = self._engine.definitions.current().layout(request.object)
            parts.append(_r.table_id == layout.table_id if layout else _r.object == request.object)
        if request.record_id:
            parts.append(_r.record_id == request.record_id)
        if request.submitter_id:
            parts.append(_r.submitter_id == request.submitter_id)
        if request.status:
            words = {number: name for name, number in pb.ApprovalStatus.items() if number in request.status}
            parts.append(_r.status.in_([name.removeprefix("APPROVAL_STATUS_").lower() for name in words.values()]))
        if request.approver_id:
            found = self._directory.find(
                organization_id, [one_user(each) for each in request.approver_id if "@" in each]
            )
            approvers = [*request.approver_id, *(member.user_id for members in found for member in members)]
            parts.append(rows.involving(organization_id, approvers, pending=True))
        if text := request.q.strip():
            searched = _r.flow_name, _r.object, _r.record_id
            parts.append(sa.or_(*(column.icontains(text, autoescape=True) for column in searched)))
        return sa.and_(sa.true(), *parts)


def _visible(call: Call, organization_id: str) -> sa.ColumnElement[bool]:
    which = (_r.organization_id == organization_id) & rows.IS_SHOWN
    return which if is_admin(call) else which & rows.involving(organization_id, [call.caller.user_id])


def _outputs(given: Json) -> Document:
    return jsontext.parse_document(given.text, "`outputs`") if given.text else {}


def _refuse_attachments(given: Json) -> None:
    if given.text and jsontext.parse(given.text, "`attachments`"):
        raise TenonError(
            Reason.VALIDATION_FAILED, "A request takes no attachments. Put files in a field of its record."
        )
