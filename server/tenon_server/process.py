"""What every process of `tenon serve` does alike: how it is tuned, how it waits for a signal, and its HTTP."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING
from wsgiref.types import WSGIApplication

from tenon_model.admission import interpreter
from tenon_rpc import loop, sockets
from tenon_server.allocator import tune_allocator

if TYPE_CHECKING:
    from tenon_server.wiring import Node


def prepare() -> None:
    _on_signal(lambda: sys.exit(0))  # until the process is ready, it has nothing to drain
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or anyone could fill the log with failed handshakes
    sockets.raise_descriptor_limit()
    tune_allocator()
    interpreter.set_switch_interval(0)
    loop.on_thread_count.append(interpreter.set_switch_interval)


def settle() -> None:
    """At the end of the start."""
    gc.freeze()  # what the start built lasts as long as the process, so no collection need look at it again
    # By default, one large document sets off hundreds of collections that find nothing. But each stops every thread,
    # so those of young objects stay small, and a full one is rare.
    gc.set_threshold(4_000, 4, 100)


def application(node: "Node", command_hangs: Callable[[], bool] = lambda: False) -> WSGIApplication:
    from tenon_gateway.app import create_app

    made = create_app(node.public, node.settings.cors_origins, node.settings.public_url, command_hangs)
    if node.host.telemetry:
        from tenon_gateway.tracing import trace_requests

        trace_requests(made, node.public, node.host.telemetry)
    return made


def serve_http(node: "Node", app: WSGIApplication, listener: socket.socket, while_serving: Callable[[], None]) -> None:
    """Until `while_serving` returns, and the requests under way are answered."""
    from tenon_gateway import server

    def until_stopped() -> float:
        while_serving()
        return node.stop()

    self_contained = node.host.admission.self_contained
    server.serve(app, listener, node.settings.tls, until_stopped, self_contained=self_contained, workers=node.workers)


def run_until_a_signal(announce: Callable[[], None] = lambda: None) -> None:
    """Only the main thread runs handlers, and a signal that lands on another thread would not end a plain wait."""
    woken, waker = socket.socketpair()
    with woken, waker:
        waker.setblocking(False)
        signal.set_wakeup_fd(waker.fileno())
        _on_signal(lambda: None)
        announce()
        woken.recv(1)
        signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait for the drain


def _on_signal(action: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())
