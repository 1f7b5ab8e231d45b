"""The `approval` and `approval_revise` nodes."""

import uuid

from sqlalchemy.engine import Connection

from tenon_automation.approvals import rows
from tenon_automation.approvals.approvers import find_slate
from tenon_automation.approvals.holds import RecordHolds, set_release_timer
from tenon_automation.approvals.lifecycle import Lifecycle
from tenon_automation.approvals.rows import RequestRows
from tenon_automation.approvals.state import Request, Status, people
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.renames import with_former_names
from tenon_automation.flows.state import Signal
from tenon_automation.flows.steps import Done, NodeType, Pause, Step
from tenon_automation.flows.values import size_of
from tenon_automation.members import Directory
from tenon_automation.record_reads import RecordReader, present_name
from tenon_automation.store import Store
from tenon_automation.tables import approval_requests
from tenon_model import clock
from tenon_model.background import is_transient
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_store.locks import lock

_r = approval_requests.c
_LABEL_LENGTH = 200


class ApprovalNodes:
    """The executors that open requests, and that go on from them."""

    def __init__(
        self,
        store: Store,
        request_rows: RequestRows,
        lifecycle: Lifecycle,
        holds: RecordHolds,
        directory: Directory,
        reader: RecordReader,
    ) -> None:
        self._store, self._rows, self._lifecycle = store, request_rows, lifecycle
        self._holds, self._directory, self._reader = holds, directory, reader
        self.types = {
            "approval": NodeType("Approval", "human", self._approval, pauses=True, abandon=lifecycle.abandon),
            "approval_revise": NodeType(
                "Await revision", "human", self._revise, pauses=True, abandon=lifecycle.abandon
            ),
        }

    def _approval(self, step: Step) -> Done | Pause:
        if step.visit.signal:
            return self._decided(step, step.visit.signal)
        request = self._new_request(step)
        step.progress.checkpoint()
        of_record = rows.of_record(request.organization_id, request.table_id, request.record_id)
        request = self._reserve(request)
        try:
            self._holds.release_all(request.organization_id, of_record)
            return self._open(step, request)
        except (NodeError, TenonError) as error:
            if isinstance(error, NodeError) or not is_transient(error):
                self._discard(request)
            raise

    def _decided(self, step: Step, signal: Signal) -> Done:
        """The nodes that follow find the record unlocked."""
        organization_id, request_id = step.run.organization_id, signal.outputs["requestId"]
        self._holds.release_all(organization_id, _r.id == request_id)
        with self._store.read(organization_id) as tx:
            request = self._rows.get(tx, organization_id, request_id)
        warnings = [request.release_warning] if request and request.release_warning else []
        return Done(signal.outputs, signal.label, warnings=warnings)

    def _new_request(self, step: Step) -> Request:
        trigger, definitions = step.activation.trigger, step.progress.definitions
        if not (trigger.object and trigger.record_id and (layout := definitions.layout(trigger.object))):
            raise FlowError("An approval needs a record. Start the flow by a record's trigger, or by an action on one.")
        name = present_name(definitions, trigger.object, layout.table_id) or trigger.object
        first = step.run.state.stack[0].trigger
        is_chosen = (first.object, first.record_id) != (trigger.object, trigger.record_id)  # perhaps from an input
        if is_chosen and not self._reader.read(step.credential(), name, [trigger.record_id]):
            raise _no_record()
        nodes = step.flow.regions[step.activation.frames[-1].region].nodes
        revisions = [nodes[edge.target].type for edge in step.node.edges if edge.label == "revise"]
        request = Request(
            id=f"areq_{uuid.uuid4()}",
            organization_id=step.run.organization_id,
            flow_name=step.flow.name,
            flow_label=step.flow.document["label"][:_LABEL_LENGTH],
            node_id=step.node.id,
            step_label=str(step.node.document.get("label") or step.node.id)[:_LABEL_LENGTH],
            run_id=step.run.id,
            visit=step.visit.number,
            chain=step.chain,
            object=name,
            table_id=layout.table_id,
            record_id=trigger.record_id,
            submitter_id=step.run.state.starter.user_id,
            node_config=step.config,
            may_be_returned=set(revisions) == {"approval_revise"},
            created_at=clock.now(),
            status=Status.OPENING,
        )
        field = request.config.approval_status_field
        if field and definitions.renamed_fields(name).get(field, field) not in layout.columns:
            raise FlowError(
                f"Its `approvalStatusField` is {quoted(field)}, which is no stored field of {quoted(name)}."
            )
        return request

    def _reserve(self, request: Request) -> Request:
        """Stores it as opening. A step that is replayed finds its own."""
        of_record = rows.of_record(request.organization_id, request.table_id, request.record_id)
        with self._store.write(request.organization_id) as tx:
            lock(tx, f"approval {request.organization_id} {request.table_id} {request.record_id}")
            for other in self._rows.find(tx, of_record & rows.HOLDS_RECORD):
                if (other.run_id, other.visit, other.status) == (request.run_id, request.visit, Status.OPENING):
                    return other
                raise NodeError("The record has a pending approval request already.", Reason.DUPLICATE_REQUEST.name)
            returned = self._rows.find(tx, of_record & (_r.run_id == request.run_id) & (_r.status == "returned"))
            request.round += sum(
                (each.flow_name, each.node_id) == (request.flow_name, request.node_id) for each in returned
            )
            self._rows.insert(tx, request)
            set_release_timer(tx, request)
        return request

    def _open(self, step: Step, request: Request) -> Done | Pause:
        config = request.config
        if config.lock_record:
            self._holds.lock(request)
        record = self._read(request)
        slate = find_slate(step, config, with_former_names(step, request.object, record), self._directory)
        if not (approvers := people(list(slate))) and config.on_empty_approvers == "fail":
            raise NodeError("Its `approvers` name no member of the organization.", "NO_APPROVERS")
        if not approvers and config.on_empty_approvers == "auto_approve":
            self._discard(request, Status.APPROVED)
            return Done({"decision": "approve", "autoApproved": True}, "approve")
        if config.approval_status_field:
            self._write_pending(request)
            record = self._read(request)
        size_of(record)
        layout = step.progress.definitions.layout(request.object)
        assert layout
        snapshot = {column.field_id: record[name] for name, column in layout.columns.items() if name in record}

        def write(tx: Connection) -> None:
            with self._lifecycle.changing(tx, request) as change:
                if change.request.status is not Status.OPENING:
                    raise TenonError(Reason.SERVICE_UNAVAILABLE, "The request was given up while it was being opened.")
                change.request.slate, change.request.snapshot = slate, snapshot
                self._lifecycle.open(change)

        return Pause(awaited=approvers, by_service=True, write=write)

    def _write_pending(self, request: Request) -> None:
        try:
            self._holds.write_status(request, Status.PENDING, request.submitter_id)
        except TenonError as error:
            if is_transient(error):
                raise
            message = "Its `approvalStatusField` cannot be set to 'pending'. Check the field's options, and the rules."
            raise NodeError(message, error.reason.name) from None

    def _read(self, request: Request) -> Document:
        if not (found := self._reader.read(self._holds.credential(request), request.object, [request.record_id])):
            raise _no_record()
        return found[request.record_id]

    def _discard(self, request: Request, status_to_write: str = "") -> None:
        with self._store.write(request.organization_id) as tx:
            stored = self._rows.get(tx, request.organization_id, request.id, locked=True)
            if stored and stored.status is Status.OPENING:
                self._holds.discard(tx, stored, status_to_write)
                set_release_timer(tx, stored)
        self._holds.release_all(request.organization_id, _r.id == request.id)

    def _revise(self, step: Step) -> Done | Pause:
        if signal := step.visit.signal:
            return Done(signal.outputs, signal.label)
        organization_id = step.run.organization_id
        decided = (
            each.get("requestId") for each in step.activation.outputs.values() if each.get("decision") == "revise"
        )
        returned = (_r.run_id == step.run.id) & _r.id.in_([each for each in decided if isinstance(each, str)])
        with self._store.read(organization_id) as tx:
            if not (found := self._rows.find(tx, returned)):
                raise FlowError("Only the `revise` edge of an approval may lead to an `approval_revise` node.")

        def write(tx: Connection) -> None:
            with self._lifecycle.changing(tx, found[0]) as change:
                change.request.awaits_resubmission = True

        return Pause(by_service=True, write=write)


def _no_record() -> NodeError:
    return NodeError("The record to approve is gone, or the run may not read it.", Reason.RECORD_NOT_FOUND.name)
