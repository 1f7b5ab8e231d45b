"""gRPC's own settings, the same for both ends of a connection."""

from typing import Final

from tenon_model import limits

# An artifact at the limit grows on its way to the registry, and an error's trailer lists many issues.
MESSAGE_OPTIONS: Final = (
    ("grpc.max_receive_message_length", 4 * limits.BODY_BYTES),
    ("grpc.max_metadata_size", 1024 * 1024),
)

CLIENT_OPTIONS: Final = (
    *MESSAGE_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.lb_policy_name", "round_robin"),  # over the replicas that a name resolves to
    ("grpc.enable_http_proxy", 0),
)

SERVER_OPTIONS: Final = (
    *MESSAGE_OPTIONS,
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
)
