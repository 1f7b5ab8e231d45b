"""The pools through which a process's calls pass. A peer's call passes none: it is part of one that already has."""

from contextlib import AbstractContextManager, nullcontext

from google.protobuf.message import Message

from tenon_model import limits
from tenon_model.admission.interpreter import yield_after
from tenon_model.admission.pools import Lease, Pool, PreemptivePool, TimeSlicedPool
from tenon_model.admission.requesters import Requester
from tenon_rpc.contracts import Method

_SLICE_SECONDS = 0.005
_LARGE_WRITE_BYTES = 16 * 1024
_AT_ONCE: AbstractContextManager[None] = nullcontext()


class Admission:
    """One process's limits on calls."""

    def __init__(self, *, self_contained: bool = False) -> None:
        """A `self_contained` process waits for no peer and no database server, so its reads take turns.

        SQLite's driver lets go of the interpreter for each row. With many reads under way, every row then costs a
        switch of threads, and together they get half as much done as one alone.
        """
        self.self_contained = self_contained
        calls, streams = limits.CALLS_IN_FLIGHT, limits.OPEN_STREAMS
        self.in_flight = Pool("calls in flight", calls, reserved=calls // 6, queue=0, headroom=calls // 3)
        """Running or waiting, each on a thread."""
        self.streams = Pool("open streams", streams, reserved=streams // 8, queue=0)
        self.uploads = Pool("open uploads", limits.OPEN_UPLOADS, reserved=limits.OPEN_UPLOADS // 8, queue=0)
        """Each has a thread of its own, and no seat."""
        self.upload_messages: Pool = PreemptivePool("arriving messages of uploads", 10, reserved=2, after_seconds=5)
        """Those that gRPC has been asked for. Until one is whole, it may hold the largest size that the port takes."""
        # An organization runs fewer reads than it may have connections, so its slow reads leave one for its writes.
        self.reads: Pool = PreemptivePool("running reads", 12, reserved=4, after_seconds=limits.CONTESTED_READ_SECONDS)
        self.writes = Pool("running writes", 12, reserved=4)
        self.large_writes = Pool("running large writes", 4, reserved=1)
        """One for each organization: checking one keeps the interpreter busy, so a second would only slow others."""
        self._slices = TimeSlicedPool("time slices", _SLICE_SECONDS) if self_contained else None

    def time_slice(self, method: Method, requester: Requester) -> AbstractContextManager[object]:
        return self._slices.take(requester=requester) if self._slices and not method.may_write else _AT_ONCE

    def seat(self, method: Method, request: Message) -> Lease:
        """For the current requester."""
        if not method.may_write:
            return self.reads.take()
        yield_after(size := request.ByteSize())
        return (self.large_writes if size > _LARGE_WRITE_BYTES else self.writes).take()
