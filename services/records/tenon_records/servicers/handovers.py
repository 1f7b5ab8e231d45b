"""HandoverService."""

import msgspec

from tenon.automation.v1.mentions_pb2 import DeleteMentionsRequest
from tenon.records.v1 import handovers_pb2 as pb
from tenon_records.transfer.handovers import Handovers
from tenon_rpc.call import Call
from tenon_store.jobs.worker import JobWorker
from tenon_store.tables import comments, row_security


class HandoverServicer(msgspec.Struct, frozen=True):
    """The handlers of HandoverService."""

    handovers: Handovers
    worker: JobWorker

    def start_handover(self, request: pb.StartHandoverRequest, _call: Call) -> pb.StartHandoverResponse:
        self.handovers.queue(request)
        self.worker.wake()
        return pb.StartHandoverResponse()

    def forget_users(self, request: pb.ForgetUsersRequest, _call: Call) -> pb.ForgetUsersResponse:
        found = True
        while found:
            with self.handovers.database.write() as tx:
                row_security.admit_all(tx)
                found = comments.forget_some(tx, list(request.user_ids))
                tx.commit()
        self.handovers.schemas.mentions.DeleteMentions(DeleteMentionsRequest(author_ids=request.user_ids))
        return pb.ForgetUsersResponse()
