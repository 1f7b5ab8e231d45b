"""The channel under every stub. It reaches a service in this process by a function call, and any other by gRPC.

Either way the call passes the gate, has a deadline, and fails with a TenonError.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import islice
from typing import Any, cast

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tenon_model.admission import context, requesters
from tenon_model.admission.interpreter import yield_after, yielding
from tenon_model.errors import Reason, TenonError
from tenon_rpc import contracts, deadlines, restore_fence
from tenon_rpc.call_streams.sending import Answer, CallStreams
from tenon_rpc.classification import presumed_requester, remember
from tenon_rpc.contracts import Method
from tenon_rpc.errors import from_rpc_error
from tenon_rpc.hang_ups import call_while_wanted
from tenon_rpc.headers import REQUESTER, SERVICE_TOKEN, credential
from tenon_rpc.host import Host
from tenon_rpc.registry_cache import CACHED_METHODS, RegistryResponseCache
from tenon_rpc.replicas import Replicas
from tenon_rpc.tls import PLAIN, Tls

Metadata = Iterable[tuple[str, str]]
_HEALTH_SECONDS = 2.0
_UNTRACED: AbstractContextManager[Mapping[str, str]] = nullcontext({})


class Channel:
    """A channel to every service, in this process or another."""

    def __init__(
        self, host: Host | None, addresses: Mapping[str, str], service_token: str = "", tls: Tls = PLAIN
    ) -> None:
        """`addresses` has the services that `host` does not run. The token goes only to RPCs declared internal."""
        self._host = host
        self._telemetry = host.telemetry if host else None
        self._token = service_token
        self._remote = {
            name: Replicas(name, address, tls.for_client(), prefer_ready=host is not None)
            for name, address in addresses.items()
        }
        self._streams = {
            (name, internal): CallStreams({SERVICE_TOKEN: service_token} if internal else {})
            for name in (addresses if host else ())
            for internal in (False, True)
        }

    def for_stubs(self) -> grpc.Channel:
        """A generated stub uses `unary_unary`, `unary_stream` and `stream_unary` of its channel, and nothing else."""
        return cast(grpc.Channel, self)

    def unary_unary(self, path: str, **_serializers: object) -> Callable[..., Any]:
        method = contracts.methods()[path]
        own = self._own_headers(method)
        if method.service not in self._remote:
            call = self._local.call
            return lambda request, timeout=None, metadata=(): call(method, request, own | dict(metadata), timeout)

        replicas, (serialize, parse) = self._remote[method.service], _serializers_of(method)
        streams = self._streams.get((method.service, bool(own)))

        def remote(request: Message, timeout: float | None = None, metadata: Metadata = ()) -> Message:
            def send(wanted: Callable[[], bool]) -> Answer:
                call = path, serialize(request), seconds, sent, wanted
                return replicas.call(lambda on: (streams and streams.call(on, *call)) or _alone(on, *call))

            seconds = deadlines.remaining(timeout or method.timeout)
            with self._telemetry.calling(method) if self._telemetry else _UNTRACED as trace:
                sent = _sent(own, trace, metadata)
                try:
                    if own or self._host is None or self._host.services:
                        return parse(send(_always).response)
                    return parse(_relay(self._host, send, sent))
                except grpc.RpcError as error:
                    raise self._translated(error, method) from None

        # Only a peer may skip the gate, which would admit it by its token alone.
        return RegistryResponseCache(method, remote) if own and path in CACHED_METHODS else remote

    def unary_stream(self, path: str, **_serializers: object) -> Callable[..., Any]:
        method = contracts.methods()[path]
        own = self._own_headers(method)
        if method.service not in self._remote:
            stream = self._local.stream
            return lambda request, timeout=None, metadata=(): stream(method, request, own | dict(metadata))

        replicas, serializers = self._remote[method.service], _serializers_of(method)

        def remote(request: Message, timeout: float | None = None, metadata: Metadata = ()) -> Iterator[Message]:
            def begin(channel: grpc.Channel) -> tuple[list[Message], Iterator[Message]]:
                responses = channel.unary_stream(path, *serializers)(request, seconds, _sent(own, trace, metadata))
                opened.callback(responses.cancel)
                return list(islice(responses, 1)), responses

            seconds = deadlines.remaining(method.timeout) if method.internal else timeout
            with self._telemetry.calling(method) if self._telemetry else _UNTRACED as trace, ExitStack() as opened:
                try:
                    first, rest = replicas.call(begin)
                    while first:
                        yield first.pop()
                    yield from rest
                except grpc.RpcError as error:
                    raise self._translated(error, method) from None

        return remote

    def stream_unary(self, path: str, **_serializers: object) -> Callable[..., Any]:
        method = contracts.methods()[path]
        own = self._own_headers(method)
        if method.service not in self._remote:
            upload = self._local.upload
            return lambda requests, timeout=None, metadata=(): upload(method, requests, own | dict(metadata))

        replicas, serializers = self._remote[method.service], _serializers_of(method)

        def remote(requests: Iterator[Message], timeout: float | None = None, metadata: Metadata = ()) -> Message:
            send = replicas.choose().stream_unary(path, *serializers)
            with self._telemetry.calling(method) if self._telemetry else _UNTRACED as trace:
                try:
                    return send(requests, timeout, _sent(own, trace, metadata))
                except grpc.RpcError as error:
                    raise self._translated(error, method) from None

        return remote

    def healthy(self, service: str) -> bool:
        if service not in self._remote:
            return self._local.healthy(service)
        request = health_pb2.HealthCheckRequest(service=service)
        health: Any = health_pb2_grpc.HealthStub(self._remote[service].choose())
        try:
            answer = health.Check(request, timeout=_HEALTH_SECONDS)
        except grpc.RpcError:
            return False
        return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)

    def close(self) -> None:
        for streams in self._streams.values():
            streams.close()
        for replicas in self._remote.values():
            replicas.close()

    @property
    def _local(self) -> Host:
        assert self._host is not None, "a channel without a host needs the address of every service it calls"
        return self._host

    def _own_headers(self, method: Method) -> dict[str, str]:
        return {SERVICE_TOKEN: self._token} if method.internal and self._token else {}

    def _translated(self, error: grpc.RpcError, method: Method) -> TenonError:
        translated = from_rpc_error(error, method.service, may_write=method.may_write)
        if translated.reason is Reason.UNAUTHENTICATED and self._own_headers(method):
            # The fault is the deployment's. Passed on as it is, it would tell a signed-in user to sign in.
            message = f"The {method.service} service refused this service's token. All need the same OS_SERVICE_TOKEN."
            return TenonError(Reason.SERVICE_UNAVAILABLE, message)
        return translated


def _relay(gateway: Host, send: Callable[[Callable[[], bool]], Answer], metadata: Metadata) -> bytes:
    """A gateway on its own has no gate. It learns each credential's requester from the services' answers."""
    headers, wanted = dict(metadata), context.wanted.get()
    with gateway.admission.in_flight.take(requester=presumed_requester(headers)):
        try:
            response, requester = send(wanted)
        except grpc.RpcError as error:
            _learn_requester(headers, _requester_in(error.trailing_metadata()))
            if error.code() is grpc.StatusCode.CANCELLED and not wanted():
                raise TenonError(Reason.SERVICE_UNAVAILABLE, "The client has gone.") from None
            raise
    _learn_requester(headers, requester)
    return response


def _alone(
    channel: grpc.Channel,
    path: str,
    request: bytes,
    seconds: float,
    metadata: tuple[tuple[str, str], ...],
    wanted: Callable[[], bool],
) -> Answer:
    """As `CallStreams.call`, in a gRPC call of its own."""
    send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
    if wanted is _always:
        return Answer(send(request, seconds, metadata), "")
    response, call = call_while_wanted(send, request, seconds, metadata)
    return Answer(response, _requester_in(call.trailing_metadata()))


def _always() -> bool:
    return True


def _requester_in(trailers: Iterable[Any] | None) -> str:
    return next((str(value) for name, value in trailers or () if name == REQUESTER), "")


def _learn_requester(headers: Mapping[str, str], requester: str) -> None:
    if requester:
        remember(credential(headers), requesters.parse(requester))


def _sent(own: Mapping[str, str], trace: Mapping[str, str], metadata: Metadata) -> tuple[tuple[str, str], ...]:
    return (*own.items(), *trace.items(), *restore_fence.seen().items(), *metadata)


def _serializers_of(method: Method) -> tuple[Callable[[Message], bytes], Callable[[bytes], Message]]:
    def parse(data: bytes) -> Message:
        yield_after(len(data))  # gRPC has just joined its pieces
        response = method.response_type.FromString(data)
        yield_after(len(data))
        return response

    return lambda request: yielding(request.SerializeToString()), parse
