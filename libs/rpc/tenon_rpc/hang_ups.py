"""Cancels the calls to other processes whose own clients have gone."""

import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import grpc

from tenon_model.admission import context
from tenon_model.errors import Reason, TenonError
from tenon_rpc.grpcio_hooks import on_start

_POLL_SECONDS = 0.25
_under_way: dict[object, tuple[Callable[[], bool], Callable[[], None]]] = {}
"""Of each call, whether its client still waits, and how to cancel it."""


def call_while_wanted(send: Any, *arguments: Any) -> tuple[Any, grpc.Call]:
    """As `send.with_call`. `send` must serve this call alone.

    A future could be cancelled too, but grpcio starts a thread for it whenever its channel is idle.
    """
    key, wanted = object(), context.wanted.get()
    _start_polling()
    on_start(send, lambda cancel: _under_way.update({key: (wanted, cancel)}))
    try:
        answer: tuple[Any, grpc.Call] = send.with_call(*arguments)
    except grpc.RpcError as error:
        if error.code() is grpc.StatusCode.CANCELLED and not wanted():
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "The client has gone.") from None
        raise
    finally:
        _under_way.pop(key, None)
    return answer


@cache
def _start_polling() -> None:
    threading.Thread(target=_poll, name="hang-ups", daemon=True).start()


def _poll() -> None:
    while True:
        time.sleep(_POLL_SECONDS)
        _cancel_unwanted()


def _cancel_unwanted() -> None:
    for wanted, cancel in _under_way.copy().values():
        if not wanted():
            cancel()
