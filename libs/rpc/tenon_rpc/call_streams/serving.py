"""The answering end of call streams."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from tenon.api.v1.call_stream_pb2 import CarryRequest, CarryResponse
from tenon_rpc import bodies, contracts, receiving
from tenon_rpc.call_streams import LIFE_SECONDS, METHOD_NAME, SERVICE_NAME
from tenon_rpc.contracts import Method
from tenon_rpc.handlers import Handlers, refusing, requester_for_gateway
from tenon_rpc.headers import FORWARDED_FOR, forwarded_for
from tenon_rpc.host import Host
from tenon_rpc.receiving import Context

_WITHOUT_TOKEN = 48
"""Streams at once, of gateways and of strangers alike."""
_READS_WITHOUT_TOKEN = 6
"""Of those, how many are read at once. Each of them may be sent the largest message that the port takes."""
_UNREAD_SECONDS = 0.02
"""A stream whose turn to be read has not come by then is ended, since a call may be waiting on it."""


class _Life:
    """Ends a stream's wait for its next call, and never a call that it has taken."""

    def __init__(self, timeout: asyncio.Timeout) -> None:
        self._timeout = timeout
        self.is_waiting = self.has_ended = False

    def end(self) -> None:
        if self.is_waiting and not self.has_ended:
            self._timeout.reschedule(0)
        self.has_ended = True


class CallStreamHandler:
    """Answers the calls that streams carry. Whatever is unusual it leaves to be called on its own."""

    def __init__(self, host: Host, handlers: Handlers) -> None:
        self._host, self._handlers = host, handlers
        self._methods = {
            path: method
            for path, method in contracts.methods().items()
            if method.service in host.services
            and not (method.descriptor.client_streaming or method.descriptor.server_streaming)
        }
        self._for_peers = next(method for method in contracts.methods().values() if method.internal)
        self._lives: set[_Life] = set()
        self._without_token, self._reads = 0, asyncio.Semaphore(_READS_WITHOUT_TOKEN)

    def handler(self) -> grpc.GenericRpcHandler:
        carry: Callable[[Any, Context], Awaitable[None]] = refusing(self._carry)
        return grpc.method_handlers_generic_handler(
            SERVICE_NAME, {METHOD_NAME: grpc.stream_stream_rpc_method_handler(carry)}
        )

    async def end_all(self) -> None:
        for life in self._lives:
            life.end()

    async def _carry(self, context: Context) -> None:
        counts = not self._host.is_peer(self._for_peers, receiving.headers_of(context))
        if self._host.stopping.is_set() or (counts and self._without_token >= _WITHOUT_TOKEN):
            return
        self._without_token += counts
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as timeout:
                    await self._live(context, _Life(timeout), self._read_in_turn if counts else receiving.read)
        finally:
            self._without_token -= counts

    async def _read_in_turn(self, context: Context) -> bytes | None:
        async with asyncio.timeout(_UNREAD_SECONDS):
            await self._reads.acquire()
        try:
            return await receiving.read(context)
        finally:
            self._reads.release()

    async def _live(self, context: Context, life: _Life, read: Callable[[Context], Awaitable[bytes | None]]) -> None:
        timer, sender = asyncio.get_running_loop().call_later(LIFE_SECONDS, life.end), receiving.address_of(context)
        self._lives.add(life)
        try:
            while not life.has_ended:
                life.is_waiting = True
                call = _small_call(await read(context))
                life.is_waiting = False
                if life.has_ended or call is None or (method := self._methods.get(call.path)) is None:
                    return
                await self._answer(context, method, call, sender)
        finally:
            timer.cancel()
            self._lives.remove(life)

    async def _answer(self, context: Context, method: Method, call: CarryRequest, sender: str) -> None:
        headers = dict(zip(pairs := iter(call.metadata), pairs, strict=True))
        headers[FORWARDED_FOR] = forwarded_for(headers.get(FORWARDED_FOR), sender)
        response = await self._handlers.carried(method, context, call.request, headers, call.timeout_seconds)
        answer = CarryResponse(requester=requester_for_gateway(headers))
        if len(response) <= bodies.SMALL_BYTES:
            answer.response = response
            await context.write(answer.SerializeToString())
            return
        with self._handlers.unsent(method, headers, len(response)):
            answer.response_follows = True
            await context.write(answer.SerializeToString())
            await context.write(response)


def _small_call(data: bytes | None) -> CarryRequest | None:
    """None unless it is one that gRPC itself would have let through, and that needs no room to be parsed."""
    if data is None or len(data) > bodies.SMALL_BYTES:
        return None
    try:
        call = CarryRequest.FromString(data)
    except DecodeError:
        return None
    text = "".join(call.metadata)
    is_plain = text.isascii() and text.isprintable() and not len(call.metadata) % 2
    return call if is_plain and call.timeout_seconds > 0 and not receiving.is_compressed(call.request) else None
