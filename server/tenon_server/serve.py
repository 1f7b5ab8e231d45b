"""`tenon serve`: runs the services until SIGINT or SIGTERM."""

import gc
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from tenon_model import jsontext, limits
from tenon_model.errors import BootError
from tenon_model.jsontext import Document
from tenon_rpc import sockets, telemetry
from tenon_rpc.services import GATEWAY, SERVICES
from tenon_rpc.telemetry import logs
from tenon_server import welcome
from tenon_server.allocator import release_large_blocks
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.wiring import Node

log = logging.getLogger(__name__)


def serve(
    only: str | None, data: Path, host: str, http_port: int, grpc_port: int, packages: Sequence[Path]
) -> NoReturn:
    with suppress(SystemExit):  # a signal, before the process was ready
        _serve(only, data, host, http_port, grpc_port, packages)
    # Everything is closed. Python's own exit would wait for any call that outlasted the drain, and then take the
    # interpreter apart.
    os._exit(0)


def _serve(only: str | None, data: Path, host: str, http_port: int, grpc_port: int, packages: Sequence[Path]) -> None:
    if packages and only not in (None, "metadata"):
        raise BootError("--package is for `tenon serve` and `tenon serve metadata`.")
    _on_signal(lambda: sys.exit(0))  # until the process is ready, it has nothing to drain

    settings = Settings.read(os.environ)
    sockets.raise_descriptor_limit()
    release_large_blocks()
    sys.setswitchinterval(0.0001)  # a short call passes the GIL many times, and each time may wait so long for it
    name = f"tenon-{only}" if only else "tenon"
    logs.write_to_stderr(name, settings.log_format)
    artifacts = [(str(path), _read_artifact(path)) for path in packages]
    serves_http = only in (None, GATEWAY)
    shown_host = _in_address(host)
    if serves_http:
        from tenon_gateway import server

        http_port = server.claim_port(host, http_port)

    url = f"{'https' if settings.tls.certificate else 'http'}://{shown_host}:{http_port}"

    with ExitStack() as running:
        if observer := telemetry.start(name):
            running.callback(observer.close)
        node = Node(settings, DataFolder(data), only, artifacts, welcome.show_password, observer, listening_url=url)
        running.callback(node.close)
        node.open()
        spec = SERVICES.get(only or "")
        if only is None or (spec and spec.listens_while_starting):
            grpc_port = node.listen(f"{shown_host}:{grpc_port}")
        node.start()
        if spec and not spec.listens_while_starting:
            grpc_port = node.listen(f"{shown_host}:{grpc_port}")
        gc.freeze()  # what the start built lasts as long as the process, so no collection need look at it again
        gc.set_threshold(20_000)  # by default, one large document sets off hundreds of collections that find nothing
        if serves_http:
            _serve_http(node, host, http_port, None if only else f"{shown_host}:{grpc_port}")
        else:
            _run_until_a_signal(lambda: log.info("Tenon's %s service is ready on %s:%d.", only, shown_host, grpc_port))


def _serve_http(node: Node, host: str, port: int, grpc_address: str | None) -> None:
    from tenon_gateway import app, server

    tls = node.settings.tls
    application = app.create_app(node.public, node.settings.cors_origins, node.settings.public_url)
    if node.host.telemetry:
        from tenon_gateway.tracing import trace_requests

        trace_requests(application, node.public, node.host.telemetry)
    url = f"{'https' if tls.certificate else 'http'}://{_in_address(host)}:{port}/api/v1"
    text = welcome.compose(node, url, grpc_address) if grpc_address else None

    def while_serving() -> float:
        _run_until_a_signal(
            lambda: print(text, flush=True) if text else log.info("Tenon's gateway is ready at %s.", url)
        )
        return node.stop()

    server.serve(application, host, port, tls, while_serving, self_contained=node.host.admission.self_contained)


def _in_address(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _on_signal(action: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())


def _run_until_a_signal(announce: Callable[[], None]) -> None:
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


def _read_artifact(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(limits.BODY_BYTES + 1)
    except OSError as error:
        raise BootError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limits.BODY_BYTES:
        raise BootError(f"{path} is larger than {limits.BODY_BYTES // 1024**2} MB, which is the limit.")
    return jsontext.parse_document(jsontext.decode(data, str(path)), str(path))
