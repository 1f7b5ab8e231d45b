"""Reads the messages of gRPC calls on the event loop, within bounds.

gRPC tells a message's size only once it has all arrived, but takes in little of one that nobody has asked for. So
what is bounded is how many are asked for at once, and how many of those may be slow to come.
"""

import asyncio
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar
from urllib.parse import unquote

import grpc
import msgspec
from google.protobuf.message import DecodeError, Message

from tenon_model import limits
from tenon_model.admission.pools import Lease
from tenon_model.admission.requesters import Requester, RequesterType
from tenon_model.errors import Reason, TenonError
from tenon_rpc.headers import FORWARDED_FOR, forwarded_for

M = TypeVar("M", bound=Message)
Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_TICK_SECONDS = 0.1
_WAITING = 4096
_LATE_TICKS, _LATE_MESSAGES = 5, 6
_KEPT_METADATA_BYTES = 8 * 1024
"""gRPC's default limit. The port's own is that of an HTTP head, which thousands of waiting calls cannot each keep."""
_COMPRESSED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
"""How gzip and deflate begin. No request does: its first field would have to be an integer with the number 15."""


class _Lane(msgspec.Struct):
    held: int = 0
    waiters: list[asyncio.Future[None]] = msgspec.field(default_factory=list)


class _LateMessages:
    """The messages that are slow to arrive. Each may hold all but a byte of the largest that the port takes."""

    def __init__(self) -> None:
        self._sharers: dict[Callable[[], None], str] = {}

    def add(self, give_up: Callable[[], None], requester: Requester) -> None:
        """Beyond the bound, gives up the oldest of whoever has most. All strangers count as one."""
        is_stranger = requester.kind is RequesterType.ANONYMOUS
        self._sharers[give_up] = requester.accounts[0] if is_stranger else requester.sender
        if len(self._sharers) > _LATE_MESSAGES:
            counts = Counter(self._sharers.values())
            self.discard(oldest := max(self._sharers, key=lambda each: counts[self._sharers[each]]))
            oldest()

    def discard(self, give_up: Callable[[], None]) -> None:
        self._sharers.pop(give_up, None)


_late = _LateMessages()


class Reads:
    """How many messages one organization, user or source may have on their way at once.

    While more wait, one that takes over `patience` seconds is given up, and the latest goes next. So calls that never
    send theirs delay a later one by that long at most, however many they are.
    """

    def __init__(self, width: int, patience: float) -> None:
        self._width, self._ticks = width, round(patience / _TICK_SECONDS)
        self._lanes: dict[Hashable, _Lane] = {}

    @asynccontextmanager
    async def next(self, context: Context, requester: Requester) -> AsyncIterator[bytes | None]:
        """Gives the message, or None after the last. Its place is held until the block ends."""
        is_member = requester.kind is RequesterType.ORGANIZATION
        lanes: dict[Hashable, _Lane] = {}
        try:
            for key in (requester.sender, requester.accounts[0]) if is_member else (requester.sender,):
                lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
                if lane.held < self._width:
                    lane.held += 1
                elif _metadata_bytes(context) > _KEPT_METADATA_BYTES:
                    raise _crowded()
                else:
                    await self._queue(key, lane)
                lanes[key] = lane
            yield await self._read(context, requester, list(lanes.values()))
        finally:
            for held in lanes.items():
                self._pass_on(*held)

    async def _queue(self, key: Hashable, lane: _Lane) -> None:
        if len(lane.waiters) >= _WAITING:
            lane.waiters.pop(0).cancel()
        lane.waiters.append(turn := asyncio.get_running_loop().create_future())
        try:
            await asyncio.wait([turn], timeout=limits.BODY_QUEUE_SECONDS)
            if not turn.done() or turn.cancelled():
                raise _crowded()
        except BaseException:
            if not turn.done():
                lane.waiters.remove(turn)
            elif not turn.cancelled():
                self._pass_on(key, lane)
            raise

    def _pass_on(self, key: Hashable, lane: _Lane) -> None:
        if lane.waiters:
            lane.waiters.pop().set_result(None)
        else:
            lane.held -= 1
            if not lane.held:
                del self._lanes[key]

    async def _read(self, context: Context, requester: Requester, lanes: list[_Lane]) -> bytes | None:
        loop, ticks, crowded = asyncio.get_running_loop(), 0, False
        timer: asyncio.TimerHandle

        def give_up(*, for_others: bool = True) -> None:
            nonlocal crowded
            crowded = for_others
            timer.cancel()
            _late.discard(give_up)
            timeout.reschedule(0)

        def tick() -> None:  # counted, not timed, so that a pause of this process is not held against the client
            nonlocal ticks, timer
            ticks, timer = ticks + 1, loop.call_later(_TICK_SECONDS, tick)
            if ticks >= self._ticks and any(lane.waiters for lane in lanes):
                give_up()
            elif ticks * _TICK_SECONDS >= limits.ARRIVAL_SECONDS:
                give_up(for_others=False)
            elif ticks == _LATE_TICKS:
                _late.add(give_up, requester)

        timer = loop.call_later(_TICK_SECONDS, tick)
        try:
            async with asyncio.timeout(None) as timeout:
                return await read(context)
        except TimeoutError:
            raise _crowded() if crowded else incomplete() from None
        finally:
            timer.cancel()
            _late.discard(give_up)


