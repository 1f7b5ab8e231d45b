"""RecordErasureService."""

import msgspec

from tenon.records.v1 import erasure_pb2 as pb
from tenon_rpc.call import Call
from tenon_store.erasure import environment, stages
from tenon_store.files.contents import FileContents


class RecordErasureServicer(msgspec.Struct, frozen=True):
    """The handlers of RecordErasureService."""

    contents: FileContents

    def count_organization_records(
        self, request: pb.CountOrganizationRecordsRequest, _call: Call
    ) -> pb.CountOrganizationRecordsResponse:
        with self.contents.database.read() as tx:
            return pb.CountOrganizationRecordsResponse(**environment.count(tx, request.organization_id))

    def erase_organization_records(
        self, request: pb.EraseOrganizationRecordsRequest, _call: Call
    ) -> pb.EraseOrganizationRecordsResponse:
        erasure = environment.EnvironmentErasure(
            self.contents, stages.checked(request.organization_id), shares_answers=request.shares_answers
        )
        return pb.EraseOrganizationRecordsResponse(next_stage=stages.take_turn(erasure.stages(), request.stage))
