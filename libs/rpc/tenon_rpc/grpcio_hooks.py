"""All that Tenon uses of grpcio beyond its public interface.

pyproject.toml holds grpcio to the versions on which `tests/rpc/test_grpcio_hooks.py` has passed.
"""

import logging
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import grpc
from grpc._cython import cygrpc  # type: ignore[attr-defined]

_STATES = {state.value[0]: state for state in grpc.ChannelConnectivity}
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_STATUS, _AWAITED = object(), object()


def connectivity(channel: Any, *, wake: bool = True) -> grpc.ChannelConnectivity:
    """A channel's state at this instant. The public `subscribe` reports from a thread of its own, and so too late.

    With `wake`, an idle channel begins to connect.
    """
    return _STATES[channel._channel.check_connectivity_state(wake)]


def was_never_sent(error: grpc.RpcError) -> bool:
    """Whether the call failed as its channel chose among the replicas. Only the wording of its status tells."""
    details = error.details() or ""
    return error.code() is grpc.StatusCode.UNAVAILABLE and details.startswith("connections to all backends failing")


def on_start(send: Any, started: Callable[[Callable[[], None]], object]) -> None:
    """Gives `started` a function that cancels a blocking call of `send`, from any thread. It does nothing later."""
    start = send._channel.segregated_call

    def segregated_call(*arguments: Any) -> Any:
        call = start(*arguments)
        started(partial(call.cancel, grpc.StatusCode.CANCELLED.value[0], "Cancelled"))
        return call

    send._channel = SimpleNamespace(segregated_call=segregated_call)


def silence_hang_ups() -> None:
    """grpcio logs an error if it fails to send an answer in the instant before it learns that the client has gone."""
    logging.getLogger(cygrpc.__name__).addFilter(_is_no_failed_send)


def _is_no_failed_send(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], cygrpc.ExecuteBatchError))


class StreamStatus(grpc.RpcError):
    """How a `BlockingStream` has ended, which may be with OK."""

    def __init__(self, received: Any) -> None:
        self._received = received

    def code(self) -> grpc.StatusCode:
        return _CODES.get(self._received.code(), grpc.StatusCode.UNKNOWN)

    def details(self) -> str:
        return str(self._received.details())

    def trailing_metadata(self) -> Any:
        return self._received.trailing_metadata()


class BlockingStream:
    """A bidirectional stream of bytes, on which the calling thread itself sends and waits, as in a unary call.

    The public one passes each message through two threads of its own, and so costs as much as a call.
    """

    def __init__(self, channel: Any, path: str, metadata: tuple[tuple[str, str], ...]) -> None:
        batches = (
            ((cygrpc.SendInitialMetadataOperation(metadata, 0),), None),
            ((cygrpc.ReceiveInitialMetadataOperation(0),), None),
            ((cygrpc.ReceiveStatusOnClientOperation(0),), _STATUS),
        )
        defaults = cygrpc.PropagationConstants.GRPC_PROPAGATE_DEFAULTS
        self._call = channel._channel.segregated_call(defaults, path.encode(), None, None, metadata, None, batches)
        self._due = len(batches)
        self._status: Any = None

    def is_open(self) -> bool:
        """As far as gRPC knows at this instant. An empty batch completes at once, after all that has happened."""
        self._run()
        return self._status is None

    def exchange(self, message: bytes) -> bytes:
        """Sends one message and receives one. Raises StreamStatus if the stream ends first."""
        return self._message(self._run(cygrpc.SendMessageOperation(message, 0), cygrpc.ReceiveMessageOperation(0)))

    def receive(self) -> bytes:
        return self._message(self._run(cygrpc.ReceiveMessageOperation(0)))

    def cancel(self, code: grpc.StatusCode = grpc.StatusCode.CANCELLED) -> None:
        """From any thread."""
        self._call.cancel(code.value[0], "Cancelled")

    def close(self) -> None:
        """gRPC frees a call once each of its batches has been collected."""
        self.cancel()
        while self._due:
            self._next()

    def _run(self, *operations: Any) -> Any:
        if self._status is not None or not self._call.operate(operations, _AWAITED):
            return ()
        self._due += 1
        while (event := self._next()).tag is not _AWAITED:
            pass
        return event.batch_operations

    def _message(self, operations: Any) -> bytes:
        message: bytes | None = operations[-1].message() if operations else None
        if message is not None:
            return message
        while self._status is None:
            self._next()
        raise StreamStatus(self._status)

    def _next(self) -> Any:
        event = self._call.next_event()
        self._due -= 1
        if event.tag is _STATUS:
            [self._status] = event.batch_operations
        return event
