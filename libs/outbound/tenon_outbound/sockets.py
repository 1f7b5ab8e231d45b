"""Connections on which a whole exchange has one deadline, however slowly the other side drips its bytes."""

import functools
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from tenon_outbound.policy import Address, address_of


def seconds_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


class _Socket(socket.socket):
    deadline: float

    def recv_into(self, *arguments: Any) -> int:
        self.settimeout(seconds_until(self.deadline))
        return super().recv_into(*arguments)

    def send(self, *arguments: Any) -> int:
        self.settimeout(seconds_until(self.deadline))
        return super().send(*arguments)

    def sendall(self, *arguments: Any) -> None:
        self.settimeout(seconds_until(self.deadline))
        super().sendall(*arguments)


class _TlsSocket(_Socket, ssl.SSLSocket):
    pass


def resolve(host: str, deadline: float) -> list[Address]:
    if (address := address_of(host)) is not None:
        return [address]
    answer = Future[list[Any]]()

    def look_up() -> None:
        try:
            answer.set_result(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        except (OSError, UnicodeError) as error:
            answer.set_exception(socket.gaierror(str(error)))

    # The resolver takes no time limit.
    threading.Thread(target=look_up, name="resolver", daemon=True).start()
    found = (address_of(entry[4][0]) for entry in answer.result(seconds_until(deadline)))
    return list(dict.fromkeys(address for address in found if address is not None))


def dial(addresses: Sequence[Address], port: int, deadline: float) -> socket.socket:
    """A connection to the first that answers. Each gets a share of the time, so a silent one leaves some over."""
    failure: OSError = socket.gaierror("no address")
    for tried, address in enumerate(addresses):
        patience = seconds_until(deadline) / min(len(addresses) - tried, 4)
        try:
            plain = socket.create_connection((str(address), port), patience)
        except OSError as error:
            failure = error
        else:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection = _Socket(fileno=plain.detach())
            connection.deadline = deadline
            return connection
    raise failure


def secured(connection: socket.socket, host: str, deadline: float) -> socket.socket:
    """The connection under TLS, once its certificate has proved the host. It takes the plain one's place."""
    with connection:
        connection.settimeout(seconds_until(deadline))
        wrapped = tls_context().wrap_socket(connection, server_hostname=host.removesuffix("."))
    assert isinstance(wrapped, _TlsSocket)
    wrapped.deadline = deadline
    return wrapped


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, or those in `SSL_CERT_FILE`."""
    context = ssl.create_default_context()
    context.sslsocket_class = _TlsSocket
    return context


def describe(error: BaseException) -> str:
    """What went wrong, to follow "The host". It quotes nothing that was sent."""
    if isinstance(error, TimeoutError):
        return "did not answer in time"
    if isinstance(error, socket.gaierror):
        return "was not found in DNS"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"has a certificate that cannot be trusted ({error.verify_message.partition(',')[0]})"
    if isinstance(error, ssl.SSLError):
        return f"failed in TLS ({error.reason})"
    if isinstance(error, OSError) and error.strerror:
        return f"could not be reached ({error.strerror})"
    if cause := error.__cause__ or error.__context__:
        return describe(cause)
    return "broke off, or gave an answer that cannot be read"
