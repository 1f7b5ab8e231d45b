"""The channel under the client's stubs. Each call carries the credential, has a deadline and fails by reason."""

import ipaddress
import math
import random
import re
import ssl
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import grpc
from grpc_status import rpc_status

from tenon_client.errors import Reason, TenonError, error_for
from tenon_model.errors import quoted
from tenon_rpc import contracts
from tenon_rpc.errors import from_rpc_error
from tenon_rpc.headers import MAX_ANSWER_BYTES, REQUEST_ID
from tenon_rpc.replicas import Replicas
from tenon_rpc.request_ids import check_request_id
from tenon_rpc.services import SERVICES
from tenon_rpc.transport import MESSAGE_BYTES

_ADDRESS = re.compile(r"(?:(?P<service>[a-z]+)=)?(?P<target>(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5})", re.ASCII)
_CREDENTIAL = re.compile("[!-~]*")
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6, 2.0, 2.0, 2.0)
"""Seconds before each retry, which together outlast a restart."""
_LONGEST_ASKED_PAUSE = 5
"""A busy server asks for no more. A longer one, as after wrong passwords, is the caller's to decide on."""
_FIRST_CONTACT_RETRIES = 2
"""While an address has never answered, it is more likely wrong than down."""


class Connection:
    """A gRPC channel to Tenon that adds the credential and a deadline to each call."""

    def __init__(
        self, server: str, credential: str, tls: bool | None, ca_file: str | Path | None, timeout: float | None
    ) -> None:
        if tls is False and ca_file:
            raise error_for(
                Reason.INVALID_REQUEST, "A CA file is for TLS, which is switched off. Give one or the other."
            )
        self.credential, self._timeout = credential, timeout
        self._routes: dict[str, _Route] = {}
        for part in server.split(","):
            match = _ADDRESS.fullmatch(part.strip())
            if not match or match["service"] not in (None, *SERVICES):
                message = f"{quoted(part)} is no gRPC address. Write HOST:PORT, as in 127.0.0.1:50051."
                raise error_for(Reason.INVALID_REQUEST, message)
            secure = bool(ca_file) or not is_loopback(match["target"]) if tls is None else tls
            service = match["service"] or ""
            self._routes[service] = _Route(service, match["target"], _roots(ca_file) if secure else None)

    @property
    def credential(self) -> str:
        return self._credential

    @credential.setter
    def credential(self, value: str) -> None:
        if not _CREDENTIAL.fullmatch(value.strip()):
            raise error_for(Reason.UNAUTHENTICATED, "The credential has characters that no token or key has.")
        self._credential = value.strip()

    def for_stubs(self) -> grpc.Channel:
        """A generated stub uses `unary_unary`, `unary_stream` and `stream_unary` of its channel, and nothing else."""
        return cast(grpc.Channel, self)

    def unary_unary(self, path: str, **serializers: Any) -> Callable[..., Any]:
        def call(request: Any, *, metadata: Iterable[tuple[str, str]] = ()) -> Any:
            method, headers = contracts.methods()[path], dict(metadata)
            if method.takes_request_id:
                headers.setdefault(REQUEST_ID, str(uuid.uuid4()))
            try:
                return self._retrying(method, serializers, request, headers)
            except TenonError as error:
                if method.takes_request_id and error.reason.http_status >= 500:
                    error.details["requestId"] = headers[REQUEST_ID]
                raise

        return call

    def unary_stream(self, path: str, **serializers: Any) -> Callable[[Any], Iterator[Any]]:
        def call(request: Any) -> Iterator[Any]:
            method = contracts.methods()[path]
            route = self._route(method.service)
            responses = route.replicas.choose().unary_stream(path, **serializers)(request, None, self._metadata())
            try:
                yield from responses
            except grpc.RpcError as error:
                raise route.translated(error, method) from None
            finally:
                responses.cancel()

        return call

    def stream_unary(self, path: str, **serializers: Any) -> Callable[[Iterator[Any]], Any]:
        def call(requests: Iterator[Any]) -> Any:
            method = contracts.methods()[path]
            route = self._route(method.service)
            try:
                return route.replicas.choose().stream_unary(path, **serializers)(requests, None, self._metadata())
            except grpc.RpcError as error:
                raise route.translated(error, method) from None

        return call

    def close(self) -> None:
        for route in self._routes.values():
            route.close()

    def _retrying(self, method: contracts.Method, serializers: Any, request: Any, headers: dict[str, str]) -> Any:
        """All attempts share one deadline. A write that a repeat could double gets a single one."""
        deadline, route = time.monotonic() + (self._timeout or method.timeout), self._route(method.service)
        pauses = list(_PAUSES if route.has_answered else _PAUSES[:_FIRST_CONTACT_RETRIES])
        while True:
            send = self._route(method.service).replicas.choose().unary_unary(method.path, **serializers)
            try:
                response = send(request, deadline - time.monotonic(), (*self._metadata(), *headers.items()))
            except grpc.RpcError as failure:
                error = route.translated(failure, method)
            else:
                route.has_answered = True
                return response
            repeatable = method.safe_to_repeat or method.takes_request_id
            asked = error.details.get("retryAfterSeconds", math.inf)  # such a refusal has stored nothing
            if pauses and asked <= _LONGEST_ASKED_PAUSE:
                pause = asked + pauses.pop(0) * random.random()
            elif pauses and repeatable and error.reason is Reason.SERVICE_UNAVAILABLE:
                pause = pauses.pop(0) * random.uniform(0.75, 1)  # so that clients do not all return at once
            else:
                raise error
            if time.monotonic() + pause >= deadline:
                raise error
            time.sleep(pause)

    def _route(self, service: str) -> "_Route":
        route = self._routes.get(service) or self._routes.get("")
        if route is None:
            raise error_for(Reason.INVALID_REQUEST, f"The server's address lacks a part {service}=HOST:PORT.")
        if route.closed:
            raise error_for(Reason.INVALID_REQUEST, "The client is closed.")
        return route

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        credential = (("authorization", f"Bearer {self._credential}"),) if self._credential else ()
        return (*credential, (MAX_ANSWER_BYTES, str(MESSAGE_BYTES)))


