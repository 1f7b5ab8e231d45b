"""All that Tenon uses of grpcio beyond its public interface.

pyproject.toml holds grpcio to the versions on which `tests/rpc/test_grpcio_hooks.py` has passed.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

_STATES = {state.value[0]: state for state in grpc.ChannelConnectivity}


def connectivity(channel: Any, *, wake: bool = True) -> grpc.ChannelConnectivity:
    """A channel's state at this instant. The public `subscribe` reports from a thread of its own, and so too late.

    With `wake`, an idle channel begins to connect.
    """
    return _STATES[channel._channel.check_connectivity_state(wake)]


def run_on(threads: ThreadPoolExecutor, behavior: Callable[..., Any]) -> None:
    """Has the server run this handler function on `threads`, rather than on its own."""
    vars(behavior)["experimental_thread_pool"] = threads


def stream_by_callback(behavior: Callable[..., Any]) -> None:
    """Gives a streaming handler function a third argument, which sends a response, or ends the stream with None.

    The stream stays open when the function returns, and so holds no thread.
    """
    vars(behavior)["experimental_non_blocking"] = True
