"""Serves the gateway over HTTP, in this process."""

import socket
import time
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from granian.constants import HTTPModes, Interfaces
from granian.server import MTServer

from tenon_gateway.asgi import AsgiAdapter
from tenon_model.errors import BootError
from tenon_rpc.server import THREADS
from tenon_rpc.tls import Tls


class _Server(MTServer):
    """Granian keeps its threaded server for free-threaded Python, where it runs several workers. With one worker
    the GIL does no harm, and Tenon stays one process: there is no child to outlive the command or to hold its port."""

    while_serving: Callable[[], float]

    def _check_gil(self) -> None:
        pass

    def _serve(self, spawn_target: Any, target_loader: Any) -> None:
        """The caller, not granian, decides when to stop and how long to drain."""
        seconds = 0.0
        try:
            self.startup(spawn_target, target_loader())  # type: ignore[no-untyped-call]
            while not self._listens():  # the worker opens the port
                if not self.wrks[0].is_alive():  # type: ignore[no-untyped-call]
                    raise BootError(f"Cannot serve HTTP on {self.bind_addr}:{self.bind_port}.")
                time.sleep(0.002)
            seconds = self.while_serving()
        finally:
            for worker in self.wrks:
                worker.terminate()  # type: ignore[no-untyped-call]
                worker.join(seconds)  # type: ignore[no-untyped-call]

    def signal_handler_interrupt(self, *_: Any, **__: Any) -> None:
        """In force from granian's start until `while_serving` sets its own."""
        raise SystemExit(0)

    def _listens(self) -> bool:
        with socket.socket(socket.AF_INET6 if ":" in self.bind_addr else socket.AF_INET) as probe:
            return probe.connect_ex((self.bind_addr, self.bind_port)) == 0


def claim_port(host: str, port: int) -> int:
    """Granian would silently share a port that another server holds, so this tries it first. 0 picks a free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BootError(f"Cannot listen for HTTP on {host}:{port}: {error.strerror}. See --http-port.") from None


def serve(app: WSGIApplication, host: str, port: int, tls: Tls, while_serving: Callable[[], float]) -> None:
    """Listens until `while_serving` returns the seconds that the requests under way may still take."""
    server = _Server(
        "tenon",
        address=socket.getaddrinfo(host, port)[0][4][0],  # type: ignore[arg-type]  # a name, resolved
        port=port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        log_enabled=False,
        ssl_cert=tls.certificate,
        ssl_key=tls.key,
    )
    server.while_serving = while_serving
    server.serve(target_loader=lambda: AsgiAdapter(app, THREADS), wrap_loader=False)