class _Route:
    def __init__(self, service: str, address: str, roots: grpc.ChannelCredentials | None) -> None:
        self._address, self._secure, self.closed = address, roots is not None, False
        self.replicas = Replicas(service, address, roots)
        self.has_answered = False

    def close(self) -> None:
        self.closed = True
        self.replicas.close()

    def translated(self, error: grpc.RpcError, method: contracts.Method) -> TenonError:
        known = from_rpc_error(error, service := method.service)
        if known.reason is not Reason.SERVICE_UNAVAILABLE or rpc_status.from_call(error):  # type: ignore[arg-type]
            return error_for(known.reason, known.message, **known.details)
        if error.code() is grpc.StatusCode.UNIMPLEMENTED:
            message = f"{self._address} does not serve this call of the {service} service. Is it the right address?"
            return error_for(Reason.NOT_IMPLEMENTED, message)
        remedy = "repeat it only with the same request id" if method.takes_request_id else "look before you repeat it"
        caution = "" if method.safe_to_repeat else f" A write may still have landed, so {remedy}."
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"{self._address} did not answer in time.{caution}"
        else:
            how = "with" if self._secure else "without"
            message = (
                f"No answer from {self._address}, called {how} TLS. Is Tenon's gRPC port there?{caution} "
                f"({error.details()})"
            )
        return error_for(Reason.SERVICE_UNAVAILABLE, message)


def with_request_id(request_id: str | None) -> tuple[tuple[str, str], ...]:
    """The metadata of a write. Without an id of the caller's, the connection makes one."""
    try:
        return () if request_id is None else ((REQUEST_ID, check_request_id(request_id)),)
    except TenonError as error:
        raise error_for(error.reason, error.message) from None


def is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0]
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _roots(ca_file: str | Path | None) -> grpc.ChannelCredentials:
    """gRPC by itself trusts a bundle of its own, which lacks the authorities that were added to the system."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        listed = "".join(map(ssl.DER_cert_to_PEM_cert, context.get_ca_certs(binary_form=True))).encode()
        return grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else listed or None)
    except OSError as error:
        raise error_for(
            Reason.INVALID_REQUEST, f"Cannot read {ca_file} as PEM certificates: {error.strerror}."
        ) from None
