"""The gRPC handlers of a host's RPCs. They wait for clients on the event loop, and do the work on threads."""

import asyncio
import math
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, nullcontext, suppress
from contextvars import Context as Variables
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import grpc
from google.protobuf.message import Message

from tenon.api.v1.options_pb2 import WHO_ANYONE
from tenon_model import limits
from tenon_model.admission import context as admission
from tenon_model.admission.interpreter import yield_after, yielding
from tenon_model.admission.pools import Pool
from tenon_model.admission.requesters import SYSTEM, Requester, RequesterType
from tenon_model.errors import TenonError
from tenon_rpc import bodies, loop, receiving
from tenon_rpc.classification import presumed_requester
from tenon_rpc.contracts import Method
from tenon_rpc.errors import to_status
from tenon_rpc.headers import FORWARDED_FOR, PREFLIGHT, REQUESTER, Headers
from tenon_rpc.host import Host
from tenon_rpc.pace import Pace
from tenon_rpc.receiving import Context, Reads
from tenon_rpc.requests import check_size
from tenon_rpc.streams import Wait
from tenon_rpc.transport import MESSAGE_BYTES

T = TypeVar("T")

_STEPS_AT_ONCE, _OWN_STEPS_AT_ONCE = 16, 2
"""Of all streams and of one organization's or user's, since one commit may wake thousands."""


def refusing(behavior: Callable[[Context], Awaitable[T]]) -> Callable[[Any, Context], Awaitable[T]]:
    """A handler that takes its requests as a stream, which on the wire is the same, and so runs before any is read."""

    async def handle(_requests: Any, context: Context) -> T:
        try:
            return await behavior(context)
        except TenonError as error:
            status = to_status(error)
        return await context.abort(
            status.code, status.details, (*context.trailing_metadata(), *status.trailing_metadata)
        )

    return handle


