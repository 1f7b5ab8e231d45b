"""Runs the WSGI application on threads, and leaves all waiting for its clients to the event loop."""

import asyncio
import io
import json
from collections.abc import Awaitable
from contextlib import ExitStack, suppress
from functools import partial
from http import HTTPStatus
from typing import Any, TypeAlias
from weakref import WeakValueDictionary
from wsgiref.types import WSGIApplication

from tenon.api.v1.options_pb2 import ENVELOPE_WRAPPED
from tenon_gateway import envelopes
from tenon_gateway.connection import SLICE_BYTES, Connection, Request, head
from tenon_gateway.cookies import presumed_token
from tenon_gateway.streams import BODY_LIMIT, Download
from tenon_gateway.write_turns import WriteTurns
from tenon_model import limits
from tenon_model.admission import context, interpreter
from tenon_model.admission.requesters import Requester, RequesterType
from tenon_model.errors import Reason, TenonError
from tenon_rpc import bodies, headers, loop
from tenon_rpc.classification import presumed_requester
from tenon_rpc.pace import Pace

_Unsent: TypeAlias = tuple[bytes, bytes | Download]
"""What is left to write of an answer: its start, and a long body."""
_CLOSE = ("connection", "close")
_NEEDS_CHUNKS = (
    "HTTP/1.0 could not tell this file from one that was cut short. Use HTTP/1.1, also in a proxy "
    "(for nginx: `proxy_http_version 1.1`)."
)
_CROWD = 32
"""With more requests under way than this, requesters take turns to start theirs."""
_STARTS_IN_A_TURN = 8
"""A busy loop may make only dozens of rounds in a second, and an ordinary sender has more requests than that."""
_TURN_SECONDS = 0.01
_FLOOD = 128
"""With more requests under way than this, writes do not wait here, but go on to the pools that can refuse them."""
_WRITING_VERBS = ("POST", "PUT", "PATCH", "DELETE")
_PROBES = ("/api/v1/ready", "/api/v1/ready/")
"""What may wait for the services without being a call."""


class _Turns:
    """`width` places for each sender, so that the loop serves senders alike, however many connections each has."""

    def __init__(self, width: int = 1) -> None:
        self._width = width
        self._places: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, requester: Requester) -> asyncio.Semaphore:
        if (places := self._places.get(requester.sender)) is None:
            places = self._places[requester.sender] = asyncio.Semaphore(self._width)
        return places

    async def take(self, requester: Requester) -> None:
        """Takes a place until the loop's next round."""
        await (places := self.of(requester)).acquire()
        asyncio.get_running_loop().call_soon(places.release)


