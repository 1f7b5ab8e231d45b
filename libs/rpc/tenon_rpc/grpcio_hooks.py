"""All that Tenon uses of grpcio beyond its public interface.

pyproject.toml holds grpcio to the versions on which `tests/rpc/test_grpcio_hooks.py` has passed.
"""

from typing import Any

import grpc

_STATES = {state.value[0]: state for state in grpc.ChannelConnectivity}


def connectivity(channel: Any, *, wake: bool = True) -> grpc.ChannelConnectivity:
    """A channel's state at this instant. The public `subscribe` reports from a thread of its own, and so too late.

    With `wake`, an idle channel begins to connect.
    """
    return _STATES[channel._channel.check_connectivity_state(wake)]
