"""Time-relative sweeps: a run for each record whose date is so many days away, once for each record and day."""

import logging
from datetime import date
from typing import Final, NamedTuple

import grpc
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.records.v1.queries_pb2 import QueryRecordsRequest
from tenon.records.v1.queries_pb2_grpc import QueryServiceStub
from tenon_automation import tables, timers
from tenon_automation.definitions import Definitions
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.graph import Flow, flows_of
from tenon_automation.flows.machine import run_id_for
from tenon_automation.flows.state import Failure, Run, Start, Starter, Trigger
from tenon_automation.record_reads import LARGE_ANSWER
from tenon_automation.timers import Timer
from tenon_model import clock, jsontext
from tenon_model.background import is_transient
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.filter_tokens import LITERAL
from tenon_model.items.flows import trigger_kind
from tenon_model.items.schedules import Sweep
from tenon_rpc.acting import ActingSigner
from tenon_rpc.messages import to_json
from tenon_store.locks import lock

log = logging.getLogger(__name__)

SWEEP_TIMER: Final = "sweep"
_TRIGGER = "time_relative"
_PAGE = 100
_BY_ID = to_json([{"field": "id", "order": "asc"}])


class _Progress(NamedTuple):
    """How far one sweep has come. It is the key of the timer that takes its next page."""

    package_id: str
    flow_name: str
    day: str
    after_id: str = ""
    started: int = 0

    def store(self, tx: Connection, organization_id: str) -> None:
        timers.schedule(tx, organization_id, SWEEP_TIMER, jsontext.dump(list(self)), clock.now())


def is_sweep(flow: Flow) -> bool:
    return trigger_kind(flow.document) == _TRIGGER


class Sweeps:
    """Takes a sweep's records a page at a time. A page's runs commit with the timer for the next."""

    def __init__(self, engine: Engine, channel: grpc.Channel, signer: ActingSigner) -> None:
        self._engine, self._store, self._signer = engine, engine.store, signer
        self._queries = QueryServiceStub(channel)

    def begin(self, tx: Connection, organization_id: str, flow: Flow, day: date) -> None:
        _Progress(flow.package_id, flow.name, day.isoformat()).store(tx, organization_id)

    def is_under_way(self, tx: Connection, organization_id: str, flow: Flow) -> bool:
        c = tables.timers.c
        keys = tx.scalars(sa.select(c.key).where(c.organization_id == organization_id, c.kind == SWEEP_TIMER)).all()
        return any(jsontext.load(key)[:2] == [flow.package_id, flow.name] for key in keys)

    def run_now(self, definitions: Definitions, organization_id: str, flow: Flow, day: date) -> tuple[int, bool]:
        """Takes the first page. Returns how many runs it queued, and whether more pages follow."""
        with self._store.read(organization_id) as tx:
            if self.is_under_way(tx, organization_id, flow):
                return 0, True
        runs, following = self._page(
            definitions, organization_id, flow, _Progress(flow.package_id, flow.name, f"{day}")
        )
        with self._store.write(organization_id) as tx:
            return self._enqueue(tx, organization_id, flow, runs, following), following is not None

    def take_page(self, timer: Timer) -> None:
        """The handler of a sweep's timer. A sweep that cannot read its records leaves a failed run that says why."""
        progress, organization_id = _Progress(*jsontext.load(timer.key)), timer.organization_id
        definitions = self._engine.definitions.current()
        holders = definitions.derived(flows_of).get(progress.flow_name, ())
        flow = next((each for each in holders if each.package_id == progress.package_id), None)
        if not (flow and flow.enabled and is_sweep(flow)):
            with self._store.write(organization_id) as tx:
                timers.finish(tx, timer)
            return
        try:
            runs, following = self._page(definitions, organization_id, flow, progress)
        except TenonError as error:
            if is_transient(error):
                raise
            runs, following = [self._failed(definitions, organization_id, flow, error)], None
        with self._store.write(organization_id) as tx:
            timers.finish(tx, timer)
            self._enqueue(tx, organization_id, flow, runs, following)

    def _page(
        self, definitions: Definitions, organization_id: str, flow: Flow, progress: _Progress
    ) -> tuple[list[Run], _Progress | None]:
        if flow.problem:
            raise TenonError(Reason.INVALID_METADATA, flow.problem)
        self._engine.retention.require_room(organization_id)
        sweep = Sweep.model_validate(flow.start["timeRelative"])
        where = sweep.conditions(date.fromisoformat(progress.day))
        if progress.after_id:
            where.append({"id": {"$gt": {LITERAL: progress.after_id}}})
        page = self._queries.QueryRecords(
            QueryRecordsRequest(
                object=sweep.object, where=to_json({"$and": where}), order_by=_BY_ID, limit=_PAGE, count=False
            ),
            metadata=self._signer.metadata(organization_id, system=True) + LARGE_ANSWER,
        )
        records, cause = jsontext.load(page.records.text), f"sweep {organization_id} {progress[:3]}"
        by_run = {run_id_for(self._store.cipher.fingerprint(f"{cause} {each['id']}")): each for each in records}
        with self._store.read(organization_id) as tx:
            earlier = _stored(tx, list(by_run))
        runs: list[Run] = []
        for run_id, record in by_run.items():
            start = Start(Starter(organization_id), Trigger(_TRIGGER, sweep.object, record["id"]), record, record)
            if run_id in earlier or not (run := self._engine.prepare(definitions, flow, start, run_id)):
                continue
            if sweep.max_records and progress.started + len(runs) >= sweep.max_records:
                log.warning("The sweep %s stopped at its maxRecords, in %s.", quoted(flow.name), organization_id)
                return runs, None
            if run.state.failure:  # the condition has seen the whole record
                run.state.failure.may_quote_values = True
            run.request_digest = _TRIGGER  # so it is kept for a day, however many there are
            runs.append(run)
        if not (page.has_more and records):
            return runs, None
        return runs, progress._replace(after_id=records[-1]["id"], started=progress.started + len(runs))

    def _enqueue(
        self, tx: Connection, organization_id: str, flow: Flow, runs: list[Run], following: _Progress | None
    ) -> int:
        lock(tx, f"sweep {organization_id} {flow.name}")
        earlier = _stored(tx, [run.id for run in runs])
        for run in runs:
            if run.id not in earlier:
                self._engine.enqueue(tx, flow, run)
        if following:
            following.store(tx, organization_id)
        return len(runs) - len(earlier)

    def _failed(self, definitions: Definitions, organization_id: str, flow: Flow, error: TenonError) -> Run:
        start = Start(Starter(organization_id), Trigger(_TRIGGER))
        run = self._engine.prepare(definitions, flow, start, check_condition=False)
        assert run
        return run.fail_at_start(Failure(error.reason.name, f"The sweep has stopped. {error.message}"))


def _stored(tx: Connection, run_ids: list[str]) -> set[str]:
    return set(tx.scalars(sa.select(tables.runs.c.id).where(tables.runs.c.id.in_(run_ids))))
