"""One HTTP/1.1 connection, on the event loop. llhttp parses it; this decides how long its client is waited for."""

import asyncio
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache
from typing import cast
from urllib.parse import unquote_to_bytes, urlsplit
from wsgiref.types import WSGIEnvironment

import httptools

from tenon_model import limits
from tenon_rpc.pace import Pace

SLICE_BYTES = 64 * 1024
_PIPELINE_DEPTH = 64
_LINGER_SECONDS = 2
_HANG_UP_SECONDS = 0.5


class Request:
    """A request whose head has arrived, and what has arrived of its body and is not taken yet."""

    __slots__ = ("body", "environ", "expects_continue", "keep_alive", "whole")

    def __init__(self, environ: WSGIEnvironment, *, keep_alive: bool) -> None:
        self.environ, self.keep_alive = environ, keep_alive
        expects = environ.get("HTTP_EXPECT", "").lower() == "100-continue"
        self.expects_continue = expects and environ["SERVER_PROTOCOL"] == "HTTP/1.1"
        self.body, self.whole = bytearray(), False

    @property
    def held_bytes(self) -> int:
        return len(self.body) + sum(map(sys.getsizeof, (*self.environ, *self.environ.values())))


class Connection(asyncio.Protocol):
    """Reads a client's requests, no further ahead than they are used, and writes the answers."""

    transport: asyncio.Transport | None = None

    def __init__(self, environ: WSGIEnvironment, received: Callable[[int], None]) -> None:
        """`environ` has what all its requests share. `received` is told the size of all that arrives."""
        self._environ, self._received = environ, received
        self._parser = httptools.HttpRequestParser(self)
        self._requests: deque[Request] = deque()
        self._arriving: Request | None = None
        self._url, self._head_bytes = b"", 0
        self._headers: list[tuple[bytes, bytes]] = []
        self._change: asyncio.Future[None] | None = None
        self._refusal = ""
        self._descriptor: int | None = None
        self._closing = threading.Lock()
        self._silent_since: float | None = None
        self._ended = self._lost = self._paused = self._congested = False
        self.waiting_since: float | None = time.monotonic()
        """Since when the client has been waited for. None while the server has the next move."""
        self.idle = True
        """No request is being answered."""
        self.unsent = 0

    @property
    def held_bytes(self) -> int:
        return self._head_bytes + self.unsent + sum(request.held_bytes for request in self._requests)

    def is_awaited(self) -> bool:
        """A client that hangs up looks like one that has only stopped sending, so a quick call is still made."""
        return self._silent_since is None or time.monotonic() - self._silent_since < _HANG_UP_SECONDS

    async def serve(self, answer: Callable[["Connection", Request], Awaitable[None]]) -> None:
        """Raises ConnectionError or TimeoutError if the client goes away, or is too slow."""
        while True:
            self.idle, self.waiting_since = True, time.monotonic()
            while not self._requests and not self._ended:
                await self._more()
            if not self._requests:
                if self._refusal:
                    self.write(head(self._refusal, [("content-length", "0"), ("connection", "close")]))
                break
            self.idle, self.waiting_since = False, None
            await answer(self, request := self._requests[0])
            if not request.whole:  # an upload's thread may still wait for more of it
                self._ended = True
                self._notify()
            if self._congested:
                await self.drain(Pace())
            if not (request.keep_alive and request.whole):
                break
            self._requests.popleft()
            del request
        await self._close()

    async def fill(self, request: Request, size: int) -> None:
        """Waits until the body is whole, or `size` bytes of it are there to take."""
        if request.expects_continue and not request.whole:
            request.expects_continue = False
            self.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.waiting_since = time.monotonic()
        try:
            while not request.whole and len(request.body) < size:
                if self._ended:
                    raise ConnectionAbortedError
                await self._more()
        finally:
            self.waiting_since = None

    def resume(self) -> None:
        """Once what had arrived is taken. A hang-up is noticed only while the socket is read."""
        if self._paused and self.transport and not self.transport.is_closing():
            self._paused = False
            self.transport.resume_reading()

    def write(self, data: bytes | memoryview) -> None:
        if self.transport is None or self.transport.is_closing():
            raise ConnectionAbortedError
        self.transport.write(data)

    def is_clear(self) -> bool:
        """Whether all that was written has left, so that `write_now` would not pass it."""
        return self._descriptor is not None and not cast(asyncio.Transport, self.transport).get_write_buffer_size()

    def write_now(self, data: bytes) -> bytes:
        """From a thread, which saves waiting for the loop. Returns what the socket did not take at once."""
        with self._closing:
            try:
                return data if self._descriptor is None else data[os.write(self._descriptor, data) :]
            except OSError:
                return data

    async def send(self, data: bytes, pace: Pace) -> None:
        self.unsent, self.waiting_since = len(data), time.monotonic()
        for start in range(0, len(data), SLICE_BYTES):
            self.write(piece := data[start : start + SLICE_BYTES])
            if self._congested:
                await self.drain(pace)
            pace.moved(len(piece))
        self.unsent, self.waiting_since = 0, None

    async def drain(self, pace: Pace) -> None:
        self.waiting_since = self.waiting_since or time.monotonic()
        while self._congested:
            if self._lost:
                raise ConnectionAbortedError
            await pace.wait(self._changed())

    async def _close(self) -> None:
        """To close on bytes that were not read would reset the connection, and could destroy the answer."""
        assert self.transport is not None
        unread = self._refusal or self._arriving
        self._ended, self.waiting_since = True, time.monotonic()
        self._requests.clear()
        if unread and not self.transport.is_closing():
            if self.transport.can_write_eof():
                self.transport.write_eof()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while not self._lost:
                        await self._more()
        self.transport.close()
        async with asyncio.timeout(limits.ARRIVAL_SECONDS):
            while not self._lost:
                await self._changed()

    def _more(self) -> asyncio.Future[None]:
        self.resume()
        return self._changed()

    def _changed(self) -> asyncio.Future[None]:
        self._change = asyncio.get_running_loop().create_future()
        return self._change

    def _notify(self) -> None:
        if self._change and not self._change.done():
            self._change.set_result(None)

    # What the transport calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        if self._environ["wsgi.url_scheme"] == "http":
            self._descriptor = transport.get_extra_info("socket").fileno()

    def data_received(self, data: bytes) -> None:
        if self._ended:
            return
        self._head_bytes += len(data)  # until it turns out to be a body's
        self._parse(data)
        if self._head_bytes > limits.HEADER_BYTES:
            self._refuse("431 Request Header Fields Too Large")
        if self._requests and (len(self._requests) > 1 or len(self._requests[0].body) > SLICE_BYTES):
            self._paused = True
            cast(asyncio.Transport, self.transport).pause_reading()
        self._notify()
        self._received(len(data))

    def eof_received(self) -> bool:
        """A client that has stopped sending may still read, except over TLS."""
        may_read = not self._ended and self._environ["wsgi.url_scheme"] == "http"
        self._ended, self._silent_since = True, time.monotonic()
        self._notify()
        return may_read

    def connection_lost(self, _error: Exception | None) -> None:
        with self._closing:  # the socket is closed once this returns, and its number may pass to another client
            self._descriptor = None
        self._ended = self._lost = True
        del self._parser  # it refers back, and the collector seldom looks at what has lived as long as a connection
        self._silent_since = self._silent_since or time.monotonic()
        self._notify()

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._notify()

    def _parse(self, data: bytes) -> None:
        while data:
            try:
                self._parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                # The offer is declined. The parser has skipped the body, so it gets the request again without it.
                if (method := self._parser.get_method()) != b"CONNECT":
                    lines = [b"%b %b HTTP/%b" % (method, self._url, self._parser.get_http_version().encode())]
                    lines += [b"%b: %b" % pair for pair in self._headers if pair[0].lower() != b"upgrade"]
                    data = b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
                    self._parser = httptools.HttpRequestParser(self)
                    continue
                self._refuse("400 Bad Request")
            except httptools.HttpParserError:
                self._refuse("400 Bad Request")
            return

    def _refuse(self, status: str) -> None:
        self._ended, self._refusal = True, self._refusal or status

    # What the parser calls. An exception makes the request a bad one.

    def on_message_begin(self) -> None:
        if len(self._requests) == _PIPELINE_DEPTH:  # the client sends the rest again, on another connection
            self._requests[-1].keep_alive = False
            raise ValueError
        self._url, self._headers = b"", []

    def on_url(self, url: bytes) -> None:
        self._url += url
        if len(self._url) > limits.URL_BYTES:
            self._refuse("414 URI Too Long")
            raise ValueError

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name, value))  # a trailer comes too late to count
        if len(self._headers) > limits.HEADERS:
            self._refuse("431 Request Header Fields Too Large")
            raise ValueError

    def on_headers_complete(self) -> None:
        if len(self._url) + sum(len(name) + len(value) for name, value in self._headers) > limits.HEADER_BYTES:
            self._refuse("431 Request Header Fields Too Large")
            raise ValueError
        self._head_bytes = 0
        if not self._parser.should_upgrade():
            version = self._parser.get_http_version()
            environ = self._environ | _environ(self._parser.get_method(), self._url, version, self._headers)
            if environ.get("HTTP_TRANSFER_ENCODING", "chunked").lower() != "chunked":
                self._refuse("501 Not Implemented")
                raise ValueError
            self._arriving = Request(environ, keep_alive=version == "1.1" and self._parser.should_keep_alive())
            self._requests.append(self._arriving)
            self._url, self._headers = b"", []

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        cast(Request, self._arriving).body += body

    def on_message_complete(self) -> None:
        if self._arriving:
            self._arriving.whole, self._arriving = True, None


