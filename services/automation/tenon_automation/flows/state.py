"""All that a run knows, as data. It is stored as JSON, so a field may be added but never renamed."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Any

import msgspec

from tenon_automation.notifications.subjects import Subject
from tenon_automation.purge_tags import ANY, table_tag
from tenon_model import clock, limits
from tenon_model.chains import Chain
from tenon_model.jsontext import Document
from tenon_model.objects.layout import Layout


class Status(StrEnum):
    """Where a run is in its life."""

    RUNNING = auto()
    PAUSED = auto()
    COMPLETED = auto()
    FAILED = auto()
    CANCELLED = auto()

    @property
    def is_finished(self) -> bool:
        return self not in (Status.RUNNING, Status.PAUSED)


class _Stored(msgspec.Struct, omit_defaults=True):
    pass


class Starter(_Stored):
    """Whom a run is for. A run that no user caused has only an organization."""

    organization_id: str
    user_id: str = ""
    api_key_id: str = ""
    chain: Chain = ()
    """The logic that led to the start."""


class Trigger(_Stored):
    """What started a run."""

    type: str
    """`manual`, `schedule`, `time_relative`, `api`, `subflow`, or a record trigger's name."""
    object: str = ""
    record_id: str = ""
    parent_run_id: str = ""


class Failure(_Stored):
    """Why a step or a run failed."""

    code: str
    message: str
    node_id: str = ""
    may_quote_values: bool = False


class LoggedStep(_Stored):
    """One line of a run's log."""

    node_id: str
    node_type: str
    status: str
    started_at: int
    duration: int = 0
    failure: Failure | None = None
    selected: int | None = None
    acted: int | None = None
    warnings: tuple[str, ...] = ()
    parent_node_id: str = ""
    region_kind: str = ""
    iteration: int | None = None
    skipped_by: tuple[str, str] | None = None
    """The node and the edge."""


class NodeCounts(_Stored):
    """What all the steps of one node came to."""

    type: str
    runs: int = 0
    failures: int = 0
    selected: int = 0
    acted: int = 0
    skipped: dict[str, tuple[str, int]] = {}
    """By the id of an edge that was not taken to it: that edge's source, and how often."""


class Log(_Stored):
    """The first and the latest steps, and counts of all."""

    steps: list[LoggedStep] = []
    omitted: int = 0
    nodes: dict[str, NodeCounts] = {}

    def add(self, step: LoggedStep) -> None:
        counts = self.nodes.get(step.node_id) or self.nodes.setdefault(step.node_id, NodeCounts(step.node_type))
        if step.skipped_by:
            source, edge = step.skipped_by
            counts.skipped[edge] = source, counts.skipped.get(edge, ("", 0))[1] + 1
        else:
            counts.runs += 1
            counts.failures += step.failure is not None
            counts.selected += step.selected or 0
            counts.acted += step.acted or 0
        if len(self.steps) >= limits.LOGGED_STEPS:
            del self.steps[limits.LOGGED_STEPS // 2]
            self.omitted += 1
        self.steps.append(step)


class Signal(_Stored):
    """What a paused run is resumed with."""

    variables: Document = {}
    outputs: Document = {}
    label: str | None = None


class Visit(_Stored):
    """One entry of a run into a node."""

    node_id: str
    number: int
    """Counts the visits of the whole run."""
    started_at: int
    memo: Document = {}
    """What the node keeps from one of its executions to the next."""
    retries: int = 0
    signal: Signal | None = None
    returned: Document | None = None
    """The output of the flow that it called."""
    caught: Document | None = None
    """The error that ended the region which it guards."""
    is_done: bool = False
    """Only its edges are left."""
    label: str | None = None


class Frame(_Stored):
    """How far a run has come in one region."""

    region: str
    pending: list[str]
    """The last is entered next."""
    visit: Visit | None = None
    entries: dict[str, int] = {}
    kind: str = ""
    iteration: int | None = None
    retry_policy: Document | None = None
    catches: bool = False


class Activation(_Stored):
    """One call of a flow: the run's own, or a subflow's."""

    run_id: str
    flow_name: str
    version: str
    """The digest of the pinned version."""
    version_number: int
    as_system: bool
    trigger: Trigger
    started_at: int
    frames: list[Frame] = []
    variables: Document = {}
    outputs: dict[str, Document] = {}
    """By node."""
    record: Document | None = None
    previous: Document | None = None
    supplied: list[str] = []
    """The inputs that the starter chose."""
    retries: int = 0
    log: Log = msgspec.field(default_factory=Log)

    def forget_values(self) -> None:
        self.frames, self.variables, self.outputs, self.record, self.previous = [], {}, {}, None, None


class Waiting(_Stored):
    """Why a run is paused."""

    node_id: str
    node_type: str
    until: int | None = None
    screen: Document | None = None
    by_service: bool = False
    subjects: list[Subject] | None = None
    """The records that its screen quotes. None if it may quote any that the run has read."""


class Reading(_Stored):
    """The records of one table whose values a run may hold."""

    object: str
    fields: dict[str, int] = {}
    """By name, each one's id. It is 0 for a field that has no column."""
    ids: set[str] = set()


class State(_Stored):
    """A run's position, variables and log."""

    starter: Starter
    stack: list[Activation]
    visits: int = 0
    waiting: Waiting | None = None
    awaited: list[str] = []
    """The users for whom it waits, or has waited."""
    readings: dict[int, Reading] = {}
    """By the table's id."""
    read_more: bool = False
    """It may hold values of records that `readings` does not list."""
    elevated: bool = False
    """Some part of it had system rights."""
    output: Document | None = None
    failure: Failure | None = None

    @property
    def table_tags(self) -> str:
        return "".join(map(table_tag, self.readings)) + (table_tag(ANY) if self.read_more else "")

    def note_read(self, object_name: str, layout: Layout | None, records: Iterable[Document]) -> None:
        if layout is None:
            self.read_more = True
            return
        reading = self.readings.setdefault(layout.table_id, Reading(object_name))
        reading.object = object_name
        for record in records:
            for name in record.keys() - reading.fields.keys():
                reading.fields[name] = column.field_id if (column := layout.columns.get(name)) else 0
            if isinstance(record.get("id"), str) and len(reading.ids) < limits.LISTED_READS:
                reading.ids.add(record["id"])
            else:
                self.read_more = True


class Run(msgspec.Struct):
    """A run, as its row holds it."""

    id: str
    organization_id: str
    flow_name: str
    status: Status
    created_at: int
    state: State
    finished_at: int | None = None
    request_digest: str = ""
    lease: str = ""
    attempts: int = 0
    """Claims since its last checkpoint."""
    step_time: int | None = None
    """Since when a step may have been taken that its stored state does not show."""

    def fail_at_start(self, failure: Failure) -> "Run":
        """For one that is prepared and not yet stored. Its log then says why it never began."""
        self.state.stack[0].forget_values()
        self.status, self.finished_at, self.state.failure = Status.FAILED, clock.now(), failure
        return self


class Start(msgspec.Struct):
    """What a run begins with."""

    starter: Starter
    trigger: Trigger
    inputs: Document = {}
    """Only those that the flow declares are taken."""
    record: Document | None = None
    previous: Document | None = None
    read_more: bool = False
    """`record` holds values of other records too, as after an `expand`."""


def output_of(activation: Activation, declared: Iterable[Document]) -> dict[str, Any]:
    names = (variable["name"] for variable in declared if variable.get("isOutput"))
    return {name: activation.variables[name] for name in names if name in activation.variables}
