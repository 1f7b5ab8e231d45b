"""`tenon serve`: runs the services until SIGINT or SIGTERM. The command's own process is the first worker."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from tenon_model import jsontext, limits
from tenon_model.errors import BootError
from tenon_model.jsontext import Document
from tenon_rpc import telemetry
from tenon_rpc.services import GATEWAY, SERVICES
from tenon_rpc.telemetry import logs
from tenon_rpc.workers import Workers
from tenon_server import process
from tenon_server.folder import DataFolder
from tenon_server.settings import Settings
from tenon_server.workers.count import worker_count
from tenon_server.workers.launch import Launch
from tenon_server.workers.supervisor import Supervisor
from tenon_store.writers.group import WorkerGroup

if TYPE_CHECKING:
    from tenon_server.wiring import Node

log = logging.getLogger(__name__)


def serve(
    only: str | None,
    data: Path,
    host: str,
    http_port: int,
    grpc_port: int,
    packages: Sequence[Path],
    workers: int | None = None,
) -> NoReturn:
    with suppress(SystemExit):  # a signal, before the process was ready
        _serve(only, data, host, http_port, grpc_port, packages, workers)
    # Everything is closed. Python's own exit would wait for any call that outlasted the drain, and then take the
    # interpreter apart.
    os._exit(0)


def _serve(
    only: str | None, data: Path, host: str, http_port: int, grpc_port: int, packages: Sequence[Path], count: int | None
) -> None:
    if packages and only not in (None, "metadata"):
        raise BootError("--package is for `tenon serve` and `tenon serve metadata`.")
    process.prepare()
    settings = Settings.read(os.environ)
    name = f"tenon-{only}" if only else "tenon"
    logs.write_to_stderr(name, settings.log_format)
    artifacts = [(str(path), _read_artifact(path)) for path in packages]
    serves_http = only in (None, GATEWAY)
    shown_host = f"[{host}]" if ":" in host else host
    if serves_http:
        from tenon_gateway import listening

        http_port = listening.claim_port(host, http_port)

    url = f"{'https' if settings.tls.certificate else 'http'}://{shown_host}:{http_port}"
    workers = Workers.create(worker_count(count, settings, only))
    group = WorkerGroup.create(workers.count) if workers.count > 1 and not settings.database_url else None
    others = Supervisor(workers, Launch(settings, data, url, workers.descriptors, group.descriptors if group else ()))

    with ExitStack() as running:
        running.callback(others.close)
        others.start()
        from tenon_server import welcome  # only now, so that workers which load their own code do so at the same time
        from tenon_server.wiring import Node

        if observer := telemetry.start(name):
            running.callback(observer.close)
        node = Node(
            settings,
            DataFolder(data),
            only,
            artifacts,
            welcome.show_password,
            observer,
            listening_url=url,
            workers=workers,
            group=group,
        )
        running.callback(node.close)
        node.open()
        others.let_open()
        spec = SERVICES.get(only or "")
        if only is None or (spec and spec.listens_while_starting):
            grpc_port = node.listen(f"{shown_host}:{grpc_port}")
        node.start()
        if spec and not spec.listens_while_starting:
            grpc_port = node.listen(f"{shown_host}:{grpc_port}")
        if serves_http:
            _serve_http(node, others, (host, http_port), f"{url}/api/v1", None if only else f"{shown_host}:{grpc_port}")
        else:
            process.settle()
            process.run_until_a_signal(
                lambda: log.info("Tenon's %s service is ready on %s:%d.", only, shown_host, grpc_port)
            )


def _serve_http(node: "Node", others: Supervisor, address: tuple[str, int], url: str, grpc_address: str | None) -> None:
    from tenon_gateway import listening
    from tenon_server import welcome

    app = process.application(node)
    text = welcome.compose(node, url, grpc_address) if grpc_address else None
    process.settle()
    others.wait_until_ready()
    others.let_serve(listener := listening.listen(*address))

    def while_serving() -> None:
        process.run_until_a_signal(
            lambda: print(text, flush=True) if text else log.info("Tenon's gateway is ready at %s.", url)
        )
        others.stop()

    process.serve_http(node, app, listener, while_serving)
    others.wait_until_stopped(node.stop())  # their requests may wait for this process's background work


def _read_artifact(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(limits.BODY_BYTES + 1)
    except OSError as error:
        raise BootError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limits.BODY_BYTES:
        raise BootError(f"{path} is larger than {limits.BODY_BYTES // 1024**2} MB, which is the limit.")
    return jsontext.parse_document(jsontext.decode(data, str(path)), str(path))
