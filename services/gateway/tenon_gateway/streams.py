"""Bodies that pass through the gateway a chunk at a time: uploads and downloads."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, Final

import falcon

from tenon_gateway.fields import rest_options
from tenon_rpc.uploads import CHUNK_BYTES

BODY_LIMIT: Final = "tenon.body_limit"
"""In the WSGI environment, None while the server has yet to receive the body. Setting it asks for so many bytes."""


class BodyPendingError(Exception):
    """The request's body is wanted. The server receives it, with no thread waiting, and then calls again."""


def require_body(http: falcon.Request, limit: int) -> None:
    if http.env.get(BODY_LIMIT, 0) is None:
        http.env[BODY_LIMIT] = limit
        raise BodyPendingError


def body_chunks(http: falcon.Request) -> Iterator[bytes]:
    """Raises ConnectionError if the body was cut off."""
    chunked, left = http.get_header("Transfer-Encoding"), int(http.get_header("Content-Length") or 0)
    while chunked or left:
        if not (chunk := http.stream.read(CHUNK_BYTES if chunked else min(left, CHUNK_BYTES))):
            if chunked:
                break
            raise ConnectionAbortedError
        left -= len(chunk)
        yield chunk
    http.context.body_read = True


class Download:
    """The body that a server-streaming RPC answers with, from messages that each have a `chunk`.

    The first has the `content_type` and any `size`. That, or else chunked encoding, shows a client a failure midway.
    """

    def __init__(self, messages: Generator[Any, None, None]) -> None:
        """Waits for the first message, so that a refusal still gets its status."""
        self._messages, self._first = messages, next(messages)
        self.content_type: str = self._first.content_type
        self.size: int | None = getattr(self._first, "size", None)

    @property
    def headers(self) -> dict[str, str]:
        """Of an RPC's answer."""
        return {header: value for field, value in self._first.ListFields() if (header := rest_options(field).header)}

    def __iter__(self) -> Iterator[bytes]:
        with closing(self):
            pending = self._first.chunk  # the last bytes wait until the call has ended well
            for message in self._messages:
                if message.chunk:
                    yield pending
                    pending = message.chunk
            yield pending

    def close(self) -> None:
        self._messages.close()
