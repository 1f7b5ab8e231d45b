"""One HTTP request and its response, on a socket that the guarded client has opened."""

import base64
import socket
from contextlib import closing
from http.client import HTTPException
from typing import Final

from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError

from tenon_outbound.errors import OutboundError
from tenon_outbound.requests import REDIRECTS, Request, Response, Target

FAILURES: Final = (OSError, HTTPException, HTTPError)


def ask(opened: socket.socket, target: Target, request: Request, max_bytes: int | None) -> Response:
    """Closes the socket."""
    with closing(_Connection(opened, target)) as connection:
        return _ask(connection, target, request, max_bytes)


class _Connection(HTTPConnection):
    """HTTP on a socket that is open already. It never opens one of its own."""

    def __init__(self, connection: socket.socket, target: Target) -> None:
        super().__init__(target.host, target.port)
        self.sock = connection

    def connect(self) -> None:
        raise ConnectionAbortedError


def _ask(connection: HTTPConnection, target: Target, request: Request, max_bytes: int | None) -> Response:
    own = {"Host": target.authority, "User-Agent": "Tenon", "Accept": "*/*", "Connection": "close"}
    if target.login:
        own["Authorization"] = f"Basic {base64.b64encode(target.login.encode()).decode()}"
    given = {name.lower() for name in request.headers}
    headers = {name: value for name, value in own.items() if name.lower() not in given}
    headers |= {name: value.strip().encode().decode("latin-1") for name, value in request.headers.items()}
    connection.request(request.method, target.path, request.body, headers, preload_content=False)
    with closing(connection.getresponse()) as answer:
        answered = {name.lower(): value for name, value in answer.headers.itermerged()}
        if max_bytes is None or (answer.status in REDIRECTS and "location" in answered):
            return Response(answer.status, answered, b"")
        body = bytearray()
        for chunk in answer.stream(64 * 1024, decode_content=True):
            body += chunk
            if len(body) > max_bytes:
                message = f"The host answered with more than {max_bytes:,} bytes, which is the limit."
                raise OutboundError(message, permanent=True)
        return Response(answer.status, answered, bytes(body))
