"""gRPC's own settings, for both ends of a connection."""

import json
from collections.abc import Collection
from typing import Final

from tenon_model import limits

MESSAGE_BYTES: Final = 4 * limits.BODY_BYTES
"""The largest message that Tenon's own channels receive."""
DEFAULT_MESSAGE_BYTES: Final = 4 * 1024 * 1024
"""The same of a channel with gRPC's defaults."""

ACCEPTING: Final = "tenon.accepting"
"""A name in gRPC's health service that is SERVING until the process is about to close its port.

Clients balance by it, and so do peers while no replica is ready: metadata is not until the registry has called it.
"""


def accepting(service: str) -> str:
    """As ACCEPTING, but known only to a process that runs `service`. An address can pass to another service."""
    return f"{ACCEPTING}.{service}" if service else ACCEPTING


_BOTH_ENDS: Final = (
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
)

_CLIENT: Final = (
    *_BOTH_ENDS,
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    ("grpc.max_metadata_size", 1024 * 1024),  # an error's trailer lists many issues
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # A replica that hangs, or whose machine is gone, closes no connection. It is dropped when it misses a ping.
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 6000),
    ("grpc.http2.ping_timeout_ms", 6000),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.enable_http_proxy", 0),
    # Two channels that begin to check the health of one shared connection in the same instant crash the process.
    ("grpc.use_local_subchannel_pool", 1),
)

_SERVER: Final = (
    *_BOTH_ENDS,
    ("grpc.max_metadata_size", limits.HEADER_BYTES),
    ("grpc.per_message_decompression", 0),  # tenon_rpc.receiving inflates, within the caller's limit
    ("grpc.http2.bdp_probe", 0),  # or a call could send megabytes before its message is asked for
    # By default gRPC cancels calls at random, whoever made them, once 1,000 have arrived faster than they are taken.
    ("grpc.server.max_pending_requests", 2 * limits.OPEN_STREAMS),
    ("grpc.server.max_pending_requests_hard_limit", 2 * limits.OPEN_STREAMS),
    ("grpc.server_handshake_timeout_ms", 1000 * limits.ARRIVAL_SECONDS),
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_time_ms", 60_000),  # frees the streams of a caller that has vanished
    # A caller looks a name up again only when it reconnects, so this is how it finds new replicas. Open calls go on.
    ("grpc.max_connection_age_ms", 60_000),
)


def server_options(services: Collection[str], connections: int) -> tuple[tuple[str, int], ...]:
    """An artifact at the limit grows on its way to a registry that runs apart. Nothing else may pass a body's limit."""
    largest = MESSAGE_BYTES if set(services) == {"registry"} else limits.BODY_BYTES + 2 * 1024 * 1024
    own = {"grpc.max_receive_message_length": largest, "grpc.max_allowed_incoming_connections": connections}
    return (*_SERVER, *own.items())


def client_options(health_name: str) -> tuple[tuple[str, int | str], ...]:
    """For a channel that calls only the addresses at which `health_name` is SERVING."""
    config = {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": health_name}}
    return (*_CLIENT, ("grpc.service_config", json.dumps(config)))
