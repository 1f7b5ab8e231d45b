"""The HTTP port."""

import socket

from tenon_model.errors import BootError


def claim_port(host: str, port: int) -> int:
    """Fails early if the port is taken. It is not held, so that no client waits on a process that is starting."""
    with listen(host, port) as probe:
        return int(probe.getsockname()[1])


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096, dualstack_ipv6=host == "::")
    except OSError as error:
        raise BootError(f"Cannot listen for HTTP on {host}:{port}: {error.strerror}. See --http-port.") from None
