"""What a node's executor is given, and what it answers."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import msgspec
from sqlalchemy.engine import Connection

from tenon_automation.definitions import Definitions
from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.graph import Flow, Node
from tenon_automation.flows.state import Activation, Run, Visit
from tenon_automation.flows.values import UNBOUND, as_text, size_of
from tenon_automation.flows.variables import Variables
from tenon_automation.notifications.subjects import Subject
from tenon_model import chains
from tenon_model.chains import Chain, LogicStep
from tenon_model.jsontext import Document
from tenon_rpc.acting import ActingSigner
from tenon_rpc.headers import REQUEST_ID

Write: TypeAlias = Callable[[Connection], None]
"""Writes automation's own tables, in the transaction that stores the step: so exactly once. It may raise NodeError."""


class Done(msgspec.Struct):
    """The node has done its work."""

    outputs: Document = msgspec.field(default_factory=dict)
    label: str | None = None
    """Chooses among the edges."""
    selected: int | None = None
    acted: int | None = None
    """Counts of the records that it read and wrote."""
    warnings: Sequence[str] = ()
    write: Write | None = None
    ends_path: bool = False


class Pause(msgspec.Struct):
    """The run waits. Once it is resumed, the executor is called again, with `Visit.signal` set."""

    until: int | None = None
    """An instant at which it is resumed, with an empty signal."""
    screen: Document | None = None
    awaited: Sequence[str] = ()
    """Users who may read the run and, unless `by_service`, resume it."""
    by_service: bool = False
    """No caller may resume it: only `Engine.resume`."""
    write: Write | None = None
    subjects: list[Subject] | None = None
    """As in `Waiting`."""


class Enter(msgspec.Struct):
    """The run goes through one of the node's regions, and then the executor is called again."""

    key: str | None
    """None stands for the nodes that follow this one."""
    kind: str
    iteration: int | None = None
    retry_policy: Document | None = None
    catches: bool = False
    """A failure that its retries do not mend ends the region, with `Visit.caught` set."""


class CallFlow(msgspec.Struct):
    """The run goes through another flow, and then the executor is called again, with `Visit.returned` set."""

    name: str
    inputs: Document
    record: Document | None
    object: str


Result: TypeAlias = Done | Pause | Enter | CallFlow


class NodeType(msgspec.Struct, frozen=True):
    """How the nodes of one type are run."""

    label: str
    category: str
    """`logic`, `data`, `io`, `human` or `control`."""
    execute: Callable[["Step"], Result]
    """Raises NodeError, or a peer's TenonError. One that may pass, such as an outage, has the step taken again."""
    pauses: bool = False
    repeatable: bool = False
    """Taken again on the same variables, it gives the same result, unless it calls `Step.note_read`."""
    abandon: Callable[[Connection, Run], None] | None = None
    """Called when a run that is paused at such a node is ended."""


class Progress(Protocol):
    """The part of a run's execution that its steps use."""

    run: Run
    signer: ActingSigner
    diverges: bool
    """Whether a replay from the stored state could take another course."""
    grown: int

    @property
    def definitions(self) -> Definitions: ...

    def checkpoint(self) -> None: ...

    def flow_at(self, digest: str) -> Flow: ...


class Step(msgspec.Struct):
    """One execution of a node."""

    progress: Progress
    flow: Flow
    activation: Activation
    node: Node
    visit: Visit
    variables: Variables

    @property
    def run(self) -> Run:
        return self.progress.run

    @property
    def config(self) -> Document:
        return self.node.config

    @property
    def chain(self) -> Chain:
        return chain_of(self.run.state.starter.chain, self.run.state.stack)

    @property
    def id(self) -> str:
        """Names this visit of the node. It is the same when the step is replayed or retried."""
        return f"{self.run.id}.{self.visit.number}.{zlib.crc32(self.node.id.encode()):x}"

    def required(self, key: str) -> Any:
        if self.config.get(key) in (None, ""):
            raise FlowError(f"A node of type '{self.node.type}' needs `{key}` in its config.")
        return self.config[key]

    def render(self, template: Any) -> Any:
        """None if the template is one token that has no value."""
        return None if (value := self.variables.render(template)) is UNBOUND else value

    def text(self, template: Any) -> str:
        return as_text(self.variables.render(template))

    def assign(self, name: str | None, value: Any) -> None:
        """Does nothing without a name. An executor assigns only after its effect."""
        if name and value is UNBOUND:
            self.activation.variables.pop(name, None)
        elif name:
            self.progress.grown += size_of(value)
            self.activation.variables[name] = value

    def note_read(self, object_name: str, records: Iterable[Document], *, repeatable: bool = False) -> None:
        """For every record whose values the run gets. Its log then follows their access, and purges reach it."""
        self.run.state.note_read(object_name, self.progress.definitions.layout(object_name), records)
        self.progress.diverges |= not repeatable

    def begin_effect(self) -> str:
        """Comes before anything that outlasts the process. After a kill, the run reaches this same step again."""
        if self.progress.diverges:
            self.progress.checkpoint()
        return self.id

    def credential(self, request_id: str | None = None) -> tuple[tuple[str, str], ...]:
        """The metadata of one call to the records service."""
        starter = self.run.state.starter
        if not (starter.user_id or self.activation.as_system):
            raise FlowError("The flow runs as its user, but no user started this run. Give it `runAs: system`.")
        metadata = self.progress.signer.metadata(
            starter.organization_id,
            user_id=starter.user_id,
            api_key_id=starter.api_key_id,
            system=self.activation.as_system,
            chain=self.chain,
        )
        return (*metadata, (REQUEST_ID, request_id)) if request_id else metadata


def chain_of(chain: Chain, stack: Iterable[Activation]) -> Chain:
    """Raises TenonError past the depth at which logic may start logic."""
    for each in stack:
        chain = chains.extended(chain, LogicStep("flow", each.flow_name, each.trigger.object, each.trigger.record_id))
    return chain
