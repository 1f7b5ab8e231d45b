"""Puts a host's services on a gRPC port, with reflection and health."""

import threading
import time
from contextlib import suppress
from typing import Any

import grpc

from tenon_model.errors import BootError
from tenon_rpc import contracts, health, loop, reflection, sockets
from tenon_rpc.call_streams.serving import CallStreamHandler
from tenon_rpc.grpcio_hooks import silence_hang_ups
from tenon_rpc.handlers import Handlers
from tenon_rpc.host import Host
from tenon_rpc.services import SERVICES
from tenon_rpc.tls import PLAIN, Tls
from tenon_rpc.transport import server_options

_NOTICE_SECONDS = 0.2
"""For peers to act on the news that the port is closing, and for the calls that they had already sent to arrive."""
_SHED_SECONDS = 0.2
_SHED_CPU_SHARE = 0.02


def listen(host: Host, address: str, tls: Tls = PLAIN) -> "Listener":
    return loop.run(_listen(host, address, tls))


async def _listen(host: Host, address: str, tls: Tls) -> "Listener":
    silence_hang_ups()
    server = grpc.aio.server(options=server_options(host.services.keys(), sockets.connection_limit()))
    credentials = tls.for_server()
    try:
        port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        raise BootError(f"Cannot listen for gRPC on {address}. Is it in use? Choose another --grpc-port.") from None
    listener = Listener(host, server, port)
    await server.start()
    return listener


class _ByPath(grpc.GenericRpcHandler):
    """One for all services, since gRPC asks each generic handler in turn at every call."""

    def __init__(self, handlers: "dict[str, grpc.RpcMethodHandler[Any, Any]]") -> None:
        self._handlers = handlers

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Any, Any] | None":
        return self._handlers.get(handler_call_details.method)


class Listener:
    """A running gRPC server."""

    def __init__(self, host: Host, server: grpc.aio.Server, port: int) -> None:
        self._host, self._server, self.port = host, server, port
        self._handlers = Handlers(host)
        methods = [method for method in contracts.methods().values() if method.service in host.services]
        server.add_generic_rpc_handlers([_ByPath({method.path: self._handlers.of(method) for method in methods})])
        self._call_streams = CallStreamHandler(host, self._handlers)
        if host.services.keys() != SERVICES.keys():
            server.add_generic_rpc_handlers([self._call_streams.handler()])
        names = [descriptor.full_name for name in host.services for descriptor in contracts.descriptors(name)]

        # The only RPCs outside the gate. They tell what the protos say, and whether the process can serve.
        self._health = health.Health(host)
        server.add_generic_rpc_handlers([self._health.handler(), reflection.handler([*names, health.SERVICE_NAME])])
        threading.Thread(target=self._keep_shedding, name="connections", daemon=True).start()

    def drain(self, until: float) -> None:
        """Closes the port once the calls under way are answered, or at `until` on the monotonic clock."""
        self._host.stopping.set()
        loop.run(self._call_streams.end_all())
        self._health.publish()
        # The port stays open meanwhile: to check a write of ours, the registry may have to call us back.
        begun = self._handlers.under_way.copy()
        while not begun.isdisjoint(self._handlers.under_way) and time.monotonic() < until:
            time.sleep(0.01)
        if self._health.close():
            time.sleep(_NOTICE_SECONDS)
        loop.run(self._server.stop(max(until - time.monotonic(), 0)))

    def _keep_shedding(self) -> None:
        spent = 0.0
        while not self._host.stopping.wait(max(_SHED_SECONDS, spent / _SHED_CPU_SHARE)):
            began = time.thread_time()
            with suppress(OSError):  # there is no descriptor to list the others with
                sockets.shed_excess(self.port)
            spent = time.thread_time() - began