def head(status: str, headers: list[tuple[str, str]]) -> bytes:
    lines = [f"HTTP/1.1 {status}", _date(int(time.time())), *map(": ".join, headers)]
    if not "".join(lines).isprintable():
        raise ValueError("A response header holds a control character.")
    return "\r\n".join([*lines, "\r\n"]).encode()


@lru_cache(1)
def _date(second: int) -> str:
    return f"date: {formatdate(second, usegmt=True)}"


def _environ(method: bytes, url: bytes, version: str, headers: list[tuple[bytes, bytes]]) -> WSGIEnvironment:
    path, _, query = url.partition(b"#")[0].partition(b"?")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": method.decode(),
        "PATH_INFO": unquote_to_bytes(path if path[:1] == b"/" else urlsplit(path).path).decode("latin-1"),
        "QUERY_STRING": query.decode(),
        "SERVER_PROTOCOL": f"HTTP/{version}",
        "wsgi.errors": sys.stderr,
    }
    for name, value in headers:
        if b"_" not in name:  # or `X_Forwarded_For` would pass for the header that a proxy vouches for
            key, text = name.decode().upper().replace("-", "_"), value.decode("latin-1").rstrip(" \t")
            key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
            environ[key] = f"{environ[key]},{text}" if key in environ else text
    if "CONTENT_LENGTH" in environ:  # the parser takes any number of leading zeros, and `int` does not
        environ["CONTENT_LENGTH"] = environ["CONTENT_LENGTH"].lstrip("0") or "0"
    return environ
