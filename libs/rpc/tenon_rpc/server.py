"""Puts a host's services on a gRPC port, with reflection and health."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Final

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from tenon_model import limits
from tenon_model.errors import BootError, Reason, TenonError
from tenon_rpc import contracts
from tenon_rpc.contracts import Method
from tenon_rpc.errors import to_status
from tenon_rpc.host import Host
from tenon_rpc.requests import check_size
from tenon_rpc.transport import SERVER_OPTIONS

THREADS: Final = limits.QUEUED_WRITERS + limits.OPEN_STREAMS + 16


def listen(host: Host, address: str) -> tuple[grpc.Server, int]:
    """The started server and its port."""
    server = grpc.server(ThreadPoolExecutor(THREADS, "grpc"), options=SERVER_OPTIONS)
    # Callers' threads wait on peers, so peers' calls have threads that no caller can use up.
    peers = ThreadPoolExecutor(THREADS, "grpc-peer")
    names = []
    for service in (descriptor for name in host.services for descriptor in contracts.descriptors(name)):
        methods = [contracts.methods()[f"/{service.full_name}/{method.name}"] for method in service.methods]
        handlers = {method.descriptor.name: _handler(host, method, peers) for method in methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
        names.append(service.full_name)

    # The only RPCs outside the gate. They tell what the protos say, and whether the process can serve.
    health_pb2_grpc.add_HealthServicer_to_server(_Health(host), server)
    reflection.enable_server_reflection([*names, "grpc.health.v1.Health", reflection.SERVICE_NAME], server)

    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise BootError(f"Cannot listen for gRPC on {address}. Is it in use? Choose another --grpc-port.") from None
    server.start()
    return server, port


def _handler(host: Host, method: Method, peers: ThreadPoolExecutor) -> "grpc.RpcMethodHandler[bytes, Message]":
    def unary(data: bytes, context: grpc.ServicerContext) -> Message:
        try:
            return host.call(method, _request(method, data), _headers(context), context.time_remaining())
        except TenonError as error:
            context.abort_with_status(to_status(error))

    def stream(data: bytes, context: grpc.ServicerContext) -> Iterator[Message]:
        try:
            yield from host.stream(method, _request(method, data), _headers(context), context.is_active)
        except TenonError as error:
            context.abort_with_status(to_status(error))

    streaming = method.descriptor.server_streaming
    behavior: Any = stream if streaming else unary
    if method.internal:
        behavior.experimental_thread_pool = peers
    make = grpc.unary_stream_rpc_method_handler if streaming else grpc.unary_unary_rpc_method_handler
    return make(behavior, response_serializer=method.response_type.SerializeToString)


def _request(method: Method, data: bytes) -> Message:
    check_size(method, len(data))
    try:
        return method.request_type.FromString(data)
    except DecodeError:
        raise TenonError(Reason.INVALID_REQUEST, f"The request is no {method.descriptor.input_type.name}.") from None


def _headers(context: grpc.ServicerContext) -> dict[str, str]:
    return {name: value for name, value in context.invocation_metadata() if isinstance(value, str)}


class _Health(health_pb2_grpc.HealthServicer):
    """Asks each time, so that the answer is true now. The empty name stands for the whole process."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._names = {"": list(host.services)} | {name: [name] for name in host.services}
        for name in host.services:
            self._names |= {descriptor.full_name: [name] for descriptor in contracts.descriptors(name)}

    def Check(  # noqa: N802
        self, request: health_pb2.HealthCheckRequest, context: grpc.ServicerContext
    ) -> health_pb2.HealthCheckResponse:
        if request.service not in self._names:
            context.abort(grpc.StatusCode.NOT_FOUND, "This process runs no such service.")
        serving = all(self._host.healthy(name) for name in self._names[request.service])
        return health_pb2.HealthCheckResponse(status="SERVING" if serving else "NOT_SERVING")
