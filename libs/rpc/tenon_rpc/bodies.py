"""The bounds on what requests hold in a process, whichever port they came by."""

from typing import Final

from tenon_model import limits
from tenon_model.admission.pools import Lease, Pool
from tenon_model.admission.requesters import Requester

SMALL_BYTES: Final = limits.ANONYMOUS_BODY_BYTES
"""A body up to this size waits behind no larger one."""

PROBE_THREADS: Final = Pool("health checks", 64)
_ARRIVING = Pool("bytes of requests", limits.ARRIVING_BYTES)
_PARSED = Pool("bytes of parsed requests", limits.PARSED_BYTES)

_COPIES = 8
_BYTES_PER_VALUE = 300


async def room_to_arrive(size: int, requester: Requester) -> Lease:
    return await _ARRIVING.take_async(size, requester=requester, patience=limits.BODY_QUEUE_SECONDS)


async def room_to_parse(data: bytes | None, requester: Requester) -> Lease:
    """By an estimate of the parsed size, up to one requester's whole share, which is what None stands for."""
    share = limits.PARSED_BYTES // 2
    size = share if data is None else _COPIES * len(data)
    if data and size < share:
        size += _BYTES_PER_VALUE * (data.count(b",") + data.count(b"[") + data.count(b"{"))
    return await _PARSED.take_async(min(size, share), requester=requester, patience=limits.BODY_QUEUE_SECONDS)
