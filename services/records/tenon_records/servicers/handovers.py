"""HandoverService."""

from dataclasses import dataclass

from tenon.records.v1 import handovers_pb2 as pb
from tenon_records.transfer.handovers import Handovers
from tenon_rpc.call import Call
from tenon_store.jobs.worker import JobWorker


@dataclass(frozen=True, slots=True)
class HandoverServicer:
    """The handlers of HandoverService."""

    handovers: Handovers
    worker: JobWorker

    def start_handover(self, request: pb.StartHandoverRequest, _call: Call) -> pb.StartHandoverResponse:
        self.handovers.queue(request)
        self.worker.wake()
        return pb.StartHandoverResponse()