async def read(context: Context) -> bytes | None:
    data = await context.read()
    return data if isinstance(data, bytes) else None


async def read_unless_preempted(context: Context, lease: Lease) -> bytes | None:
    reading = asyncio.ensure_future(read(context))
    try:
        while not reading.done():
            if lease.preempted:
                raise _crowded()
            await asyncio.wait([reading], timeout=_TICK_SECONDS)
        return reading.result()
    finally:
        reading.cancel()


def check_stream_metadata(context: Context) -> None:
    """A stream keeps its metadata for as long as it is open."""
    if _metadata_bytes(context) > _KEPT_METADATA_BYTES:
        message = f"A stream's metadata may have {_KEPT_METADATA_BYTES // 1024} kB, and this has more. Send less."
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)


def _metadata_bytes(context: Context) -> int:
    """As HTTP/2 counts them."""
    return sum(len(name) + len(value) + 32 for name, value in context.invocation_metadata() or ())


def headers_of(context: Context) -> dict[str, str]:
    headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
    headers[FORWARDED_FOR] = forwarded_for(headers.get(FORWARDED_FOR), address_of(context))
    return headers


def address_of(context: Context) -> str:
    return _address(context.peer())


@lru_cache(1024)
def _address(peer: str) -> str:
    return unquote(peer).partition(":")[2].rpartition(":")[0].strip("[]")  # as in ipv6:%5B::1%5D:4711


def is_compressed(data: bytes) -> bool:
    return data.startswith(_COMPRESSED)


def inflated(data: bytes, limit: int) -> bytes:
    """Stops a byte past `limit`. gRPC is told to leave messages compressed, since it has one limit for all callers."""
    if not is_compressed(data):
        return data
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        result = inflater.decompress(data, limit + 1)
    except zlib.error:
        result = b""
    if len(result) <= limit and (not inflater.eof or inflater.unused_data):
        raise TenonError(Reason.INVALID_REQUEST, "The request's compression is damaged, so nothing was done.")
    return result


def parsed(kind: type[M], data: bytes) -> M:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise TenonError(Reason.INVALID_REQUEST, f"The request is no {kind.DESCRIPTOR.name}.") from None


def small_message(kind: type[M], data: bytes | None) -> M:
    """For the RPCs outside the gate."""
    if data is None:
        raise incomplete()
    if max(len(data), len(data := inflated(data, limits.ANONYMOUS_BODY_BYTES))) > limits.ANONYMOUS_BODY_BYTES:
        message = f"The request is larger than {limits.ANONYMOUS_BODY_BYTES // 1024} kB, which is the limit."
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)
    return parsed(kind, data)


def incomplete() -> TenonError:
    message = f"The request did not arrive whole within {limits.ARRIVAL_SECONDS} seconds, so nothing was done."
    return TenonError(Reason.INVALID_REQUEST, f"{message} Send it again.")


def _crowded() -> TenonError:
    message = "Too many requests were arriving at once, and too slowly, so nothing was done. Send fewer."
    return TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=1)
