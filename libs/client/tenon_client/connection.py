"""The channel under the client's stubs. Each call carries the credential, has a deadline and fails by reason."""

import ipaddress
import re
import ssl
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import grpc
from grpc_status import rpc_status

from tenon_client.errors import Reason, TenonError, error_for
from tenon_model.errors import quoted
from tenon_rpc import contracts
from tenon_rpc.errors import from_rpc_error
from tenon_rpc.replicas import Replicas

_ADDRESS = re.compile(r"(?:(?P<service>[a-z]+)=)?(?P<target>(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5})", re.ASCII)
_CREDENTIAL = re.compile("[!-~]*")
_SAFE_TO_REPEAT = ("SignIn", "QueryRecords")  # although REST serves them as a POST


class Connection:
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
            found = _ADDRESS.fullmatch(part.strip())
            if not found or found["service"] not in (None, *contracts.SERVICES):
                message = f"{quoted(part)} is no gRPC address. Write HOST:PORT, as in 127.0.0.1:50051."
                raise error_for(Reason.INVALID_REQUEST, message)
            secure = bool(ca_file) or not is_loopback(found["target"]) if tls is None else tls
            service = found["service"] or ""
            self._routes[service] = _Route(service, found["target"], _roots(ca_file) if secure else None)

    @property
    def credential(self) -> str:
        return self._credential

    @credential.setter
    def credential(self, value: str) -> None:
        if not _CREDENTIAL.fullmatch(value.strip()):
            raise error_for(Reason.UNAUTHENTICATED, "The credential has characters that no token or key has.")
        self._credential = value.strip()

    def for_stubs(self) -> grpc.Channel:
        """A generated stub uses `unary_unary` and `unary_stream` of its channel, and nothing else."""
        return cast(grpc.Channel, self)

    def unary_unary(self, path: str, **serializers: Any) -> Callable[[Any], Any]:
        def call(request: Any) -> Any:
            method = contracts.methods()[path]
            route, seconds = self._route(method.service), self._timeout or method.timeout
            try:
                return route.replicas.choose().unary_unary(path, **serializers)(request, seconds, self._metadata())
            except grpc.RpcError as error:
                raise route.translated(error, method) from None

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

    def close(self) -> None:
        for route in self._routes.values():
            route.close()

    def _route(self, service: str) -> "_Route":
        route = self._routes.get(service) or self._routes.get("")
        if route is None:
            raise error_for(Reason.INVALID_REQUEST, f"The server's address lacks a part {service}=HOST:PORT.")
        if route.closed:
            raise error_for(Reason.INVALID_REQUEST, "The client is closed.")
        return route

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        return (("authorization", f"Bearer {self._credential}"),) if self._credential else ()


class _Route:
    def __init__(self, service: str, address: str, roots: grpc.ChannelCredentials | None) -> None:
        self._address, self._secure, self.closed = address, roots is not None, False
        self.replicas = Replicas(service, address, roots)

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
        writes = method.may_write and method.descriptor.name not in _SAFE_TO_REPEAT
        caution = " A write may still have landed, so look before you repeat it." if writes else ""
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"{self._address} did not answer in time.{caution}"
        else:
            how = "with" if self._secure else "without"
            message = (
                f"No answer from {self._address}, called {how} TLS. Is Tenon's gRPC port there?{caution} "
                f"({error.details()})"
            )
        return error_for(Reason.SERVICE_UNAVAILABLE, message)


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
