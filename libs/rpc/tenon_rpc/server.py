"""Puts a host's services on a gRPC port, with reflection and health."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Final
from urllib.parse import unquote

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import DecodeError, Message
from grpc_reflection.v1alpha import reflection

from tenon_model import limits
from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import contracts
from tenon_rpc.contracts import Method
from tenon_rpc.errors import to_status
from tenon_rpc.grpcio_hooks import run_on
from tenon_rpc.headers import FORWARDED_FOR, PREFLIGHT, forwarded_for
from tenon_rpc.health import Health
from tenon_rpc.host import Host
from tenon_rpc.requests import check_size
from tenon_rpc.tls import PLAIN, Tls
from tenon_rpc.transport import SERVER_OPTIONS

THREADS: Final = limits.QUEUED_WRITERS + limits.OPEN_STREAMS + 16

_NOTICE_SECONDS = 0.2
"""For peers to act on the news that the port is closing, and for the calls that they had already sent to arrive."""


def listen(host: Host, address: str, tls: Tls = PLAIN) -> "Listener":
    server, credentials = grpc.server(ThreadPoolExecutor(THREADS, "grpc"), options=SERVER_OPTIONS), tls.for_server()
    try:
        port = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
    except RuntimeError:
        raise BootError(f"Cannot listen for gRPC on {address}. Is it in use? Choose another --grpc-port.") from None
    listener = Listener(host, server, port)
    server.start()
    return listener


class Listener:
    """A running gRPC server."""

    def __init__(self, host: Host, server: grpc.Server, port: int) -> None:
        self._host, self._server, self.port = host, server, port
        self._under_way: set[object] = set()

        # Callers' threads wait on peers, so peers' calls have threads that no caller can use up.
        peers = ThreadPoolExecutor(THREADS, "grpc-peer")
        names = []
        for service in (descriptor for name in host.services for descriptor in contracts.descriptors(name)):
            methods = [contracts.methods()[f"/{service.full_name}/{method.name}"] for method in service.methods]
            handlers = {method.descriptor.name: self._handler(method, peers) for method in methods}
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
            names.append(service.full_name)

        # The only RPCs outside the gate. They tell what the protos say, and whether the process can serve.
        self._health = Health(host)
        server.add_generic_rpc_handlers([self._health.handler(ThreadPoolExecutor(THREADS, "grpc-health"))])
        symbols: Any = _Symbols()
        reflection.enable_server_reflection([*names, "grpc.health.v1.Health", reflection.SERVICE_NAME], server, symbols)

    def drain(self, until: float) -> None:
        """Closes the port once the calls under way are answered, or at `until` on the monotonic clock."""
        self._host.stopping.set()
        self._health.publish()
        # The port stays open meanwhile: to check a write of ours, the registry may have to call us back.
        begun = set(self._under_way)
        while not begun.isdisjoint(self._under_way) and time.monotonic() < until:
            time.sleep(0.01)
        if self._health.close():
            time.sleep(_NOTICE_SECONDS)
        self._server.stop(max(until - time.monotonic(), 0)).wait()

    def _handler(self, method: Method, peers: ThreadPoolExecutor) -> "grpc.RpcMethodHandler[bytes, Message]":
        host, under_way = self._host, self._under_way

        def read(data: bytes, context: grpc.ServicerContext) -> tuple[Message, dict[str, str]]:
            headers = _headers(context)
            if method.checks_password:
                peer = unquote(context.peer()).partition(":")[2]  # as in ipv6:%5B::1%5D:4711
                headers[FORWARDED_FOR] = forwarded_for(headers.get(FORWARDED_FOR), peer)
            if len(data) > limits.ANONYMOUS_BODY_BYTES:  # no stranger's is parsed
                host.call(method, method.request_type(), headers | {PREFLIGHT: "1"}, context.time_remaining())
            return _request(method, data), headers

        def unary(data: bytes, context: grpc.ServicerContext) -> Message:
            under_way.add(context)
            try:
                return host.call(method, *read(data, context), context.time_remaining())
            except TenonError as error:
                context.abort_with_status(to_status(error))
            finally:
                under_way.remove(context)

        def stream(data: bytes, context: grpc.ServicerContext) -> Iterator[Message]:
            try:
                yield from host.stream(method, *read(data, context), context.is_active)
            except TenonError as error:
                context.abort_with_status(to_status(error))

        def upload(received: Iterator[bytes], context: grpc.ServicerContext) -> Message:
            under_way.add(context)
            try:
                return host.upload(method, _uploaded(method, received, context), _headers(context))
            except TenonError as error:
                context.abort_with_status(to_status(error))
            finally:
                under_way.remove(context)

        if method.descriptor.client_streaming:
            return grpc.stream_unary_rpc_method_handler(upload, None, method.response_type.SerializeToString)
        streaming = method.descriptor.server_streaming
        behavior: Any = stream if streaming else unary
        if method.internal:
            run_on(peers, behavior)
        make = grpc.unary_stream_rpc_method_handler if streaming else grpc.unary_unary_rpc_method_handler
        return make(behavior, response_serializer=method.response_type.SerializeToString)


def _uploaded(method: Method, received: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Message]:
    """Ends early if the caller goes away, or pauses for too long."""
    while True:
        watchdog = threading.Timer(limits.UPLOAD_PAUSE_SECONDS, context.cancel)  # gRPC has no timeout for one read
        watchdog.start()
        try:
            data = next(received)
        except (StopIteration, grpc.RpcError):
            return
        finally:
            watchdog.cancel()
        yield _request(method, data)


def _request(method: Method, data: bytes) -> Message:
    check_size(method, len(data))
    try:
        return method.request_type.FromString(data)
    except DecodeError:
        raise TenonError(Reason.INVALID_REQUEST, f"The request is no {method.descriptor.input_type.name}.") from None


def _headers(context: grpc.ServicerContext) -> dict[str, str]:
    return {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}


class _Symbols:
    """The descriptor pool, for reflection. The pool's own search by symbol finds no RPC, only its service."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> FileDescriptor:  # noqa: N802
        rpc = contracts.methods().get("/{0}/{2}".format(*symbol.rpartition(".")))
        found: FileDescriptor = descriptor_pool.Default().FindFileContainingSymbol(
            rpc.descriptor.containing_service.full_name if rpc else symbol
        )
        return found
