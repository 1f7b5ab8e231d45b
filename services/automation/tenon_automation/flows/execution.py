"""Takes a leased run's steps, and stores it as seldom as exactly-once allows.

After a kill, a run is replayed from its stored state. A write's request id follows from that state, so the records
service applies it once. That holds if the replay takes the same course. So the state is stored before a write
whenever something has happened that need not happen again: a read, a look at the clock, a failure.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import tzinfo
from functools import cached_property
from typing import Final

import msgspec
from sqlalchemy.engine import Connection

from tenon_automation import timers
from tenon_automation.background import backoff
from tenon_automation.definitions import Definitions, DefinitionSource
from tenon_automation.flows import versions
from tenon_automation.flows.failures import FlowError, NodeError
from tenon_automation.flows.graph import Flow, live_flow
from tenon_automation.flows.machine import Machine
from tenon_automation.flows.rows import RunRows
from tenon_automation.flows.state import Failure, Run, Status, Waiting
from tenon_automation.flows.steps import CallFlow, Done, Enter, NodeType, Pause, Result, Step
from tenon_automation.flows.values import too_large
from tenon_automation.flows.versions import FlowVersions
from tenon_automation.leases import LeaseKeeper, LeaseLostError
from tenon_automation.store import Store
from tenon_model import clock, limits
from tenon_model.admission.pools import without_seat
from tenon_model.background import is_transient
from tenon_model.errors import Reason, TenonError, quoted
from tenon_rpc import deadlines
from tenon_rpc.acting import ActingSigner

log = logging.getLogger(__name__)

WAIT_TIMER: Final = "run"
_CHECKPOINT_SECONDS = 1.0
_DAY = 86_400_000
_ATTEMPTS = 30
_PATIENT_ATTEMPTS = 8
"""At which the pause between attempts stops growing. An outage counts for no more."""


class Runtime(msgspec.Struct, frozen=True):
    """What all runs share."""

    store: Store
    rows: RunRows
    versions: FlowVersions
    definitions: DefinitionSource
    keeper: LeaseKeeper
    signer: ActingSigner
    types: Mapping[str, NodeType]
    zone_of: Callable[[str], tzinfo]


class Execution:
    """One process's turn at one run."""

    def __init__(self, runtime: Runtime, run: Run, definitions: Definitions | None, new: Flow | None = None) -> None:
        """`new` is the flow of a run that has no row yet."""
        self.run, self.signer, self.diverges, self.grown = run, runtime.signer, new is not None, 0
        self._runtime, self._definitions, self._held = runtime, definitions, run.lease
        self._is_stored, self._stored_at = new is None, time.monotonic()
        self._flows = {new.digest: new} if new else {}
        self._unpinned = list(self._flows.values())
        self._machine = Machine(self, runtime.types, self.flow_at, self._read_clock)

    @property
    def definitions(self) -> Definitions:
        self._definitions = self._definitions or self._runtime.definitions.current()
        return self._definitions

    def proceed(self, seconds: float) -> Run:
        """Until the run pauses or ends, or for about so long. Returns it as it is stored."""
        try:
            with self._runtime.keeper.keeping(lambda tx: self._runtime.rows.renew(tx, self.run, self._held)):
                self._take_steps(time.monotonic() + seconds)
        except LeaseLostError:
            return self._after(None)
        except Exception as error:
            if not self._is_stored:
                raise  # it has done nothing
            return self._after(error)
        return self.run

    def checkpoint(self) -> None:
        if len(msgspec.json.encode(self.run.state)) > limits.RUN_BYTES:
            raise too_large()
        with self._storing():
            pass

    def _take_steps(self, until: float) -> None:
        if failure := self._obstacle():
            self._fail(failure)
        while self.run.lease:
            try:
                with _refusals_as_failures():
                    self._take_step(until)
            except NodeError as error:
                self.diverges = True
                if isinstance(outcome := self._machine.fail(error), Failure):
                    self._fail(outcome)
                elif outcome:
                    self._back_off(outcome, until)

    def _take_step(self, until: float) -> None:
        if (step := self._machine.next_step()) is None:
            with self._storing():
                self._end_turn(Status.COMPLETED)
            return
        if (now := time.monotonic()) >= until or now - self._stored_at >= _CHECKPOINT_SECONDS or self._has_grown():
            self.checkpoint()
            if now >= until:
                with self._storing():
                    self._end_turn(Status.RUNNING)
                return
            self._definitions = None
            if failure := self._obstacle():
                self._fail(failure)
                return
        result = self._execute(step)
        step.visit.signal = step.visit.returned = step.visit.caught = None
        match result:
            case Done(write=None):
                self._machine.complete(step, result)
            case Done(write=write) if write:
                with self._storing() as tx:
                    write(tx)
                    self._machine.complete(step, result)
            case Pause():
                self._pause(step, result)
            case Enter():
                self._machine.enter(step, result)
            case CallFlow():
                self._call(step, result)

    def _has_grown(self) -> bool:
        return self.grown > limits.RUN_BYTES // 2

    def _execute(self, step: Step) -> Result:
        if (kind := self._runtime.types.get(step.node.type)) is None:
            raise FlowError(f"Tenon runs no node of type {quoted(step.node.type)}.", "NO_EXECUTOR")
        timeout, began = step.node.document.get("timeoutMs"), time.monotonic()
        try:
            with deadlines.within(min(timeout, _DAY) / 1000) if timeout else nullcontext():
                return kind.execute(step)
        except TenonError as error:
            if is_transient(error) and timeout and time.monotonic() - began >= min(timeout, _DAY) / 1000:
                raise NodeError(f"It did not end within its timeoutMs of {timeout}.", "TIMEOUT") from None
            raise
        finally:
            self.diverges |= not kind.repeatable

    def _call(self, step: Step, call: CallFlow) -> None:
        flow = live_flow(self.definitions, call.name, step.flow.package_id)
        if flow.digest not in self._flows:
            self._flows[flow.digest] = flow
            self._unpinned.append(flow)
        self.diverges = True  # a replay could meet another version
        self._machine.call(step, call, flow)

    def _pause(self, step: Step, pause: Pause) -> None:
        state = self.run.state
        if len(msgspec.json.encode((state, pause.screen))) > limits.RUN_BYTES:
            raise too_large()
        with self._storing() as tx:
            if pause.write:
                pause.write(tx)
            if pause.until is not None:
                timers.schedule(tx, self.run.organization_id, WAIT_TIMER, self.run.id, pause.until)
            state.waiting = Waiting(
                step.node.id, step.node.type, pause.until, pause.screen, pause.by_service, pause.subjects
            )
            state.awaited = list(dict.fromkeys([*state.awaited, *pause.awaited]))
            self._end_turn(Status.PAUSED)

    def _back_off(self, milliseconds: int, until: float) -> None:
        """Only a caller who waits for the result anyway waits here. The worker's turns are too short."""
        if until - time.monotonic() > milliseconds / 1000 + _CHECKPOINT_SECONDS:
            with self._storing():
                pass
            with without_seat():
                time.sleep(milliseconds / 1000)
        else:
            with self._storing(due_at=clock.now() + milliseconds):
                self._end_turn(Status.RUNNING)

    def _obstacle(self) -> Failure | None:
        run = self.run
        if run.attempts > _ATTEMPTS:
            return Failure("INTERRUPTED", f"One step was begun {_ATTEMPTS} times, and its process never ended it.")
        if run.step_time and clock.now() - run.step_time > (limits.EVENT_DAYS - 1) * _DAY:
            message = "The run was interrupted so long ago that its last writes may be stored unknown to it."
            return Failure("INTERRUPTED", f"{message} Look at the records before you retry it.")
        try:
            for activation in run.state.stack:
                live_flow(self.definitions, activation.flow_name, self.flow_at(activation.version).package_id)
        except TenonError as error:
            if is_transient(error):
                raise
            return Failure(error.reason.name, error.message)
        return None

    def _fail(self, failure: Failure) -> None:
        state = self.run.state
        if len(msgspec.json.encode(state)) > limits.RUN_BYTES:
            del state.stack[1:]
            state.stack[0].forget_values()
        with self._storing():
            state.failure = failure
            self._end_turn(Status.FAILED)

    def _end_turn(self, status: Status) -> None:
        self.run.status, self.run.lease = status, ""
        self.run.finished_at = clock.now() if status.is_finished else None

    @contextmanager
    def _storing(self, due_at: int | None = None) -> Iterator[Connection]:
        """The run is stored as the block leaves it."""
        run, rows = self.run, self._runtime.rows
        with self._runtime.store.write(run.organization_id) as tx:
            yield tx
            for flow in self._unpinned:
                versions.pin(tx, flow)
            run.attempts, run.step_time = (1, clock.now()) if run.lease else (0, None)
            if self._is_stored:
                rows.update(tx, run, self._held, due_at)
            else:
                rows.insert_once(tx, run, due_at)
            for child in self._machine.children:
                rows.insert(tx, child)
        self._unpinned, self._machine.children = [], []
        self._is_stored, self._stored_at, self.diverges, self.grown = True, time.monotonic(), False, 0

    def _after(self, error: Exception | None) -> Run:
        """What is in memory is dropped. The stored run is replayed later, or fails if that could not help."""
        rows, is_outage = self._runtime.rows, error is not None and is_transient(error)
        if error and not is_outage:
            log.error("Run %s failed unexpectedly", self.run.id, exc_info=error)
        with deadlines.afresh(5), self._runtime.store.write(self.run.organization_id) as tx:
            run = rows.get(tx, self.run.organization_id, self.run.id, locked=True)
            if run is None or run.lease != self._held:
                return run or self.run
            is_suspended = isinstance(error, TenonError) and error.reason is Reason.ORGANIZATION_SUSPENDED
            if is_suspended or (is_outage and clock.now() - (run.step_time or clock.now()) < _DAY):
                rows.postpone(
                    tx, run, self._held, clock.now() + backoff(run.attempts), min(run.attempts, _PATIENT_ATTEMPTS)
                )
                return run
            cause = (
                "A step could not be taken for a day." if is_outage else "Tenon failed. The server's log has the cause."
            )
            run.state.failure = Failure("INTERRUPTED", cause)
            run.status, run.lease, run.finished_at = Status.FAILED, "", clock.now()
            rows.update(tx, run, self._held)
            return run

    def flow_at(self, digest: str) -> Flow:
        if digest not in self._flows:
            self._flows[digest] = self._runtime.versions.get(digest)
        return self._flows[digest]

    def _read_clock(self) -> tzinfo:
        self.diverges = True
        return self._zone

    @cached_property
    def _zone(self) -> tzinfo:
        return self._runtime.zone_of(self.run.organization_id)


@contextmanager
def _refusals_as_failures() -> Iterator[None]:
    try:
        yield
    except TenonError as error:
        if is_transient(error):
            raise
        raise NodeError.of(error) from None
