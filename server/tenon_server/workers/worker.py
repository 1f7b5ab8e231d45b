"""A worker other than the first: it has every service, and serves HTTP."""

import logging
import socket
from contextlib import ExitStack

from tenon_gateway.balancing import Balancer
from tenon_model.errors import BootError, TenonError
from tenon_rpc import telemetry
from tenon_rpc.telemetry import logs
from tenon_rpc.workers import Workers
from tenon_server import builders, process
from tenon_server.folder import DataFolder
from tenon_server.wiring import Node
from tenon_server.workers.heartbeats import Heartbeats
from tenon_server.workers.launch import OPEN, READY, SERVE, Launch
from tenon_store.writers.group import WorkerGroup

log = logging.getLogger(__name__)


def run(control_descriptor: int) -> int:
    """In a process that is prepared. Returns the exit status."""
    try:
        _serve(socket.socket(fileno=control_descriptor))
    except SystemExit:  # a signal, before it was ready
        pass
    except (BootError, TenonError) as error:
        log.error("This worker cannot start: %s", error)
        return 1
    except Exception:
        log.exception("This worker failed")
        return 1
    return 0


def _serve(control: socket.socket) -> None:
    launch = Launch.receive(control)
    logs.write_to_stderr("tenon", launch.settings.log_format, launch.index)
    workers = Workers(launch.shared, launch.index)
    group = WorkerGroup(launch.group, launch.index) if launch.group else None
    (heartbeats := Heartbeats(workers)).start()

    with ExitStack() as running:
        if observer := telemetry.start("tenon", launch.index):
            running.callback(observer.close)
        folder, url = DataFolder(launch.data), launch.listening_url
        node = Node(launch.settings, folder, telemetry=observer, listening_url=url, workers=workers, group=group)
        running.callback(node.close)
        builders.load_all(launch.settings)
        app = process.application(node, lambda: heartbeats.hangs(0))
        if control.recv(1) != OPEN:
            return
        node.open()
        node.start()
        process.settle()
        Balancer(workers).publish(0)  # so that it gets its part of the very first connections
        control.sendall(READY)
        message, descriptors, *_ = socket.recv_fds(control, 1, 1)
        if message == SERVE:
            process.serve_http(node, app, socket.socket(fileno=descriptors[0]), process.run_until_a_signal)
