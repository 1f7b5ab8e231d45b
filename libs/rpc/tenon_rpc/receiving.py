"""Reads the messages of gRPC calls on the event loop, within bounds.

gRPC tells a message's size only once it has all arrived, but takes in little of one that nobody has asked for. So
what is bounded is how many are asked for at once.
"""

import asyncio
import zlib
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError, Message

from tenon_model import limits
from tenon_model.admission.requesters import Requester, RequesterType
from tenon_model.errors import Reason, TenonError
from tenon_rpc.headers import FORWARDED_FOR, forwarded_for

M = TypeVar("M", bound=Message)
Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"

_TICK_SECONDS = 0.1
_WAITING = 4096
_COMPRESSED = (b"\x1f\x8b", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
"""How gzip and deflate begin. No request does: its first field would have to be an integer with the number 15."""


@dataclass(slots=True)
class _Lane:
    held: int = 0
    waiters: list[asyncio.Future[None]] = field(default_factory=list)


class Reads:
    """How many messages one organization or source may have on their way at once.

    While more wait, one that takes over `patience` seconds is given up, and the latest goes next. So calls that never
    send theirs delay a later one by that long at most, however many they are.
    """

    def __init__(self, width: int, patience: float) -> None:
        self._width, self._ticks = width, round(patience / _TICK_SECONDS)
        self._lanes: dict[Hashable, _Lane] = {}

    @asynccontextmanager
    async def next(self, context: Context, requester: Requester) -> AsyncIterator[bytes | None]:
        """Gives the message, or None after the last. Its place is held until the block ends."""
        key = requester.accounts[: 2 if requester.kind is RequesterType.ANONYMOUS else 1]
        lane = self._lanes.get(key) or self._lanes.setdefault(key, _Lane())
        if lane.held < self._width:
            lane.held += 1
        else:
            await self._queue(key, lane)
        try:
            yield await self._read(context, lane)
        finally:
            self._pass_on(key, lane)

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

    async def _read(self, context: Context, lane: _Lane) -> bytes | None:
        loop, ticks, crowded = asyncio.get_running_loop(), 0, False
        timer: asyncio.TimerHandle

        def tick() -> None:  # counted, not timed, so that a pause of this process is not held against the client
            nonlocal ticks, timer, crowded
            ticks += 1
            crowded = ticks >= self._ticks and bool(lane.waiters)
            if crowded or ticks * _TICK_SECONDS >= limits.ARRIVAL_SECONDS:
                timeout.reschedule(0)
            else:
                timer = loop.call_later(_TICK_SECONDS, tick)

        timer = loop.call_later(_TICK_SECONDS, tick)
        try:
            async with asyncio.timeout(None) as timeout:
                return await read(context)
        except TimeoutError:
            raise _crowded() if crowded else incomplete() from None
        finally:
            timer.cancel()


async def read(context: Context) -> bytes | None:
    data = await context.read()
    return data if isinstance(data, bytes) else None


def headers_of(context: Context) -> dict[str, str]:
    headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
    headers[FORWARDED_FOR] = forwarded_for(headers.get(FORWARDED_FOR), _address(context.peer()))
    return headers


@lru_cache(1024)
def _address(peer: str) -> str:
    return unquote(peer).partition(":")[2].rpartition(":")[0].strip("[]")  # as in ipv6:%5B::1%5D:4711


def inflated(data: bytes, limit: int) -> bytes:
    """Stops a byte past `limit`. gRPC is told to leave messages compressed, since it has one limit for all callers."""
    if not data.startswith(_COMPRESSED):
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
    message = "Too many of your requests were arriving at once, and too slowly, so nothing was done. Send fewer."
    return TenonError(Reason.TOO_MANY_REQUESTS, message, retryAfterSeconds=1)