class WsgiAdapter:
    """Answers requests with a WSGI application.

    A body of a small stated size arrives before the application is called. Whether another is wanted is for the
    application to say: it sets `BODY_LIMIT` and answers 100, and is called again once the body is there.
    """

    def __init__(self, app: WSGIApplication, *, self_contained: bool = False) -> None:
        """A `self_contained` application's calls wait for no other process."""
        self._app, self._self_contained, self.stopping = app, self_contained, False
        self._under_way = 0
        self._starts, self._checks, self._pieces = _Turns(_STARTS_IN_A_TURN), _Turns(), _Turns()
        self._writes = WriteTurns()

    async def answer(self, connection: Connection, request: Request) -> None:
        self._under_way += 1
        interpreter.expect_a_call()
        try:
            if self._under_way > _CROWD:
                await self._starts.take(_requester(request))
            await self._answer(connection, request)
        finally:
            self._under_way -= 1

    async def _answer(self, connection: Connection, request: Request) -> None:
        environ = request.environ
        environ["wsgi.input"] = body = _Body(connection, request)
        stated = int(environ.get("CONTENT_LENGTH", 0))
        if not request.whole and 0 < stated <= bodies.SMALL_BYTES:
            await body.receive(stated)
        environ[BODY_LIMIT] = 0 if (request.whole and len(request.body) <= bodies.SMALL_BYTES) or body.failure else None
        unsent = await (self._call if environ[BODY_LIMIT] == 0 else self._call_in_turn)(connection, request)
        while unsent is None:
            with ExitStack() as held:
                limit, environ[BODY_LIMIT] = environ[BODY_LIMIT], 0
                await body.receive_large(stated or limit + 1, held, self._pieces)
                unsent = await self._call(connection, request)
        start, rest = unsent
        if isinstance(rest, Download):
            await _send_download(connection, request, start, rest)
        elif start:
            connection.write(start)
            if rest:
                await connection.send(rest, Pace())

    def _call(self, connection: Connection, request: Request) -> Awaitable[_Unsent | None]:
        if request.environ["PATH_INFO"] in _PROBES:
            return self._probe(connection, request)
        # The host bounds the calls in flight, and so the threads.
        brief = (
            self._self_contained
            and request.whole
            and int(request.environ.get("CONTENT_LENGTH", 0)) <= bodies.SMALL_BYTES
        )
        run = partial(self._run, connection, request, connection.is_clear())
        may_queue = brief and 1 < self._under_way <= _FLOOD and request.environ["REQUEST_METHOD"] in _WRITING_VERBS
        if may_queue and (requester := _requester(request)).kind is not RequesterType.ANONYMOUS:
            return self._writes.run(requester, run)
        return loop.in_thread(run, brief=brief)

    async def _call_in_turn(self, connection: Connection, request: Request) -> _Unsent | None:
        """Callers are checked before their large bodies are read, and one sender's checks would all run at once."""
        async with self._checks.of(_requester(request)):
            call = asyncio.ensure_future(self._call(connection, request))
            await asyncio.wait([call], timeout=_TURN_SECONDS)
        return await call

    async def _probe(self, connection: Connection, request: Request) -> _Unsent | None:
        try:
            lease = await bodies.PROBE_THREADS.take_async(
                requester=_requester(request), patience=limits.ARRIVAL_SECONDS
            )
        except TenonError as error:
            request.keep_alive = False
            return _refusal(error), b""
        with lease:
            return await loop.in_thread(self._run, connection, request, connection.is_clear())

    def _run(self, connection: Connection, request: Request, may_write: bool) -> _Unsent | None:
        """On a thread. None if the application asks for the body."""
        started: list[Any] = []

        def start_response(status: str, fields: list[tuple[str, str]], _error: object = None) -> Any:
            started[:] = status, fields

        previous = context.wanted.set(connection.is_awaited)
        try:
            content = self._app(request.environ, start_response)
        finally:
            context.wanted.reset(previous)
            # Errors and their tracebacks form cycles, which would keep the body until the next collection.
            request.environ["wsgi.input"].forget()
        status, fields = started
        if status.startswith("100"):
            return None
        if _CLOSE in fields:
            request.keep_alive = False
        elif self.stopping or not (request.whole and request.keep_alive):
            request.keep_alive = False
            fields.append(_CLOSE)
        if isinstance(content, Download):
            if content.size is None:
                if request.environ["SERVER_PROTOCOL"] == "HTTP/1.0":
                    content.close()
                    request.keep_alive = False
                    return _refusal(TenonError(Reason.INVALID_REQUEST, _NEEDS_CHUNKS)), b""
                fields.append(("transfer-encoding", "chunked"))
            return head(status, fields), content
        if len(data := b"".join(content)) > SLICE_BYTES:
            return head(status, fields), data
        data = head(status, fields) + data
        return connection.write_now(data) if may_write else data, b""


