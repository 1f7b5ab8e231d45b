"""Approval requests as one caller may see them."""

from collections import defaultdict
from collections.abc import Sequence

from tenon.automation.v1 import approvals_pb2 as pb
from tenon_automation.approvals.state import Action, Request, Status, people
from tenon_automation.definitions import Definitions, DefinitionSource
from tenon_automation.flows.access import is_admin
from tenon_automation.flows.values import as_text
from tenon_automation.members import Directory
from tenon_automation.record_reads import ObjectOutline, RecordReader, outlines, present_name
from tenon_model.jsontext import Document
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json, to_timestamp


class ApprovalViews:
    """Builds the messages. Of a record, they have what the caller can read of it at this moment."""

    def __init__(self, definitions: DefinitionSource, directory: Directory, reader: RecordReader) -> None:
        self._definitions, self._directory, self._reader = definitions, directory, reader

    def requests(self, call: Call, requests: Sequence[Request]) -> list[pb.Approval]:
        if not requests:
            return []
        definitions = self._definitions.current()
        named = (user_id for each in requests for user_id in (each.submitter_id, *people(each.pending)))
        names = self._directory.names(requests[0].organization_id, named)
        messages = [_message(call, each, names) for each in requests]
        by_table: defaultdict[int, list[tuple[Request, pb.Approval]]] = defaultdict(list)
        for request, message in zip(requests, messages, strict=True):
            by_table[request.table_id].append((request, message))
        for table_id, some in by_table.items():
            if name := present_name(definitions, some[0][0].object, table_id):
                self._add_records(call, definitions, name, some)
        return messages

    def actions(self, call: Call, request: Request, actions: Sequence[Action]) -> list[pb.ApprovalAction]:
        named = (user_id for each in actions for user_id in (each.actor_id, each.reassign_from, each.reassign_to))
        names = self._directory.names(request.organization_id, named)
        may_read = self._may_read(call, request)
        return [
            pb.ApprovalAction(
                id=f"{request.id}.{number}",
                request_id=request.id,
                step_name=request.node_id,
                action=pb.ApprovalActionType.Value(f"APPROVAL_ACTION_TYPE_{each.type.upper()}"),
                actor_id=each.actor_id,
                actor_name=names.get(each.actor_id, ""),
                comment=each.comment if may_read or each.actor_id in ("", call.caller.user_id) else "",
                reassign_from=each.reassign_from,
                reassign_from_name=names.get(each.reassign_from, ""),
                reassign_to=each.reassign_to,
                reassign_to_name=names.get(each.reassign_to, ""),
                via_override=each.via_override,
                created_at=to_timestamp(each.at),
            )
            for number, each in enumerate(actions, 1)
        ]

    def _may_read(self, call: Call, request: Request) -> bool:
        """A deleted record is judged as it last was."""
        name = present_name(self._definitions.current(), request.object, request.table_id)
        return name is not None and (
            bool(self._reader.read(call.forwarded, name, [request.record_id]))
            or self._reader.read_deleted(call.forwarded, name, request.record_id) is not None
        )

    def _add_records(
        self, call: Call, definitions: Definitions, name: str, shown: list[tuple[Request, pb.Approval]]
    ) -> None:
        known, layout = definitions.derived(outlines), definitions.layout(name)
        outline = known.get(name) or ObjectOutline(name, "name", {}, {})
        live = self._reader.read(call.forwarded, name, {request.record_id for request, _ in shown})
        payloads: list[tuple[Document, pb.Approval]] = []
        for request, message in shown:
            message.object_name, message.object_label = name, outline.label
            record = live.get(request.record_id)
            if not (layout and record) or request.cancel_reason == "record_deleted":
                continue
            payload = {
                field: request.snapshot[column.field_id] if column else value
                for field, value in record.items()
                if not (column := layout.columns.get(field)) or column.field_id in request.snapshot
            }
            message.payload.CopyFrom(to_json(payload))
            message.record_title = as_text(record.get(outline.name_field))
            message.payload_labels.update({key: label for key, label in outline.field_labels.items() if key in payload})
            payloads.append((payload, message))
        for field, target in outline.references.items():
            holders = [
                (value, message) for payload, message in payloads if isinstance(value := payload.get(field), str)
            ]
            if holders and target in known:
                title = known[target].name_field
                found = self._reader.read(call.forwarded, target, {value for value, _ in holders}, [title])
                for value, message in holders:
                    if text := as_text(found.get(value, {}).get(title)):
                        message.payload_display[field] = text


def _message(call: Call, request: Request, names: dict[str, str]) -> pb.Approval:
    config, pending, user_id = request.config, request.pending, call.caller.user_id
    is_pending = request.status is Status.PENDING
    return pb.Approval(
        id=request.id,
        organization_id=request.organization_id,
        process_name=f"flow:{request.flow_name}",
        process_label=request.flow_label,
        object_name=request.object,
        object_label=request.object,
        record_id=request.record_id,
        submitter_id=request.submitter_id,
        submitter_name=names.get(request.submitter_id, ""),
        status=pb.ApprovalStatus.Value(f"APPROVAL_STATUS_{request.status.upper()}"),
        cancel_reason=request.cancel_reason,
        current_step=request.node_id,
        step_label=request.step_label,
        pending_approvers=pending,
        pending_approver_names={each: names[each] for each in pending if each in names},
        flow_run_id=request.run_id,
        flow_node_id=request.node_id,
        created_at=to_timestamp(request.created_at),
        submitted_at=to_timestamp(request.created_at),
        updated_at=to_timestamp(request.updated_at),
        completed_at=to_timestamp(request.completed_at) if request.completed_at else None,
        sla_due_at=to_timestamp(at) if (at := request.escalates_at) else None,
        round=request.round,
        lock_record=config.lock_record,
        decision_outputs=[each.key for each in config.decision_outputs],
        decision_output_defs=[pb.DecisionOutput(**each.model_dump()) for each in config.decision_outputs],
        decision_progress=_progress(request) if is_pending and config.behavior != "first_response" else None,
        viewer=pb.ApprovalViewer(
            can_act=user_id in pending,
            is_submitter=user_id == request.submitter_id,
            can_override=is_pending and is_admin(call),
        ),
    )


def _progress(request: Request) -> pb.DecisionProgress:
    behavior, tally = request.config.behavior, request.tally()
    groups = [
        pb.GroupProgress(group=group, got=min(got, need), need=need, satisfied=got >= need)
        for group, (got, need) in request.group_tallies().items()
        if behavior == "per_group"
    ]
    return pb.DecisionProgress(behavior=behavior, got=tally.got, need=tally.need, groups=groups)
