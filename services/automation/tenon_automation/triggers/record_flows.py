"""Starts the flows that records' events trigger."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import grpc
from sqlalchemy.engine import Connection

from tenon.records.v1.triggers_pb2 import ShowTriggersRequest
from tenon.records.v1.triggers_pb2_grpc import TriggerServiceStub
from tenon_automation.definitions import Definitions
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.graph import Flow, flows_of
from tenon_automation.flows.state import Failure, Run, Start, Starter, Trigger
from tenon_automation.triggers.events import RecordEvent
from tenon_automation.triggers.past_items import PastItems
from tenon_model.background import is_transient
from tenon_model.chains import LogicStep, Recursions
from tenon_model.errors import Reason, TenonError
from tenon_model.items.flows import is_enabled, record_actions, start_config
from tenon_model.structs import replace
from tenon_rpc.acting import ActingSigner


class _Binding(NamedTuple):
    """A flow, with its record trigger."""

    flow: Flow
    actions: tuple[str, ...]
    expand: tuple[str, ...]


class RecordFlows:
    """The follower's consumer that starts runs."""

    def __init__(self, engine: Engine, channel: grpc.Channel, signer: ActingSigner) -> None:
        self._engine, self._signer = engine, signer
        self._records, self._past = TriggerServiceStub(channel), PastItems(channel)
        self._recursions = Recursions()

    def watched(self, definitions: Definitions) -> Collection[str]:
        return definitions.derived(_bindings).keys()

    def prepare(
        self, definitions: Definitions, organization_id: str, events: Sequence[RecordEvent]
    ) -> Callable[[Connection], None]:
        triggered: defaultdict[_Binding, list[RecordEvent]] = defaultdict(list)
        for event in events:
            for binding in definitions.derived(_bindings).get(event.object, ()):
                if self._triggers(definitions, binding, event):
                    triggered[binding].append(event)
        runs = [
            (event, binding.flow, run)
            for binding, some in triggered.items()
            for event, run in self._runs(definitions, binding, some)
        ]

        def enqueue(tx: Connection) -> None:
            for event, flow, run in sorted(runs, key=lambda each: each[0].position):
                try:
                    step = LogicStep("flow", flow.name, event.object, event.record_id)
                    self._recursions.count(organization_id, event.chain, step)
                except TenonError as error:
                    run.fail_at_start(Failure(error.reason.name, error.message))
                self._engine.enqueue(tx, flow, run)

        return enqueue

    def _triggers(self, definitions: Definitions, binding: _Binding, event: RecordEvent) -> bool:
        flow = binding.flow
        if (
            event.action not in binding.actions
            or LogicStep("flow", flow.name, event.object, event.record_id) in event.chain
        ):
            return False
        earlier = self._past.at(definitions, "flow", flow.document, event.revision)
        return any(is_enabled(each) and event.action in record_actions(start_config(each)) for each in earlier)

    def _runs(
        self, definitions: Definitions, binding: _Binding, events: list[RecordEvent]
    ) -> Iterator[tuple[RecordEvent, Run]]:
        """The condition is the author's, and sees the whole record. A run as a user gets what that user may read."""
        by_user: defaultdict[str, dict[int, tuple[RecordEvent, Run]]] = defaultdict(dict)
        for event in self._shown(events, binding.expand) if binding.expand else events:
            if run := self._engine.prepare(definitions, binding.flow, _start(binding, event)):
                if binding.flow.as_system or not event.actor_id:
                    if run.state.failure and run.state.failure.code == "EXECUTION_ERROR":
                        run.state.failure.may_quote_values = True
                    yield event, run
                else:
                    by_user[event.actor_id][event.position] = event, run
        for user_id, prepared in by_user.items():
            try:
                seen = self._shown([event for event, _ in prepared.values()], binding.expand, user_id)
            except TenonError as error:
                if is_transient(error) or error.reason is Reason.UNAUTHENTICATED:
                    raise
                failure = Failure(error.reason.name, error.message)
                yield from ((event, run.fail_at_start(failure)) for event, run in prepared.values())
                continue
            for event in seen:
                whole, run = prepared[event.position]
                yield event, run if event == whole else self._narrowed(definitions, binding, event, run)

    def _narrowed(self, definitions: Definitions, binding: _Binding, seen: RecordEvent, whole: Run) -> Run:
        run = self._engine.prepare(definitions, binding.flow, _start(binding, seen), check_condition=False)
        assert run
        if whole.state.failure and not run.state.failure:  # the cause could quote a value
            message = (
                "The start condition cannot be evaluated, or the record is too large. The details are withheld, as the "
                "run's user may not read all of the record. Make the same change as a user who may."
            )
            return run.fail_at_start(Failure(whole.state.failure.code, message))
        return run

    def _shown(self, events: list[RecordEvent], expand: Sequence[str], user_id: str = "") -> list[RecordEvent]:
        """As that user, or the system, reads them. Those of an object that has been deleted since are left out."""
        organization_id, waiting, shown = events[0].organization_id, {event.position: event for event in events}, []
        while waiting:
            found = self._records.ShowTriggers(
                ShowTriggersRequest(positions=waiting, expand=expand),
                metadata=self._signer.metadata(organization_id, user_id=user_id, system=not user_id),
            ).triggers
            for seen in (RecordEvent.of(organization_id, each) for each in found):
                shown.append(replace(waiting.pop(seen.position), record=seen.record, previous=seen.previous))
            if not found:
                break
        return shown


def _bindings(definitions: Definitions) -> dict[str, list[_Binding]]:
    """By object."""
    found: dict[str, list[_Binding]] = {}
    for flow in (each for holders in definitions.derived(flows_of).values() for each in holders):
        if flow.enabled and (actions := record_actions(flow.start)):
            given, named = flow.start.get("expand"), flow.start.get("objectName")
            expand = tuple(name for name in (given if isinstance(given, list) else [given]) if isinstance(name, str))
            for name in [str(named)] if named else [each["name"] for each in definitions.items("object")]:
                found.setdefault(name, []).append(_Binding(flow, actions, expand))
    return found


def _start(binding: _Binding, event: RecordEvent) -> Start:
    record = event.record or event.previous or {}
    return Start(
        Starter(event.organization_id, event.actor_id, chain=event.chain),
        Trigger(binding.flow.start["triggerType"].strip(), event.object, event.record_id),
        inputs=record,
        record=record,
        previous=event.previous,
        read_more=bool(binding.expand),
    )