class Handlers:
    """Makes the handler of each RPC."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.under_way: set[object] = set()
        self._writes, self._others = Reads(2, patience=5), Reads(4, patience=1)
        self._unsent = Pool("bytes of unsent answers", limits.UNSENT_BYTES, queue=0)
        self._all_stepping = asyncio.Semaphore(_STEPS_AT_ONCE)
        self._stepping: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, method: Method) -> "grpc.RpcMethodHandler[Any, Any]":
        if method.descriptor.server_streaming:
            return grpc.stream_stream_rpc_method_handler(refusing(partial(self._stream, method)))
        behavior = self._upload if method.descriptor.client_streaming else self._unary
        return grpc.stream_unary_rpc_method_handler(refusing(partial(behavior, method)))

    async def _unary(self, method: Method, context: Context) -> bytes:
        headers = receiving.headers_of(context)
        with ExitStack() as held:
            self.under_way.add(context)
            held.callback(self.under_way.remove, context)
            requester = await self._requester(method, headers)
            received = [await self._receive(method, context, requester, held)]
            try:
                answer = await self._call(method, received, headers, context.time_remaining())
            finally:
                _name_requester(context, headers)
        if len(answer) > bodies.SMALL_BYTES:
            unsent = self.unsent(method, headers, len(answer))
            context.add_done_callback(lambda _context: unsent.close())  # type: ignore[arg-type]
        return answer

    async def carried(self, method: Method, context: Context, data: bytes, headers: Headers, seconds: float) -> bytes:
        """Answers a small call that has come whole, on a call stream."""
        self.under_way.add(call := object())
        try:
            return await self._call(method, [data], headers, seconds)
        except TenonError:
            _name_requester(context, headers)
            raise
        finally:
            self.under_way.remove(call)

    def unsent(self, method: Method, headers: Headers, size: int) -> ExitStack:
        """Holds room for a large answer until it is closed. A write is made by now, so it is answered even without."""
        held = ExitStack()
        if not self._host.is_peer(method, headers):
            with suppress(TenonError) if method.may_write else nullcontext():
                held.enter_context(self._unsent.take(size, requester=presumed_requester(headers)))
        return held

    def _call(self, method: Method, received: list[bytes], headers: Headers, seconds: float | None) -> Awaitable[bytes]:
        """It takes the message out of `received`, so that a large one is freed once it is parsed."""
        gone: list[bool] = []

        def call() -> bytes:
            with admission.setting(admission.wanted, lambda: not gone):
                request = self._request(method, received.pop(), headers)
                return yielding(self._host.call(method, request, headers, seconds).SerializeToString())

        brief = self._host.admission.self_contained and len(received[0]) <= bodies.SMALL_BYTES
        return loop.to_its_end(call, lambda: gone.append(True), brief=brief)

    async def _stream(self, method: Method, context: Context) -> None:
        headers = receiving.headers_of(context)
        requester, variables = await self._requester(method, headers), Variables()
        receiving.check_stream_metadata(context)
        with ExitStack() as held:
            data = await self._receive(method, context, requester, held)
        steps = self._host.steps(method, receiving.small_message(method.request_type, data), headers)  # it is kept
        sharer = requester.accounts[0] if requester.kind is RequesterType.ORGANIZATION else requester.kind
        stepping = self._stepping.setdefault(sharer, asyncio.Semaphore(_OWN_STEPS_AT_ONCE))
        own: AbstractAsyncContextManager[None] = nullcontext()
        if requester.kind is RequesterType.ORGANIZATION:  # more organizations give a user no more
            own = self._stepping.setdefault(requester.sender, asyncio.Semaphore(_OWN_STEPS_AT_ONCE))
        shared = nullcontext() if requester is SYSTEM else self._all_stepping  # callers' steps may wait for a peer's
        try:
            while True:
                async with own, stepping, shared:
                    step = await _work(partial(variables.run, _step, steps))
                if step is None:
                    return
                if isinstance(step, Wait):
                    await step.signal.wait_async(step.seconds)
                else:
                    with self._unsent.take(len(step), requester=requester):  # gRPC cannot take back what nobody reads
                        await context.write(step)
                    del step
        finally:
            async with own, stepping, shared:
                await loop.in_thread(variables.run, steps.close)

    async def _upload(self, method: Method, context: Context) -> bytes:
        headers, pace, gone = receiving.headers_of(context), Pace(), threading.Event()

        def messages() -> Iterator[Message]:
            """Ends early if the caller goes away, or is too slow."""
            while not gone.is_set():
                with (
                    admission.setting(admission.deadline, math.inf),  # a step begins when its message is there
                    admission.setting(admission.wanted, lambda: not gone.is_set()),
                ):
                    lease = self._host.admission.upload_messages.take(patience=limits.BODY_QUEUE_SECONDS)
                try:
                    data = loop.run(pace.wait(receiving.read_unless_preempted(context, lease)))
                except (TimeoutError, grpc.aio.BaseError):
                    return
                finally:
                    lease.release()
                if data is None:
                    return
                pace.moved(len(data))
                yield _parsed(method, data)

        self.under_way.add(context)
        try:
            answer = await _work(partial(self._host.upload, method, messages(), headers), cancelled=gone.set)
        finally:
            self.under_way.remove(context)
        return answer.SerializeToString()

    async def _requester(self, method: Method, headers: Headers) -> Requester:
        """Refuses a stranger before their message is read."""
        if self._host.is_peer(method, headers):
            return SYSTEM
        if (requester := presumed_requester(headers)).kind is RequesterType.ANONYMOUS and method.who != WHO_ANYONE:
            await _work(partial(self._preflight, method, headers))
            return presumed_requester(headers)
        return requester

    async def _receive(self, method: Method, context: Context, requester: Requester, held: ExitStack) -> bytes:
        if requester is SYSTEM:
            data = await receiving.read(context)
        else:
            reads = self._writes if method.may_write and method.who != WHO_ANYONE else self._others
            async with reads.next(context, requester) as data:
                if data:
                    check_size(method, len(data))
                    start = receiving.inflated(data, bodies.SMALL_BYTES)
                    check_size(method, len(start))
                    if len(start) > bodies.SMALL_BYTES:
                        held.enter_context(await bodies.room_to_parse(data if start is data else None, requester))
        if data is None:
            raise receiving.incomplete()
        return data

    def _request(self, method: Method, data: bytes, headers: Headers) -> Message:
        if len(receiving.inflated(data, bodies.SMALL_BYTES)) > bodies.SMALL_BYTES:  # no stranger's is parsed
            self._preflight(method, headers)
        return _parsed(method, data)

    def _preflight(self, method: Method, headers: Headers) -> None:
        self._host.call(method, method.request_type(), {**headers, PREFLIGHT: "1"}, None)


def requester_for_gateway(headers: Headers) -> str:
    """A gateway has no gate to learn it from. Empty for any other caller."""
    return str(presumed_requester(headers)) if "," in headers[FORWARDED_FOR] else ""


def _name_requester(context: Context, headers: Headers) -> None:
    if requester := requester_for_gateway(headers):
        context.set_trailing_metadata(((REQUESTER, requester),))


def _work(function: Callable[[], T], cancelled: Callable[[], object] = lambda: None) -> Awaitable[T]:
    """What a call holds, it holds until its thread is done, even if its client has gone."""
    return loop.to_its_end(function, cancelled)


def _step(steps: Generator[Message | Wait, None, None]) -> bytes | Wait | None:
    step = next(steps, None)
    return step.SerializeToString() if isinstance(step, Message) else step


def _parsed(method: Method, data: bytes) -> Message:
    data = receiving.inflated(data, MESSAGE_BYTES if method.internal else method.size_limit)
    check_size(method, len(data))
    request = receiving.parsed(method.request_type, data)
    yield_after(len(data))
    return request
