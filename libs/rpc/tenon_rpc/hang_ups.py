"""Cancels the calls to other processes whose own clients have gone."""

import math
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import grpc

from tenon_model.admission import context
from tenon_rpc.grpcio_hooks import on_start

_POLL_SECONDS = 0.25
_under_way: dict[object, tuple[Callable[[], bool], Callable[[grpc.StatusCode], None], float]] = {}
"""Of each call, whether its client still waits, how to cancel it, and its deadline."""


def watch(wanted: Callable[[], bool], cancel: Callable[[grpc.StatusCode], None], deadline: float = math.inf) -> object:
    """Cancels a call once it is not wanted, or past a deadline that gRPC does not know. Returns a key for `release`."""
    _start_polling()
    _under_way[key := object()] = wanted, cancel, deadline
    return key


def release(key: object) -> bool:
    """False if the call has been cancelled, or is about to be."""
    return _under_way.pop(key, None) is not None


def call_while_wanted(send: Any, *arguments: Any) -> tuple[Any, grpc.Call]:
    """As `send.with_call`. `send` must serve this call alone.

    A future could be cancelled too, but grpcio starts a thread for it whenever its channel is idle.
    """
    keys, wanted = list[object](), context.wanted.get()
    on_start(send, lambda cancel: keys.append(watch(wanted, lambda _code: cancel())))
    try:
        answer: tuple[Any, grpc.Call] = send.with_call(*arguments)
    finally:
        for key in keys:
            release(key)
    return answer


@cache
def _start_polling() -> None:
    threading.Thread(target=_poll, name="hang-ups", daemon=True).start()


def _poll() -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        _cancel_unwanted()


def _cancel_unwanted() -> None:
    for key, (wanted, cancel, deadline) in _under_way.copy().items():
        is_late = time.monotonic() >= deadline
        if (is_late or not wanted()) and release(key):
            cancel(grpc.StatusCode.DEADLINE_EXCEEDED if is_late else grpc.StatusCode.CANCELLED)
