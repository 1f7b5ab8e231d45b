"""Starts scheduled flows, sweeps and jobs, once for each organization.

A schedule is one timer of the environment's, which knows up to when its ticks have been handed out. When it fires, it
goes through the organizations, and gives each that has had a tick since then a timer of its own. So nothing is stored
for an organization between ticks, and new organizations and changed zones need no notice.
"""

import hashlib
from datetime import UTC, tzinfo
from typing import Final, NamedTuple

import grpc
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.tenants_pb2 import ListTenantsRequest
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon.metadata.v1.ledger_pb2 import ReadPastRequest
from tenon.metadata.v1.ledger_pb2_grpc import LedgerServiceStub
from tenon_automation import tables, timers
from tenon_automation.background import as_a_call
from tenon_automation.definitions import Definitions
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.graph import Flow, flows_of
from tenon_automation.flows.machine import run_id_for
from tenon_automation.flows.state import Start, Starter, Status, Trigger
from tenon_automation.timers import Timer
from tenon_automation.triggers import schedule_cursor
from tenon_automation.triggers.sweeps import Sweeps, is_sweep
from tenon_model import clock, jsontext, time_zones
from tenon_model.background import BackgroundWorker
from tenon_model.errors import Reason, TenonError
from tenon_model.items.flows import trigger_kind
from tenon_model.items.jobs import FLOW_PREFIX, as_flow
from tenon_model.items.schedules import Cron, Interval, Schedule, declared_schedule, parse_schedule

SCHEDULE_TIMER: Final = "schedule"
TICK_TIMER: Final = "tick"
_PAGE = 500
_RECHECK_SECONDS = 60.0
_RETRY_SECONDS = 1.0


class _Scheduled(NamedTuple):
    """A live flow, with its schedule."""

    flow: Flow
    schedule: Schedule


class _Progress(NamedTuple):
    """How far a schedule has come. It is the key of its timer."""

    schedule_id: str
    after: int
    """Every organization has had its ticks up to here."""
    until: int = 0
    page_token: str = ""
    """The organizations before this page have had theirs up to `until`."""

    def store(self, tx: Connection, at: int) -> None:
        timers.schedule(tx, "", SCHEDULE_TIMER, jsontext.dump(list(self)), at)


def is_scheduled(flow: Flow) -> bool:
    return trigger_kind(flow.document) in ("schedule", "time_relative")


def scheduled_start(organization_id: str) -> Start:
    return Start(Starter(organization_id), Trigger("schedule"))


