"""Runs `async` hooks. A run leaves the queue in the transaction of its effects, so they happen once."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import msgspec
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller, ResolveJobStarterRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_logic.errors import is_limit
from tenon_model import clock, limits
from tenon_model.admission import context, requesters
from tenon_model.background import BackgroundWorker
from tenon_model.chains import LogicStep, Recursions
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.hooks import Hook
from tenon_model.objects.system_fields import ID
from tenon_model.structs import replace
from tenon_records.access.request_scope import RequestScope
from tenon_records.logic.deferred import DeferredCall, firing_of
from tenon_records.write.unit import UnitOfWork, UnitRunner
from tenon_rpc import restore_fence
from tenon_store.database import Database
from tenon_store.events import reading
from tenon_store.jobs import hook_runs, worker
from tenon_store.jobs.hook_runs import HookRun
from tenon_store.tables import row_security

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0
_BUSY_SECONDS = 0.25
_THREADS = 2
_TURN_SECONDS = 0.5
"""Turns go by time, or each of one organization's quick runs would wait for one of another's slow ones."""
_OUTAGE_MILLISECONDS = 2_000
_FAULTS = limits.HOOK_RETRIES
"""How often a run is tried again after a failure that was not its script's, and no outage."""


class _Turn(threading.local):
    """Whose runs a thread takes, and until when."""

    organization_id = ""
    ends_at = 0.0


class HookWorker(BackgroundWorker):
    """The threads that run `async` hooks. An organization has one at most, so its runs keep their order."""

    def __init__(
        self,
        database: Database,
        units: UnitRunner,
        identity: ResolverServiceStub,
        as_a_call: Callable[[float], AbstractContextManager[object]],
        woken: threading.Event,
    ) -> None:
        """`woken` is set after this process has added a run. Other replicas find it when they next look."""
        super().__init__("hooks", retry_pause=_POLL_SECONDS, threads=_THREADS, woken=woken)
        self._database, self._units, self._identity, self._as_a_call = database, units, identity, as_a_call
        self._last_turn = ""
        self._recursions = Recursions()
        self._choosing, self._busy, self._turn = threading.Lock(), set[str](), _Turn()

    def run_next(self) -> float:
        """Runs a hook, if one is due. Returns the seconds until another may be."""
        with self._choosing, self._as_a_call(_POLL_SECONDS), self._database.read() as tx:
            due_at, now = hook_runs.earliest(tx), clock.now()
            if due_at is None or due_at > now:
                return _POLL_SECONDS if due_at is None else min((due_at - now) / 1000, _POLL_SECONDS)
            if (run := self._choose(tx, now)) is None:
                return _BUSY_SECONDS
            name = reading.live_objects(tx, {run.table_id}).get(run.table_id, "")
            self._busy.add(run.organization_id)
        try:
            self._try(run, name)
        finally:
            self._busy.remove(run.organization_id)
        return 0

    def _choose(self, tx: Connection, now: int) -> HookRun | None:
        turn = self._turn
        goes_on = time.monotonic() < turn.ends_at and turn.organization_id not in self._busy
        if goes_on and (run := hook_runs.next_due_of(tx, now, turn.organization_id)):
            return run
        for _ in range(_THREADS):
            if run := hook_runs.next_due(tx, now, self._last_turn):
                self._last_turn = run.organization_id
                if run.organization_id not in self._busy:
                    turn.organization_id, turn.ends_at = run.organization_id, time.monotonic() + _TURN_SECONDS
                    return run
        return None

    def _try(self, run: HookRun, name: str) -> None:
        attempt = _Attempt(run, name, self._recursions)
        requester = requesters.of_member(run.organization_id, run.user_id)
        try:
            with self._as_a_call(2 * limits.SCRIPT_SECONDS), context.setting(context.requester, requester):
                self._units.run(self._caller(run, attempt.call), attempt.plan)
        except Exception as error:  # noqa: BLE001
            with self._as_a_call(_POLL_SECONDS):
                self._after_failure(attempt, error)

    def _caller(self, run: HookRun, call: DeferredCall) -> Caller:
        request = ResolveJobStarterRequest(user_id=run.user_id, organization_id=run.organization_id)
        caller: Caller = self._identity.ResolveJobStarter(request)
        restore_fence.check(caller.restore_stamp)
        if caller.user_id != run.user_id or caller.tenant_id != run.organization_id:
            raise TenonError(Reason.PERMISSION_DENIED, "Its user is not a member of the organization.")
        caller.acting.system = call.system
        return caller

    def _after_failure(self, attempt: "_Attempt", error: Exception) -> None:
        run, hook, name = attempt.run, attempt.hook, quoted(attempt.call.hook)
        failures, pause = run.failures + 1, None
        if not isinstance(error, TenonError):
            log.error("The async hook %s met a fault", name, exc_info=error)
            pause = _OUTAGE_MILLISECONDS * failures if failures <= _FAULTS else None
        elif error.reason.http_status >= 500:
            failures, pause = run.failures, _OUTAGE_MILLISECONDS
        elif hook and failures <= hook.retries and not is_limit(error):
            pause = int(hook.backoff_ms * failures)
        with self._database.write() as tx:
            row_security.admit(tx, [run.organization_id])
            if isinstance(error, TenonError) and error.reason is Reason.ORGANIZATION_SUSPENDED:
                hook_runs.postpone_all(tx, run, clock.now() + worker.SUSPENSION_MILLISECONDS)
            elif pause is not None:
                hook_runs.postpone(tx, run, clock.now() + pause, failures)
            elif hook_runs.take(tx, run) is not None:
                cause = error.message if isinstance(error, TenonError) else "Tenon failed unexpectedly."
                log.error("The async hook %s is given up after attempt %d: %s", name, failures, quoted(cause))
            tx.commit()


class _Attempt:
    """One try of one run. A hook that has been removed or switched off since is not run."""

    def __init__(self, run: HookRun, object_name: str, recursions: Recursions) -> None:
        self.run, self._object_name = run, object_name
        self._recursions, self._is_counted = recursions, False
        self.call = msgspec.json.decode(run.call, type=DeferredCall)
        self.hook: Hook | None = None

    def plan(self, scope: RequestScope) -> Callable[[UnitOfWork], None]:
        call, accessor = self.call, scope.open(self._object_name) if self._object_name else None
        scope.actor = replace(scope.actor, chain=call.chain)
        if not call.starts_automation:
            scope.start_no_automation()
        hooks = accessor.hooks.by_event.get(call.event, ()) if accessor else ()
        self.hook = hook = next(
            (one for one in hooks if (one.name, one.package_id) == (call.hook, call.package_id)), None
        )

        def work(unit: UnitOfWork) -> None:
            if (records := hook_runs.take(unit.tx, self.run)) is not None and accessor and hook:
                firing = firing_of(call, records, accessor, self.run.organization_id)
                step = LogicStep("hook", hook.name, accessor.name, firing.record.get(ID, ""))
                if not self._is_counted:  # the unit may start again
                    self._recursions.count(self.run.organization_id, call.chain, step)
                    self._is_counted = True
                unit.hooks.of(accessor).run(hook, firing, step.record_id)

        return work
