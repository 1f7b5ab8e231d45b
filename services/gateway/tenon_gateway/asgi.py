"""Runs the WSGI application under ASGI, since only there does granian tell a body that was cut off from a whole one."""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from tenon_gateway.streams import Download
from tenon_model import limits
from tenon_model.errors import TenonError

Event: TypeAlias = dict[str, Any]


class AsgiAdapter:
    """An ASGI application that calls a WSGI one on a pool of threads. Reading a cut body raises ConnectionError."""

    def __init__(self, app: WSGIApplication, threads: int) -> None:
        self._app, self._pool = app, ThreadPoolExecutor(threads, "http")

    async def __call__(
        self, scope: Event, receive: Callable[[], Awaitable[Event]], send: Callable[[Event], Awaitable[None]]
    ) -> None:
        loop, environ = asyncio.get_running_loop(), _environ(scope)
        environ["wsgi.input"] = body = _Body(receive, loop)
        # A small body arrives before a thread is taken. Whether a larger one is wanted is for the application to say.
        if 0 < (stated := int(environ.get("CONTENT_LENGTH", 0))) <= limits.ANONYMOUS_BODY_BYTES:
            await body.fill(stated)
        start, content = await loop.run_in_executor(self._pool, self._respond, environ)
        await send(start)
        if isinstance(content, Download):
            await self._send_download(content, send, asyncio.create_task(_disconnection(receive)))
        else:
            await send({"type": "http.response.body", "body": b"".join(content)})

    async def _send_download(
        self, download: Download, send: Callable[[Event], Awaitable[None]], gone: asyncio.Task[None]
    ) -> None:
        """No thread waits for the client. After a failure the body is short of its length, and the connection ends."""
        run, chunks = partial(asyncio.get_running_loop().run_in_executor, self._pool), iter(download)
        try:
            with suppress(TenonError):
                while not gone.done() and (chunk := await run(next, chunks, None)) is not None:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            gone.cancel()
            await run(download.close)

    def _respond(self, environ: WSGIEnvironment) -> tuple[Event, Iterable[bytes]]:
        start: Event = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]], _error: object = None) -> Any:
            start["status"] = int(status[:3])
            start["headers"] = [(name.encode(), value.encode()) for name, value in headers]

        return start, self._app(environ, start_response)


async def _disconnection(receive: Callable[[], Awaitable[Event]]) -> None:
    """Granian goes on taking a response that nobody reads."""
    while (await receive())["type"] != "http.disconnect":
        pass


class _Body:
    def __init__(self, receive: Callable[[], Awaitable[Event]], loop: asyncio.AbstractEventLoop) -> None:
        self._receive, self._loop = receive, loop
        self._buffer = io.BytesIO()
        self._open, self._cut = True, False

    async def fill(self, size: int) -> None:
        while self._open and self._buffer.tell() < size:
            try:
                async with asyncio.timeout(limits.UPLOAD_PAUSE_SECONDS):
                    event = await self._receive()
            except TimeoutError:
                event = {"type": "http.disconnect"}
            self._buffer.write(event.get("body", b""))
            self._open, self._cut = event.get("more_body", False), event["type"] == "http.disconnect"

    def read(self, size: int) -> bytes:
        if self._open and self._buffer.tell() < size:
            asyncio.run_coroutine_threadsafe(self.fill(size), self._loop).result()
        if self._cut:
            raise ConnectionAbortedError
        data, self._buffer = self._buffer.getvalue(), io.BytesIO()
        self._buffer.write(data[size:])
        return data[:size]


def _environ(scope: Event) -> WSGIEnvironment:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode(errors="replace"),
        "REMOTE_ADDR": scope["client"][0],
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope["headers"]:
        if b"_" not in name:  # or `X_Forwarded_For` would pass for the header that a proxy vouches for
            key, text = name.decode().upper().replace("-", "_"), value.decode("latin-1")
            key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
            environ[key] = f"{environ[key]},{text}" if key in environ and key != "CONTENT_LENGTH" else text
    return environ
