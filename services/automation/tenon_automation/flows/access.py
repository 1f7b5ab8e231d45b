"""Who may see a run, and which of its values."""

from collections.abc import Sequence

import grpc

from tenon.identity.v1.resolver_pb2 import RUNG_TENANT_ADMIN
from tenon_automation.definitions import DefinitionSource
from tenon_automation.flows.graph import Flow
from tenon_automation.flows.state import Reading, Run, Starter
from tenon_automation.notifications.subjects import are_readable
from tenon_automation.record_reads import RecordReader
from tenon_model.chains import Chain
from tenon_model.errors import Reason, TenonError
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_rpc.call import Call

_BEYOND_THE_STARTER = frozenset({"subflow", "map", "http", "notify", "approval"})
"""The nodes that can do what the run's user could not."""


def organization_of(call: Call) -> str:
    if call.caller.tenant_id or not call.posture.walled:
        return call.caller.tenant_id or DEFAULT_ORGANIZATION_ID
    raise TenonError(Reason.PERMISSION_DENIED, "A run belongs to an organization, and you act for none. Choose one.")


def starter_of(call: Call, chain: Chain = ()) -> Starter:
    return Starter(organization_of(call), call.caller.user_id, call.caller.api_key_id, chain)


def is_admin(call: Call) -> bool:
    return call.is_operator or call.caller.rung == RUNG_TENANT_ADMIN


def is_starter(call: Call, run: Run) -> bool:
    return call.caller.user_id == run.state.starter.user_id


def may_see(call: Call, run: Run) -> bool:
    """For a run of the caller's organization."""
    return is_admin(call) or is_starter(call, run) or call.caller.user_id in run.state.awaited


def may_cancel(call: Call, run: Run) -> bool:
    """A member must not be able to stop the logic that their write set off, or that they could not do themselves."""
    state = run.state
    if is_admin(call) or (is_starter(call, run) and state.waiting and state.waiting.screen):
        return True
    is_own = is_starter(call, run) and state.stack[0].trigger.type == "manual" and not state.elevated
    return is_own and not (state.waiting and state.waiting.by_service)


def may_steer(call: Call, run: Run, flows: Sequence[Flow]) -> bool:
    """Whether the caller may set any variable, or cut a timer short. `flows` are those that the run is in."""
    types = {node.type for flow in flows for region in flow.regions.values() for node in region.nodes.values()}
    is_own = is_starter(call, run) and run.state.stack[0].trigger.type == "manual" and not run.state.elevated
    return is_admin(call) or (is_own and types.isdisjoint(_BEYOND_THE_STARTER))


def may_have_values(call: Call, run: Run) -> bool:
    """Before any record is looked at. What system rights have found is for admins alone."""
    return is_admin(call) or not run.state.elevated


class ValueAccess:
    """Judges whether a caller can read, at this moment, every record and field that a run has."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._definitions, self._reader = DefinitionSource(channel), RecordReader(channel)

    def readable(self, call: Call, runs: Sequence[Run]) -> set[str]:
        """The ids of those runs."""
        if call.is_operator:
            return {run.id for run in runs}
        # Another member may be served a formula as null, where the starter got its value.
        runs = [run for run in runs if (is_admin(call) or is_starter(call, run)) and may_have_values(call, run)]
        return self._with_readable_readings(call, [run for run in runs if not run.state.read_more])

    def has_lost_access(self, call: Call, run: Run) -> bool:
        """Whether the caller started the run, and cannot read a record or a field that it read with their rights."""
        is_own = is_starter(call, run) and not run.state.elevated and bool(run.state.readings)
        return is_own and not self._with_readable_readings(call, [run])

    def may_see_screen(self, call: Call, run: Run, *, is_fresh: bool = False) -> bool:
        """`is_fresh` if this call has made the screen, of values that the caller could read as it began."""
        if not is_starter(call, run):
            return bool(self.readable(call, [run]))
        if is_fresh or run.state.elevated or call.is_operator:
            return True
        if (subjects := run.state.waiting and run.state.waiting.subjects) is None:
            return not self.has_lost_access(call, run)
        return (
            not subjects
            or are_readable(self._reader, self._definitions.current(), tuple(call.forwarded), [subjects])[0]
        )

    def _with_readable_readings(self, call: Call, runs: Sequence[Run]) -> set[str]:
        wanted: dict[str, set[str]] = {}
        for run in runs:
            for reading in run.state.readings.values():
                wanted.setdefault(reading.object, set()).update(reading.ids)
        present = self._definitions.current().present_name if wanted else str
        found = {name: self._reader.read(call.forwarded, present(name), ids) for name, ids in wanted.items()}

        def is_readable(reading: Reading) -> bool:
            records = found[reading.object]
            return all(each in records and reading.fields.keys() <= records[each].keys() for each in reading.ids)

        return {run.id for run in runs if all(map(is_readable, run.state.readings.values()))}
