"""What happens to a request that has waited for its `escalation.timeoutHours`."""

from tenon.identity.v1.tenants_pb2 import MemberSelector
from tenon_automation import timers
from tenon_automation.approvals.lifecycle import Change, Lifecycle
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.state import Action, Status
from tenon_automation.members import Directory, one_user
from tenon_automation.store import Store
from tenon_automation.timers import Timer
from tenon_model import limits
from tenon_model.items.approvals import Escalation


class Escalations:
    """The handler of escalation timers."""

    def __init__(self, store: Store, rows: RequestRows, lifecycle: Lifecycle, directory: Directory) -> None:
        self._store, self._rows, self._lifecycle, self._directory = store, rows, lifecycle, directory

    def on_timer(self, timer: Timer) -> None:
        with self._store.read(timer.organization_id) as tx:
            seen = self._rows.get(tx, timer.organization_id, timer.key)
        if seen is None or (escalation := seen.config.escalation) is None:
            with self._store.write(timer.organization_id) as tx:
                return timers.finish(tx, timer)
        named = escalation.escalate_to
        found = self._directory.find(timer.organization_id, [MemberSelector(position=named), one_user(named)])
        user_ids = [member.user_id for member in found[0] or found[1]][: limits.APPROVERS]
        with self._store.write(timer.organization_id) as tx, self._lifecycle.changing(tx, seen) as change:
            timers.finish(tx, timer)  # it is gone if the request has ended meanwhile
            self._escalate(change, escalation, user_ids)
        return None

    def _escalate(self, change: Change, escalation: Escalation, user_ids: list[str]) -> None:
        lifecycle, request, action = self._lifecycle, change.request, escalation.action
        successors = [each for each in user_ids if each not in request.approved]
        if action == "reassign" and not successors:
            action = "notify"
        lifecycle.log(change, Action("escalate", comment=action))
        if escalation.notify_submitter:
            lifecycle.tell(change, [request.submitter_id], "sla_breached", "Your request is overdue")
        if action == "notify":
            lifecycle.tell(change, [*request.pending, *user_ids], "sla_breached", "Approval overdue")
        elif action == "reassign":
            lifecycle.hand_over(change, request.pending, successors)
            lifecycle.tell(change, successors, "escalated", "Approval escalated to you")
        elif action == "auto_approve":
            lifecycle.log(change, Action("approve"))
            lifecycle.settle(change, Status.APPROVED, {"autoApproved": True})
        else:
            lifecycle.log(change, Action("reject"))
            lifecycle.settle(change, Status.REJECTED, {"autoRejected": True})
