"""The calling end of call streams."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import grpc

from tenon.api.v1.call_stream_pb2 import CarryRequest, CarryResponse
from tenon_rpc import bodies, hang_ups
from tenon_rpc.call_streams import LIFE_SECONDS, METHOD_NAME, SERVICE_NAME
from tenon_rpc.grpcio_hooks import BlockingStream, StreamStatus

_STREAMS = 24
_BUSY_SECONDS = 0.1
"""A stream for one call alone would cost more than that call. So one is opened only this soon after the call before."""
_USED_SECONDS = 0.8 * LIFE_SECONDS
"""So that a call seldom meets a stream that is just ending."""
_LEAST_TIMEOUT_SECONDS = 5.0
"""A carried call's deadline is noticed a moment late, where gRPC's own is exact."""
_NOT_BEGUN = (grpc.StatusCode.OK, grpc.StatusCode.UNIMPLEMENTED)


class Answer(NamedTuple):
    """A serialized response, and whose share its call took."""

    response: bytes
    requester: str


class _Open(NamedTuple):
    stream: BlockingStream
    channel: grpc.Channel
    until: float


class CallStreams:
    """One process's streams to one service."""

    def __init__(self, metadata: Mapping[str, str]) -> None:
        """`metadata` is that of the streams themselves. It gives the calls on them nothing."""
        self._metadata = tuple(metadata.items())
        self._lock = threading.Lock()
        self._idle: list[_Open] = []
        self._count = 0
        self._called_at = self._declined_at = -math.inf

    def call(
        self,
        channel: grpc.Channel,
        path: str,
        request: bytes,
        seconds: float,
        metadata: Iterable[tuple[str, str]],
        wanted: Callable[[], bool],
    ) -> Answer | None:
        """None if the call was not begun, and must be made on its own. Raises `grpc.RpcError` as that would."""
        if len(request) > bodies.SMALL_BYTES // 2 or seconds < _LEAST_TIMEOUT_SECONDS:
            return None
        pairs = chain.from_iterable(metadata)
        message = CarryRequest(path=path, metadata=pairs, timeout_seconds=seconds, request=request).SerializeToString()
        if (held := self._take(channel)) is None:
            return None
        stream, watch = held.stream, hang_ups.watch(wanted, held.stream.cancel, time.monotonic() + seconds)
        answer = None
        try:
            carried = CarryResponse.FromString(stream.exchange(message))
            answer = Answer(stream.receive() if carried.response_follows else carried.response, carried.requester)
        except StreamStatus as status:
            if status.code() not in _NOT_BEGUN:
                raise
            self._declined_at = time.monotonic()
        finally:
            if hang_ups.release(watch) and answer:
                with self._lock:
                    self._idle.append(held)
            else:
                self._close(held)
        return answer

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, []
        for held in idle:
            self._close(held)

    def _take(self, channel: grpc.Channel) -> _Open | None:
        now = time.monotonic()
        with self._lock:
            is_busy = now - self._called_at < _BUSY_SECONDS < now - self._declined_at
            self._called_at = now
            spent = [held for held in self._idle if held.until <= now]
            found = next((held for held in self._idle if held.channel is channel and held.until > now), None)
            if spent or found:
                self._idle = [held for held in self._idle if held.until > now and held is not found]
        for held in spent:
            self._close(held)
        if found:
            if found.stream.is_open():  # or a replica that has gone would be sent the call, which nobody may repeat
                return found
            self._close(found)
        return self._open(channel, now) if is_busy else None

    def _open(self, channel: grpc.Channel, now: float) -> _Open | None:
        with self._lock:
            if self._count >= _STREAMS:
                return None
            stream = BlockingStream(channel, f"/{SERVICE_NAME}/{METHOD_NAME}", self._metadata)
            self._count += 1
        return _Open(stream, channel, now + _USED_SECONDS)

    def _close(self, held: _Open) -> None:
        held.stream.close()
        with self._lock:
            self._count -= 1
