"""gRPC's health service. The empty name stands for the whole process."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from tenon_rpc import contracts
from tenon_rpc.grpcio_hooks import run_on, stream_by_callback
from tenon_rpc.host import Host
from tenon_rpc.transport import accepting

_POLL_SECONDS = 0.5


@dataclass(eq=False, slots=True)
class _Watcher:
    name: str
    send: Callable[[HealthCheckResponse | None], None]
    """None ends the stream."""
    told: str = ""
    sending: threading.Lock = field(default_factory=threading.Lock)


class Health:
    """Answers health checks and watches for one process."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._names = {"": list(host.services)} | {name: [name] for name in host.services}
        for name in host.services:
            self._names |= {descriptor.full_name: [name] for descriptor in contracts.descriptors(name)}
        self._accepting = {accepting(name): name for name in ("", *host.services)}
        self._watchers: set[_Watcher] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._poll, name="health", daemon=True).start()

    def handler(self, threads: Any) -> grpc.GenericRpcHandler:
        def check(request: HealthCheckRequest, context: grpc.ServicerContext) -> HealthCheckResponse:
            if (status := self._status(request.service)) == "SERVICE_UNKNOWN":
                context.abort(grpc.StatusCode.NOT_FOUND, "This process runs no such service.")
            return HealthCheckResponse(status=status)

        def watch(request: HealthCheckRequest, context: grpc.ServicerContext, send: Any) -> None:
            watcher = _Watcher(request.service, send)
            self._watchers.add(watcher)
            if not context.add_callback(lambda: self._watchers.discard(watcher)):
                self._watchers.discard(watcher)
            self._tell(watcher, self._status(watcher.name))
            if self._closed.is_set():
                self._end(watcher)

        # Every connection of a peer has a watch, so a watch holds no thread, and waits behind no caller.
        stream_by_callback(watch)
        run_on(threads, watch)
        run_on(threads, check)
        codec = HealthCheckRequest.FromString, HealthCheckResponse.SerializeToString
        handlers = {
            "Check": grpc.unary_unary_rpc_method_handler(check, *codec),
            "Watch": grpc.unary_stream_rpc_method_handler(watch, *codec),
        }
        return grpc.method_handlers_generic_handler("grpc.health.v1.Health", handlers)

    def publish(self) -> None:
        """Tells each watcher what has changed."""
        watchers = list(self._watchers)
        statuses = {name: self._status(name) for name in {watcher.name for watcher in watchers}}
        for watcher in watchers:
            self._tell(watcher, statuses[watcher.name])

    def close(self) -> bool:
        """Sends the peers elsewhere, and ends every watch. False if there was none."""
        self._closed.set()
        watchers = list(self._watchers)
        self.publish()
        for watcher in watchers:
            self._end(watcher)
        return bool(watchers)

    def _status(self, name: str) -> str:
        """Asks each time, so that the answer is true now."""
        if name in self._accepting:
            serving = not self._closed.is_set()
        elif name in self._names:
            serving = all(map(self._host.healthy, self._names[name]))
        else:
            return "SERVICE_UNKNOWN"
        return "SERVING" if serving else "NOT_SERVING"

    def _poll(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            self.publish()

    def _tell(self, watcher: _Watcher, status: str) -> None:
        with watcher.sending:
            if watcher in self._watchers and watcher.told != status:
                watcher.told = status
                watcher.send(HealthCheckResponse(status=status))

    def _end(self, watcher: _Watcher) -> None:
        with watcher.sending:
            if watcher in self._watchers:
                self._watchers.discard(watcher)
                watcher.send(None)
