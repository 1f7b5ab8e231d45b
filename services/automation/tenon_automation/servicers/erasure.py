"""AutomationErasureService."""

from functools import partial

import msgspec
import sqlalchemy as sa

from tenon.automation.v1 import erasure_pb2 as pb
from tenon_automation import tables
from tenon_automation.store import Store
from tenon_rpc.call import Call
from tenon_store.erasure import stages
from tenon_store.erasure.stages import Stage


class AutomationErasureServicer(msgspec.Struct, frozen=True):
    """The handlers of AutomationErasureService."""

    store: Store

    def count_organization_runs(
        self, request: pb.CountOrganizationRunsRequest, _call: Call
    ) -> pb.CountOrganizationRunsResponse:
        with self.store.read(request.organization_id) as tx:
            count = partial(stages.count, tx, organization_id=request.organization_id)
            return pb.CountOrganizationRunsResponse(
                runs=count(tables.runs),
                approvals=count(tables.approval_requests),
                notifications=count(tables.notifications),
                deliveries=count(tables.deliveries),
            )

    def erase_organization_runs(
        self, request: pb.EraseOrganizationRunsRequest, _call: Call
    ) -> pb.EraseOrganizationRunsResponse:
        organization_id = stages.checked(request.organization_id)

        def delete_some(table: sa.Table) -> bool:
            with self.store.write(organization_id) as tx:
                return stages.delete_some(tx, table, organization_id)

        own: dict[str, Stage] = {each.name: partial(delete_some, each) for each in stages.owned_tables(tables.metadata)}
        next_stage = stages.take_turn(own | stages.wiping(self.store.database), request.stage)
        return pb.EraseOrganizationRunsResponse(next_stage=next_stage)
