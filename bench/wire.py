"""A small HTTP client. A general one would cost more time than the answers that it measures."""

import selectors
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httptools
import msgspec

API_ROOT = "/api/v1"
_FIRST_BYTES = 1 << 20
"""Of a body, which are copied to go out with the head."""


@dataclass(frozen=True, slots=True)
class Request:
    """An HTTP request, and a test of its answer."""

    verb: str
    path: str
    body: Any = None
    """Bytes are sent as they are, and anything else as JSON."""
    expect: Callable[[Any], bool] = lambda _: True
    """Is given the answer's JSON, out of its envelope."""


class Connection:
    """One keep-alive HTTP connection."""

    def __init__(
        self, port: int, token: str = "", source: str = "", timeout: float | None = None, root: str = API_ROOT
    ) -> None:
        self._root = root
        self.socket = socket.create_connection(("127.0.0.1", port), timeout, (source, 0) if source else None)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        origin = f"localhost:{port}"
        self._headers = f"Host: {origin}\r\nOrigin: http://{origin}\r\nContent-Type: application/json\r\n"
        self._headers += f"Authorization: Bearer {token}\r\n" if token else ""
        self._parser = httptools.HttpResponseParser(self)
        self._parts: list[bytes] = []
        self._complete = False

    def call(self, request: Request) -> Any:
        self.time(request)
        return self.answer

    def ask(self, request: Request) -> tuple[int, Any]:
        """The status and the answer, whatever they are."""
        self.send(request)
        while not self.receive():
            pass
        return self._parser.get_status_code(), _opened(b"".join(self._parts))

    def status(self, request: Request) -> int:
        """The answer is read, but not parsed."""
        with suppress(ConnectionError):  # a refusal may come before the body is sent
            self.send(request)
        while not self.receive():
            self._parts.clear()
        return self._parser.get_status_code()

    def time(self, request: Request) -> float:
        """The seconds from the first byte sent to the last one received. The answer is checked afterwards."""
        self.send(request)
        while not self.receive():
            pass
        return self.finish()

    def send(self, request: Request) -> None:
        body = b"" if request.body is None else request.body
        body = body if isinstance(body, bytes) else msgspec.json.encode(body)
        head = f"{request.verb} {self._root}{request.path} HTTP/1.1\r\n"
        head += f"{self._headers}Content-Length: {len(body)}\r\n\r\n"
        self._request, self._parts, self._complete = request, [], False
        self._sent = time.perf_counter()
        self.socket.sendall(head.encode() + body[:_FIRST_BYTES])
        if len(body) > _FIRST_BYTES:
            self.socket.sendall(memoryview(body)[_FIRST_BYTES:])

    def receive(self) -> bool:
        if not (data := self.socket.recv(1 << 18)):
            raise ConnectionError("The server closed the connection.")
        self._parser.feed_data(data)
        return self._complete

    def finish(self) -> float:
        seconds, text, request = time.perf_counter() - self._sent, b"".join(self._parts), self._request
        self.answer = _opened(text)
        if self._parser.get_status_code() >= 300 or not request.expect(self.answer):
            raise RuntimeError(f"{request.verb} {request.path} was answered wrongly: {text[:600]!r}")
        return seconds

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        self._complete = True

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()


def _opened(text: bytes) -> Any:
    answer = msgspec.json.decode(text)
    return answer["data"] if isinstance(answer, dict) and answer.keys() >= {"success", "data"} else answer


def per_second(connections: list[Connection], requests: Iterator[Request], seconds: float) -> float:
    """Keeps one request under way on each connection."""
    answered, started = 0, time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.send(next(requests))
        while selector.get_map():
            for key, _ in selector.select():
                if key.data.receive():
                    key.data.finish()
                    answered += 1
                    if time.perf_counter() - started < seconds:
                        key.data.send(next(requests))
                    else:
                        selector.unregister(key.fileobj)
    return answered / (time.perf_counter() - started)
