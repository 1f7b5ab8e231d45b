"""Starts, resumes, cancels and retries runs. Who may do so is judged by the callers of these functions."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import tzinfo
from functools import partial

import grpc
from sqlalchemy.engine import Connection

from tenon.identity.v1.tenants_pb2 import ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_automation import leases, timers
from tenon_automation.definitions import Definitions, DefinitionSource
from tenon_automation.flows import versions
from tenon_automation.flows.execution import WAIT_TIMER, Execution, Runtime
from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.graph import Flow
from tenon_automation.flows.machine import activate
from tenon_automation.flows.retention import Retention
from tenon_automation.flows.rows import RunRows
from tenon_automation.flows.state import Activation, Failure, Run, Signal, Start, State, Status
from tenon_automation.flows.steps import NodeType, chain_of
from tenon_automation.flows.values import size_of
from tenon_automation.flows.variables import Variables
from tenon_automation.flows.versions import FlowVersions
from tenon_automation.leases import LeaseKeeper
from tenon_automation.store import Store
from tenon_automation.tables import runs
from tenon_automation.timers import Timer
from tenon_model import clock, time_zones
from tenon_model.errors import TenonError
from tenon_model.expressions import source_of
from tenon_rpc import deadlines
from tenon_rpc.acting import ActingSigner

_TURN_SECONDS = 0.5
_CALL_SECONDS = 20.0

Traced = Callable[[str], AbstractContextManager[object]]
"""Opens a span of that name."""


class Engine:
    """The flow engine of one process, and the worker's queue of runs."""

    table = runs

    def __init__(
        self,
        store: Store,
        definitions: DefinitionSource,
        keeper: LeaseKeeper,
        channel: grpc.Channel,
        signer: ActingSigner,
        traced: Traced,
    ) -> None:
        self._traced = traced
        self.types: dict[str, NodeType] = {}
        """The executors, by the type of node. They are registered before the worker starts."""
        self.store, self.definitions, self._tenants = store, definitions, TenantServiceStub(channel)
        self.rows, self.versions = RunRows(store.cipher), FlowVersions(store.database)
        self.retention = Retention(store, self.rows)
        self._runtime = Runtime(store, self.rows, self.versions, definitions, keeper, signer, self.types, self.zone_of)

    def prepare(
        self, definitions: Definitions, flow: Flow, start: Start, run_id: str = "", *, check_condition: bool = True
    ) -> Run | None:
        """A new run, not yet stored, or None if the flow's start condition is false. Call it in no transaction.

        One that cannot begin, as at the end of too long a chain, has failed already, so that its log says why.
        """
        activation = activate(flow, run_id or f"run_{uuid.uuid4()}", start)
        state = State(start.starter, [activation], read_more=start.read_more, elevated=flow.as_system)
        run = Run(activation.run_id, start.starter.organization_id, flow.name, Status.RUNNING, clock.now(), state)
        try:
            if flow.problem:
                raise FlowError(flow.problem)
            condition = source_of(flow.start["condition"]) if flow.start.get("condition") else None
            if check_condition and condition and not self.variables(run, flow, activation).holds(condition):
                return None
            size_of([activation.variables, start.record, start.previous])
            try:
                chain_of(start.starter.chain, state.stack)
                self.retention.require_room(run.organization_id)
            except TenonError as error:
                raise FlowError(error.message, error.reason.name) from None
        except FlowError as error:
            return run.fail_at_start(Failure(error.code, error.message))
        if start.trigger.object and (records := [each for each in (start.record, start.previous) if each]):
            state.note_read(start.trigger.object, definitions.layout(start.trigger.object), records)
        return run

    def enqueue(self, tx: Connection, flow: Flow, run: Run) -> None:
        """Stores a prepared run in the caller's transaction. The worker takes it after the commit."""
        versions.pin(tx, flow)
        self.rows.insert(tx, run)

    def run_now(self, definitions: Definitions, flow: Flow, run: Run) -> Run:
        """Takes a prepared run's steps within this call. What is left when its time is up goes to the worker."""
        if run.status.is_finished:
            run.request_digest = ""
            run.id = f"run_{uuid.uuid4()}"  # nothing was done, so a repeat of the request may try again
            with self.store.write(run.organization_id) as tx:
                self.enqueue(tx, flow, run)
            return run
        run.lease = leases.new_token()
        return Execution(self._runtime, run, definitions, flow).proceed(_call_seconds())

    def resume(self, tx: Connection, run: Run, signal: Signal, *, leased: bool = False) -> None:
        """For a paused run that `tx` has locked. The worker goes on with it or, if it is `leased`, `proceed`."""
        visit = run.state.stack[-1].frames[-1].visit
        assert visit, "a paused run is at a node"
        visit.signal = signal
        self._stop_waiting(tx, run)
        self._set_going(tx, run, leased)

    def retry(self, tx: Connection, run: Run, *, leased: bool = False) -> None:
        """For a failed run that `tx` has locked, and that `may_be_retried`. It takes the failed step again."""
        run.state.failure = run.finished_at = None
        self._set_going(tx, run, leased)

    def proceed(self, run: Run) -> Run:
        return Execution(self._runtime, run, None).proceed(_call_seconds())

    def end(self, tx: Connection, run: Run, failure: Failure | None = None) -> None:
        """Cancels, or fails for good, an unfinished run that `tx` has locked. Its values are dropped."""
        if (waiting := run.state.waiting) and (kind := self.types.get(waiting.node_type)) and kind.abandon:
            kind.abandon(tx, run)
        self._stop_waiting(tx, run)
        del run.state.stack[1:]
        run.state.stack[0].forget_values()
        held, run.lease, run.finished_at, run.state.failure = run.lease, "", clock.now(), failure
        run.status = Status.FAILED if failure else Status.CANCELLED
        self.rows.update(tx, run, held)

    def variables(self, run: Run, flow: Flow, activation: Activation) -> Variables:
        zone = partial(self.zone_of, run.organization_id)
        return Variables(flow, activation, run.state.starter.user_id, zone)

    def claim(self, organization_id: str) -> Callable[[], object] | None:
        with self.store.write(organization_id) as tx:
            run = self.rows.claim(tx, organization_id)
        return partial(self._take_turn, run) if run else None

    def _take_turn(self, run: Run) -> None:
        with self._traced(f"run {run.flow_name}"):
            Execution(self._runtime, run, None).proceed(_TURN_SECONDS)

    def wake(self, timer: Timer) -> None:
        """The handler of the timers that paused runs have set."""
        with self.store.write(timer.organization_id) as tx:
            run = self.rows.get(tx, timer.organization_id, timer.key, locked=True)
            timers.finish(tx, timer)
            if run and run.status is Status.PAUSED:
                self.resume(tx, run, Signal())

    def _stop_waiting(self, tx: Connection, run: Run) -> None:
        if run.state.waiting and run.state.waiting.until is not None:
            timers.cancel(tx, run.organization_id, WAIT_TIMER, run.id)
        run.state.waiting = None

    def _set_going(self, tx: Connection, run: Run, leased: bool) -> None:
        run.status = Status.RUNNING
        run.lease, run.attempts, run.step_time = (leases.new_token(), 1, clock.now()) if leased else ("", 0, None)
        self.rows.update(tx, run, "")

    def zone_of(self, organization_id: str) -> tzinfo:
        found = self._tenants.ListTenants(ListTenantsRequest(id_or_slug=organization_id)).tenants
        return time_zones.zone(found[0].timezone if found else "")


def may_be_retried(run: Run) -> bool:
    return run.status is Status.FAILED and bool(run.state.stack[-1].frames)


def _call_seconds() -> float:
    return min(deadlines.remaining() * 2 / 3, _CALL_SECONDS)
