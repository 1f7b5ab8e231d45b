"""Streams that carry small unary calls between busy processes, at under half the cost of a gRPC call for each.

A stream is tied to one replica, so it is short-lived. Balancing, health and the bounds on slow senders then hold as
they do for single calls, at most that much later.
"""

from typing import Final

SERVICE_NAME: Final = "tenon.api.v1.CallStreamService"
METHOD_NAME: Final = "Carry"
LIFE_SECONDS: Final = 0.5
"""After which a stream takes no further call."""
