"""ScheduleService."""

from tenon.automation.v1 import triggers_pb2 as pb
from tenon_automation.flows import access
from tenon_automation.flows.engine import Engine
from tenon_automation.flows.graph import live_flow
from tenon_automation.servicers.starting import FlowStarts
from tenon_automation.triggers.schedules import is_scheduled, scheduled_start
from tenon_automation.triggers.sweeps import Sweeps, is_sweep
from tenon_model import clock, time_zones
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.jobs import FLOW_PREFIX
from tenon_rpc.call import Call


class ScheduleServicer:
    """The handlers of ScheduleService."""

    def __init__(self, engine: Engine, starts: FlowStarts, sweeps: Sweeps) -> None:
        self._engine, self._starts, self._sweeps = engine, starts, sweeps

    def run_schedule(self, request: pb.RunScheduleRequest, call: Call) -> pb.RunScheduleResponse:
        flow = live_flow(definitions := self._engine.definitions.current(), request.flow)
        if not access.is_admin(call):
            raise TenonError(Reason.PERMISSION_DENIED, "Only an admin may run a schedule ahead of its time. Ask one.")
        if not (is_scheduled(flow) or flow.name.startswith(FLOW_PREFIX)):
            raise TenonError(Reason.INVALID_REQUEST, f"The flow {quoted(flow.name)} has no schedule. Trigger it.")
        organization_id = access.organization_of(call)
        if not is_sweep(flow):
            run = self._starts.start_for(call, lambda _: (flow, scheduled_start(organization_id)))
            return pb.RunScheduleResponse(run=run)
        today = time_zones.local(clock.now(), self._engine.zone_of(organization_id)).date()
        started, has_more = self._sweeps.run_now(definitions, organization_id, flow, today)
        return pb.RunScheduleResponse(sweep=pb.SweepResult(started=started, has_more=has_more))
