"""Every change to an open request's state. Each is part of a transaction that has locked its run, and then it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Final

import msgspec
from sqlalchemy.engine import Connection

from tenon_automation import timers
from tenon_automation.approvals.holds import RELEASE_TIMER, set_release_timer
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.state import Action, Request, Status, people
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.state import Failure, Run, Signal
from tenon_automation.notifications.inbox import Content, Inboxes
from tenon_automation.tables import approval_requests
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document

ESCALATION_TIMER: Final = "approval escalation"

_OUTCOMES = {
    Status.APPROVED: ("approve", "approve", "Approved"),
    Status.REJECTED: ("reject", "reject", "Rejected"),
    Status.RECALLED: ("reject", "recall", "Recalled"),
    Status.RETURNED: ("revise", "revise", "Sent back for revision"),
}
"""The edge that the run follows, the node's `decision`, and what people are told."""


class Change(msgspec.Struct):
    """A request that is being changed, and what came of it."""

    tx: Connection
    request: Request
    run: Run | None
    """None once a finished run has expired."""
    actor_id: str = ""
    is_inline: bool = False
    """Whoever makes the change takes the resumed run's steps, and not the worker."""
    resumed: bool = False
    notified: int = 0


def not_found(request_id: str) -> TenonError:
    return TenonError(Reason.REQUEST_NOT_FOUND, f"There is no approval request {quoted(request_id)} that you may see.")


class Lifecycle:
    """The transitions of requests. Who may cause them is judged by its callers."""

    def __init__(self, engine: Engine, rows: RequestRows, inboxes: Inboxes) -> None:
        self._engine, self._rows, self._inboxes = engine, rows, inboxes

    @contextmanager
    def changing(self, tx: Connection, seen: Request, actor_id: str = "", *, inline: bool = False) -> Iterator[Change]:
        """The request is stored as the block leaves it."""
        run = self._engine.rows.get(tx, seen.organization_id, seen.run_id, locked=True)
        if (request := self._rows.get(tx, seen.organization_id, seen.id, locked=True)) is None:
            raise not_found(seen.id)
        yield (change := Change(tx, request, run, actor_id, inline))
        self._store(change)

    def open(self, change: Change) -> None:
        """In the transaction that pauses its run."""
        tx, request = change.tx, change.request
        request.status = Status.PENDING
        self.log(change, Action("submit", request.submitter_id))
        self.tell(change, request.pending, "requested", "Approval requested")
        timers.cancel(tx, request.organization_id, RELEASE_TIMER, request.id)
        if (at := request.escalates_at) is not None:
            timers.schedule(tx, request.organization_id, ESCALATION_TIMER, request.id, at)

    def log(self, change: Change, action: Action) -> None:
        self._rows.log(change.tx, change.request, action)

    def tell(self, change: Change, user_ids: Iterable[str], topic: str, title: str) -> None:
        """It says nothing of the record, which an approver need not be able to read."""
        request, told = change.request, set(people(list(user_ids))) - {"", change.actor_id}
        content = Content(
            f"{title}: {request.flow_label}", request.step_label, f"/system/approvals?request={request.id}"
        )
        self._inboxes.deliver(change.tx, request.organization_id, told, f"approval.{topic}", content)
        change.notified += len(told)

    def settle(self, change: Change, status: Status, own_outputs: Document | None = None) -> None:
        """Ends a pending request, and resumes its run."""
        request, (label, decision, title) = change.request, _OUTCOMES[status]
        told = [request.submitter_id, *(request.pending if status is Status.RECALLED else ())]
        self.tell(change, told, status.value, title)
        self.close(change, status, status.value)
        outputs = request.outputs | (own_outputs or {}) | {"decision": decision, "requestId": request.id}
        self.resume(change, Signal(outputs=outputs, label=label))

    def resume(self, change: Change, signal: Signal) -> None:
        assert change.run, "a request is open only while its run waits for it"
        self._engine.resume(change.tx, change.run, signal, leased=change.is_inline)
        change.resumed = True

    def hand_over(self, change: Change, replaced: list[str], successors: list[str]) -> None:
        change.request.hand_over(replaced, successors)
        assert change.run
        change.run.state.awaited = list(dict.fromkeys([*change.run.state.awaited, *successors]))
        self._engine.rows.update(change.tx, change.run, "")

    def close(self, change: Change, status: Status, status_to_write: str) -> None:
        request = change.request
        request.status, request.completed_at, request.ended_by = status, clock.now(), change.actor_id
        request.status_to_write, request.is_released, request.awaits_resubmission = status_to_write, False, False
        timers.cancel(change.tx, request.organization_id, ESCALATION_TIMER, request.id)
        set_release_timer(change.tx, request)

    def end_run(self, change: Change, failure: Failure | None = None) -> None:
        """For a request that has been closed."""
        self._store(change)  # or `abandon` would find it open
        if change.run and not change.run.status.is_finished:
            self._engine.end(change.tx, change.run, failure)

    def cancel(self, change: Change, reason: str, failure: Failure | None = None) -> None:
        """Ends the request and its run, unless neither waits any more."""
        if change.request.status.holds_record or change.request.awaits_resubmission:
            self._cancel(change, reason, "")
            self.end_run(change, failure)

    def abandon(self, tx: Connection, run: Run) -> None:
        """For a run that is ended while it waits at either node."""
        is_open = (approval_requests.c.run_id == run.id) & approval_requests.c.watched_object.is_not(None)
        for request in self._rows.find(tx, is_open, locked=True):
            self._cancel(change := Change(tx, request, run), "run_ended", Status.RECALLED)
            self._store(change)

    def _cancel(self, change: Change, reason: str, status_to_write: str) -> None:
        change.request.cancel_reason = reason
        self.log(change, Action("cancel"))
        was_shown = change.request.status is not Status.OPENING
        self.close(change, Status.CANCELLED if was_shown else Status.DISCARDED, status_to_write)

    def _store(self, change: Change) -> None:
        self._rows.update(change.tx, change.request)
        self._rows.index_participants(change.tx, change.request, change.actor_id)