class Scheduler(BackgroundWorker):
    """Gives each live schedule its timer, and handles the timers of schedules and of their ticks."""

    def __init__(self, engine: Engine, sweeps: Sweeps, channel: grpc.Channel) -> None:
        super().__init__("scheduler", retry_pause=_RETRY_SECONDS)
        self._engine, self._store, self._sweeps = engine, engine.store, sweeps
        self._tenants, self._ledger = TenantServiceStub(channel), LedgerServiceStub(channel)
        engine.definitions.listeners.append(self.wake)

    def fan_out(self, timer: Timer) -> None:
        """The handler of a schedule's timer. It ends after the first page of organizations that has a tick."""
        progress = _Progress(*jsontext.load(timer.key))
        if (scheduled := self._engine.definitions.current().derived(_schedules).get(progress.schedule_id)) is None:
            with self._store.write(None) as tx:
                timers.finish(tx, timer)
            self.wake()  # it may have come back while this timer still stood for it
            return
        schedule, after = scheduled.schedule, progress.after
        until, token = progress.until or max(clock.now(), after), progress.page_token
        while True:
            page = self._tenants.ListTenants(ListTenantsRequest(page_size=_PAGE, page_token=token))
            zones, token = {each.timezone for each in page.tenants}, page.next_page_token
            ticks = {name: schedule.last_tick(after, until, time_zones.zone(name)) for name in zones}
            if any(ticks.values()) or not token:
                break
        with self._store.write(None) as tx:
            timers.finish(tx, timer)
            for each in page.tenants:
                if tick := ticks[each.timezone]:
                    timers.schedule(tx, each.id, TICK_TIMER, progress.schedule_id, tick)
            if token:
                progress._replace(until=until, page_token=token).store(tx, until)
                return
            if isinstance(schedule, Interval):  # so that a late tick does not shift those that follow
                until = schedule.last_tick(after, until, UTC) or after
            if at := schedule.next_anywhere(until):
                _Progress(progress.schedule_id, until).store(tx, at)

    def tick(self, timer: Timer) -> None:
        """The handler of one organization's tick. While it waits, a later tick takes its place."""
        organization_id, definitions = timer.organization_id, self._engine.definitions.current()
        if (scheduled := definitions.derived(_schedules).get(timer.key)) is None:
            with self._store.write(organization_id) as tx:
                timers.finish(tx, timer)
            return
        flow, schedule = scheduled
        with self._store.read(organization_id) as tx:
            if (self._sweeps.is_under_way if is_sweep(flow) else _is_running)(tx, organization_id, flow):
                raise TenonError(Reason.TOO_MANY_REQUESTS, "What the last tick began has not ended.")
        if is_sweep(flow):
            day = time_zones.local(timer.fires_at, self._engine.zone_of(organization_id)).date()
            with self._store.write(organization_id) as tx:
                timers.finish(tx, timer)
                self._sweeps.begin(tx, organization_id, flow, day)
            return
        moment = str(timer.fires_at)
        if isinstance(schedule, Cron) and schedule.is_at_set_times:  # a move to the west repeats local times
            moment = _local_time(timer.fires_at, schedule.zone(self._engine.zone_of(organization_id)))
        run_id = run_id_for(self._store.cipher.fingerprint(f"tick {organization_id} {timer.key} {moment}"))
        run = self._engine.prepare(definitions, flow, scheduled_start(organization_id), run_id)
        with self._store.write(organization_id) as tx:
            timers.finish(tx, timer)
            if run and not self._engine.rows.get(tx, organization_id, run_id):
                self._engine.enqueue(tx, flow, run)

    def run_next(self) -> float | None:
        """Gives a timer to each live schedule that has none, and that has a tick left."""
        with as_a_call():
            with self._store.read(None) as tx:
                seen, timed = schedule_cursor.stored(tx), _with_timers(tx)
            definitions = self._engine.definitions.current()
            live, head = definitions.derived(_schedules), definitions.position.revision
            begun = [_Progress(each, self._beginning(live[each], seen, head)) for each in live.keys() - timed]
            due = {each: at for each in begun if (at := live[each.schedule_id].schedule.next_anywhere(each.after))}
            if due or seen is None or seen > head or (live and seen < head):
                with self._store.write(None) as tx:
                    if not schedule_cursor.move(tx, seen, head):
                        return 0
                    timed = _with_timers(tx)
                    for progress, at in due.items():
                        if progress.schedule_id not in timed:
                            progress.store(tx, at)
        return _RECHECK_SECONDS if live else None

    def _beginning(self, scheduled: _Scheduled, seen: int | None, head: int) -> int:
        """When it went live, if that was after the revision `seen`. An older one has had its ticks until now."""
        name, revision, now = scheduled.flow.name, head, clock.now()
        is_job, since = name.startswith(FLOW_PREFIX), now
        while seen is not None and seen < head:
            past = self._ledger.ReadPast(
                ReadPastRequest(
                    type="job" if is_job else "flow", name=name.removeprefix(FLOW_PREFIX), revision=revision
                )
            )
            documents = (jsontext.load(each.text) for each in past.items)
            if scheduled.schedule not in (_schedule_of(Flow(as_flow(each) if is_job else each)) for each in documents):
                return min(since, now)
            if past.changed_revision <= seen:
                break
            since, revision = past.changed_at, past.changed_revision - 1
        return now


def _schedule_of(flow: Flow) -> Schedule | None:
    if not (flow.enabled and is_scheduled(flow)):
        return None
    try:
        return parse_schedule(declared_schedule(flow.start))
    except ValueError:  # `tenon check` lists it
        return None


def _schedules(definitions: Definitions) -> dict[str, _Scheduled]:
    """By an id that changes with the schedule, and with nothing else of the flow."""
    found = {}
    for flow in (each for holders in definitions.derived(flows_of).values() for each in holders):
        if schedule := _schedule_of(flow):
            named = jsontext.dump([flow.package_id, flow.name, repr(schedule)])
            found[hashlib.sha256(named.encode()).hexdigest()[:32]] = _Scheduled(flow, schedule)
    return found


def _with_timers(tx: Connection) -> set[str]:
    c = tables.timers.c
    keys = tx.scalars(sa.select(c.key).where(c.organization_id == "", c.kind == SCHEDULE_TIMER))
    return {_Progress(*jsontext.load(key)).schedule_id for key in keys}


def _is_running(tx: Connection, organization_id: str, flow: Flow) -> bool:
    """Whether the flow's latest run without a user is taking steps. A paused one holds up no tick."""
    c = tables.runs.c
    own = sa.select(c.status).where(c.organization_id == organization_id, c.flow_name == flow.name, c.user_id == "")
    return bool(tx.scalar(own.order_by(c.created_at.desc()).limit(1)) == Status.RUNNING)


def _local_time(instant: int, zone: tzinfo) -> str:
    return time_zones.local(instant, zone).replace(tzinfo=None).isoformat()
