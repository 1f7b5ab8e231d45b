"""`tenon admin probe`: a container's health check. It runs every few seconds, so it imports little."""

import os
import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from tenon_model.errors import Reason, TenonError

_LOOPBACK = "127.0.0.1"
_SECONDS = 4


def probe(http_port: int | None, grpc_port: int | None) -> None:
    """Raises unless the process on this machine that has these ports is ready."""
    certificate = os.environ.get("OS_TLS_CERT_FILE")
    try:
        problem = (http_port is not None and _ask_http(http_port, bool(certificate))) or (
            grpc_port is not None and _ask_grpc(grpc_port, Path(certificate).read_bytes() if certificate else None)
        )
    except (OSError, HTTPException) as error:
        problem = str(error)
    if problem:
        raise TenonError(Reason.SERVICE_UNAVAILABLE, f"Not ready: {problem}")


def _ask_http(port: int, tls: bool) -> str | None:
    if tls:  # the certificate is for the name that others use, and the request carries nothing to protect
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection: HTTPConnection = HTTPSConnection(_LOOPBACK, port, timeout=_SECONDS, context=context)
    else:
        connection = HTTPConnection(_LOOPBACK, port, timeout=_SECONDS)
    with closing(connection):
        connection.request("GET", "/api/v1/ready")
        answer = connection.getresponse()
        return None if answer.status == 200 else f"{answer.status} {answer.read(500).decode(errors='replace')}"


def _ask_grpc(port: int, certificate: bytes | None) -> str | None:
    import grpc
    from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
    from grpc_health.v1.health_pb2_grpc import HealthStub

    address = f"{_LOOPBACK}:{port}"
    options: list[tuple[str, Any]] = [("grpc.enable_http_proxy", 0)]
    if certificate:  # gRPC always verifies, so this expects the process's own certificate, under a name that it has
        options.append(("grpc.ssl_target_name_override", _a_name_in(certificate)))
        channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(certificate), options)
    else:
        channel = grpc.insecure_channel(address, options)
    with channel:
        health: Any = HealthStub(channel)
        try:
            status = health.Check(HealthCheckRequest(), timeout=_SECONDS).status
        except grpc.RpcError as error:
            return error.details()
    return None if status == HealthCheckResponse.SERVING else "NOT_SERVING"


def _a_name_in(certificate: bytes) -> str:
    from cryptography import x509

    extensions = x509.load_pem_x509_certificate(certificate).extensions
    listed = (name for each in extensions if isinstance(each.value, x509.SubjectAlternativeName) for name in each.value)
    names = (str(name.value) for name in listed if isinstance(name, x509.DNSName | x509.IPAddress))
    return next(names, _LOOPBACK).replace("*", "any")
