"""Serves the gateway over HTTP, in this process."""

import socket
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from granian.constants import HTTPModes, Interfaces
from granian.server import MTServer

from tenon_model.errors import BootError
from tenon_rpc.server import THREADS


class _Server(MTServer):
    """Granian keeps its threaded server for free-threaded Python, where it runs several workers. With one worker
    the GIL does no harm, and Tenon stays one process: there is no child to outlive the command or to hold its port."""

    def _check_gil(self) -> None:
        pass


def claim_port(host: str, port: int) -> int:
    """Granian would silently share a port that another server holds, so this tries it first. 0 picks a free one."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise BootError(f"Cannot listen for HTTP on {host}:{port}: {error.strerror}. See --http-port.") from None


def serve(app: WSGIApplication, host: str, port: int, on_start: Callable[[], Any]) -> None:
    """Returns after SIGINT or SIGTERM, once the requests under way are answered. Needs the main thread."""
    server = _Server(
        "tenon",
        address=socket.getaddrinfo(host, port)[0][4][0],  # type: ignore[arg-type]  # a name, resolved
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        blocking_threads=THREADS,
        websockets=False,
        log_enabled=False,
        workers_kill_timeout=20,
    )
    server.on_startup(on_start)
    server.serve(target_loader=lambda: app, wrap_loader=False)
