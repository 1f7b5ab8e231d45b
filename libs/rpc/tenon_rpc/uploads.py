"""A client-streaming call: bytes in a series of messages, each with the fields `chunk` and `last`.

The first message also has the call's parameters. Only `last` says that an upload is whole, because a stream that was
cut can look to its reader like one that ended.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from tenon_model import limits
from tenon_model.errors import Reason, TenonError

M = TypeVar("M", bound=Message)

FIELDS = ("chunk", "last")
CHUNK_BYTES = 256 * 1024
"""What Tenon's own senders put in one message."""


class Upload(Generic[M]):
    """The request of a client-streaming RPC. Its handler must act on nothing until `chunks` has ended."""

    def __init__(self, messages: Iterator[M], vet: Callable[[bool], None]) -> None:
        """`vet` runs before each message is used, is told whether it is the last, and may refuse."""
        self._messages, self._vet = messages, vet
        self.request = self._next()

    def chunks(self, *, any_size: bool = False) -> Iterator[bytes]:
        """Raises, rather than ends, unless all has arrived and the caller is still admitted."""
        message: Any = self.request
        size = 0
        while True:
            if not any_size:
                check_upload_size(size := size + len(message.chunk))
            if message.last and next(self._messages, None) is not None:
                raise TenonError(Reason.INVALID_REQUEST, "A message follows the one with `last`, so nothing was done.")
            self._vet(message.last)
            yield message.chunk
            if message.last:
                return
            message = self._next()
            if any(field.name not in FIELDS for field, _ in message.ListFields()):
                raise TenonError(Reason.INVALID_REQUEST, "Only an upload's first message may have parameters.")

    def _next(self) -> M:
        if (message := next(self._messages, None)) is None:
            raise TenonError(
                Reason.INVALID_REQUEST,
                "The upload did not arrive whole, so nothing was done. Send it again, at "
                f"{limits.MINIMUM_BYTES_PER_SECOND // 1024} kB a second or more and with no pause of "
                f"{limits.UPLOAD_PAUSE_SECONDS} seconds. Over gRPC, its last message must set `last`.",
            )
        return message


def check_upload_size(size: int) -> None:
    if size > limits.UPLOAD_BYTES:
        message = f"The upload is larger than {limits.UPLOAD_BYTES >> 20} MB, which is the limit. Split it."
        raise TenonError(Reason.PAYLOAD_TOO_LARGE, message)


def messages_of(first: M, chunks: Iterable[bytes], failed: Callable[[Exception], None]) -> Iterator[M]:
    """A sender's messages. If `chunks` raises, `failed` is told, and they end without `last`."""
    kind: Any = type(first)
    yield first
    try:
        for chunk in chunks:
            for start in range(0, len(chunk), CHUNK_BYTES):
                yield kind(chunk=chunk[start : start + CHUNK_BYTES])
    except Exception as error:  # noqa: BLE001  # gRPC reads these on a thread of its own, and would only log it
        failed(error)
    else:
        yield kind(last=True)