class _Body:
    """`wsgi.input`. Reading a body that was cut off, or came too slowly, raises ConnectionError."""

    def __init__(self, connection: Connection, request: Request) -> None:
        self._connection, self._request = connection, request
        self._received: bytes | None = None
        self._pace: Pace | None = None
        self.failure: Exception | None = None

    async def receive(self, size: int) -> None:
        try:
            async with asyncio.timeout(limits.ARRIVAL_SECONDS):
                await self._connection.fill(self._request, size)
        except (ConnectionError, TimeoutError):
            self.failure = ConnectionAbortedError()

    async def receive_large(self, size: int, held: ExitStack, turns: _Turns) -> None:
        """Up to `size` bytes. Time in a queue does not count against the client."""
        request, requester, taken = self._request, _requester(self._request), io.BytesIO()
        if "CONTENT_LENGTH" not in request.environ:
            await self.receive(min(size, bodies.SMALL_BYTES + 1))
            if self.failure or size <= bodies.SMALL_BYTES + 1 or len(request.body) <= bodies.SMALL_BYTES:
                return
        try:
            arriving = held.enter_context(await bodies.room_to_arrive(size, requester))
            async with asyncio.timeout(limits.ARRIVAL_SECONDS):
                while taken.tell() < size and (request.body or not request.whole):
                    await self._connection.fill(request, 1)
                    await turns.take(requester)
                    taken.write(request.body)
                    request.body.clear()
            self._connection.resume()
            data = taken.getvalue()
            arriving.resize(min(len(data), size))
            held.enter_context(await bodies.room_to_parse(data, requester))
            self._received = data
        except (ConnectionError, TimeoutError):
            self.failure = ConnectionAbortedError()
        except TenonError as error:
            self.failure = error.with_traceback(None)

    def read(self, size: int) -> bytes:
        """On a thread. Only an upload ever waits here."""
        if self.failure:
            raise self.failure
        if (data := self._received) is not None:
            self._received = b""
            return data[:size]
        return self._take(size) if self._request.whole else loop.run(self._next(size))

    def forget(self) -> None:
        self._received = self.failure = None

    async def _next(self, size: int) -> bytes:
        self._pace = pace = self._pace or Pace()
        try:
            await pace.wait(self._connection.fill(self._request, 1))
        except TimeoutError:
            raise ConnectionAbortedError from None
        pace.moved(len(data := self._take(size)))
        return data

    def _take(self, size: int) -> bytes:
        data = bytes(self._request.body[:size])
        del self._request.body[:size]
        return data


async def _send_download(connection: Connection, request: Request, start: bytes, download: Download) -> None:
    """After a failure the body is short of its length or its last chunk, and the connection ends."""
    chunks, pace, is_chunked = iter(download), Pace(), download.size is None
    keep_alive, request.keep_alive = request.keep_alive, False
    try:
        connection.write(start)
        with suppress(TenonError):
            while (chunk := await loop.in_thread(next, chunks, None)) is not None:
                if chunk:
                    await connection.send(b"%x\r\n%b\r\n" % (len(chunk), chunk) if is_chunked else chunk, pace)
            if is_chunked:
                await connection.send(b"0\r\n\r\n", pace)
            request.keep_alive = keep_alive
    finally:
        await loop.in_thread(download.close)


def _requester(request: Request) -> Requester:
    get = request.environ.get
    return presumed_requester(
        {
            "authorization": get("HTTP_AUTHORIZATION") or f"Bearer {presumed_token(get('HTTP_COOKIE', ''))}",
            "x-api-key": get("HTTP_X_API_KEY", ""),
            headers.FORWARDED_FOR: headers.forwarded_for(get("HTTP_X_FORWARDED_FOR"), request.environ["REMOTE_ADDR"]),
        }
    )


def _refusal(error: TenonError) -> bytes:
    """For a request that the application cannot answer."""
    data = json.dumps(envelopes.failure(ENVELOPE_WRAPPED, error)).encode()
    fields = {
        "content-type": "application/json",
        "content-length": str(len(data)),
        "cache-control": "no-store",
        "retry-after": str(error.details.get("retryAfterSeconds", 1)),
        "connection": "close",
    }
    status = HTTPStatus(error.reason.http_status)
    return head(f"{status.value} {status.phrase}", list(fields.items())) + data
