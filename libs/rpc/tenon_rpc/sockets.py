"""Keeps clients from using up the process's file descriptors."""

import ipaddress
import os
import resource
import socket
from collections import defaultdict
from contextlib import suppress

from tenon_model import limits


def raise_descriptor_limit() -> None:
    """The usual soft limit of 1,024 is for programs that use `select`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 3 * limits.CONNECTIONS)), hard))


def connection_limit() -> int:
    """Of one port. A third of the descriptors stays for databases, peers and files."""
    return min(limits.CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3)


def source_of(address: str) -> str:
    """An IPv6 host can choose any address of its /64."""
    if ":" not in address:
        return address
    parsed = ipaddress.IPv6Address(address.partition("%")[0])
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((parsed, 64), strict=False))


def shed_excess(port: int) -> None:
    """Ends the connections to `port` that a source holds beyond half of the limit.

    gRPC accepts connections by itself, and can only bound their total.
    """
    share, descriptors = connection_limit() // 2, os.listdir("/dev/fd")  # noqa: PTH208
    if len(descriptors) <= share:
        return
    held: dict[str, int] = defaultdict(int)
    for descriptor in sorted(map(int, descriptors)):  # the lowest are mostly the oldest, and stay
        with suppress(OSError):  # it is closed by now, not connected, or no socket
            connection = socket.socket(fileno=descriptor)  # not a copy, whose closing would drop SQLite's file locks
            try:
                if connection.family in (socket.AF_INET, socket.AF_INET6) and connection.getsockname()[1] == port:
                    held[source := source_of(connection.getpeername()[0])] += 1
                    if held[source] > share:
                        _shut_down(connection, port)
            finally:
                connection.detach()


def _shut_down(connection: socket.socket, port: int) -> None:
    with socket.socket(
        fileno=os.dup(connection.fileno())
    ) as pinned:  # the descriptor's number may pass to another connection at any moment
        if pinned.getsockname()[1] == port:
            pinned.shutdown(socket.SHUT_RDWR)
