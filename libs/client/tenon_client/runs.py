"""Flows' runs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import grpc

from tenon.automation.v1 import runs_pb2 as pb
from tenon.automation.v1.runs_pb2_grpc import RunServiceStub
from tenon.automation.v1.triggers_pb2 import GetInboundHookRequest, RunScheduleRequest
from tenon.automation.v1.triggers_pb2_grpc import InboundHookServiceStub, ScheduleServiceStub
from tenon_client.answers import Answer, pages, plain, read, read_all
from tenon_client.documents import to_json
from tenon_model.jsontext import Document

RunStatus = Literal["running", "paused", "completed", "failed", "cancelled"]


class RunResult(Answer, frozen=True):
    """How a run stood when the call that drove it ended."""

    run_id: str
    """Empty if the flow's start condition was false."""
    status: RunStatus
    output: dict[str, Any] | None
    screen: dict[str, Any] | None
    success_message: str


class SweepResult(Answer, frozen=True):
    """What a sweep's first page of records came to."""

    started: int
    has_more: bool


class InboundHook(Answer, frozen=True):
    """Where another system sends to one organization, and with which secret, if the flow has one."""

    path: str
    secret: str


class RunTrigger(Answer, frozen=True):
    """What started a run."""

    type: str
    user_id: str
    object: str
    record_id: str
    parent_run_id: str


class StepError(Answer, frozen=True):
    """Why a step failed."""

    code: str
    message: str


class RunStep(Answer, frozen=True):
    """One line of a run's log."""

    node_id: str
    node_type: str
    status: Literal["success", "failure", "skipped"]
    started_at: datetime
    duration_ms: int
    error: StepError | None
    warnings: list[str]
    parent_node_id: str
    iteration: int | None


class FlowRun(Answer, frozen=True):
    """A run, with its log."""

    id: str
    flow_name: str
    flow_version: int
    status: RunStatus
    started_at: datetime
    completed_at: datetime | None
    trigger: RunTrigger
    steps: list[RunStep]
    omitted_steps: int
    output: dict[str, Any] | None
    variables: dict[str, Any] | None
    error: str
    values_withheld: bool
    waiting_at: str
    waiting_until: datetime | None
    retryable: bool


class Runs:
    """The runs that the caller started or, for an admin, all of the organization's.

    `start`, `resume` and `retry` return when the run ends or pauses, and raise FlowFailedError if it fails.
    """

    def __init__(self, channel: grpc.Channel) -> None:
        self._runs = RunServiceStub(channel)
        self._schedules, self._hooks = ScheduleServiceStub(channel), InboundHookServiceStub(channel)

    def start(self, flow: str, inputs: Document | None = None) -> RunResult:
        request = pb.TriggerFlowRequest(flow=flow, input=to_json({"params": inputs or {}}))
        return read(RunResult, self._runs.TriggerFlow(request))

    def tick(self, flow: str) -> RunResult | SweepResult:
        """Runs a scheduled flow, a sweep or `job:NAME` now, for an admin's organization."""
        answer = self._schedules.RunSchedule(RunScheduleRequest(flow=flow))
        return read(RunResult, answer.run) if answer.HasField("run") else read(SweepResult, answer.sweep)

    def inbound_hook(self, flow: str) -> InboundHook:
        return read(InboundHook, self._hooks.GetInboundHook(GetInboundHookRequest(flow=flow)))

    def resume(self, run_id: str, inputs: Document | None = None, *, branch: str = "") -> RunResult:
        request = pb.ResumeRunRequest(id=run_id, inputs=to_json(inputs or {}), branch_label=branch)
        return read(RunResult, self._runs.ResumeRun(request))

    def retry(self, run_id: str) -> RunResult:
        """Goes on from the step that failed."""
        return read(RunResult, self._runs.RetryRun(pb.RetryRunRequest(id=run_id)))

    def cancel(self, run_id: str) -> bool:
        """False if it had ended otherwise."""
        return self._runs.CancelRun(pb.CancelRunRequest(id=run_id)).cancelled

    def screen(self, run_id: str) -> Document:
        screen: Document = plain(self._runs.GetScreen(pb.GetScreenRequest(id=run_id)).screen)
        return screen

    def get(self, run_id: str) -> FlowRun:
        return read(FlowRun, self._runs.GetRun(pb.GetRunRequest(id=run_id)))

    def all(self, flow: str = "", status: RunStatus | None = None) -> Iterator[FlowRun]:
        """The newest first, without their variables."""
        request = pb.ListRunsRequest(
            flow=flow, status=pb.RunStatus.Value(f"RUN_STATUS_{(status or 'unspecified').upper()}")
        )
        for page in pages(self._runs.ListRuns, request):
            yield from read_all(FlowRun, page.runs)
