"""All that Tenon uses of grpcio beyond its public interface.

pyproject.toml holds grpcio to the versions on which `tests/rpc/test_grpcio_hooks.py` has passed.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import grpc

_STATES = {state.value[0]: state for state in grpc.ChannelConnectivity}


def connectivity(channel: Any, *, wake: bool = True) -> grpc.ChannelConnectivity:
    """A channel's state at this instant. The public `subscribe` reports from a thread of its own, and so too late.

    With `wake`, an idle channel begins to connect.
    """
    return _STATES[channel._channel.check_connectivity_state(wake)]


def on_start(send: Any, started: Callable[[Callable[[], None]], object]) -> None:
    """Gives `started` a function that cancels a blocking call of `send`, from any thread. It does nothing later."""
    start = send._channel.segregated_call

    def segregated_call(*arguments: Any) -> Any:
        call = start(*arguments)
        started(partial(call.cancel, grpc.StatusCode.CANCELLED.value[0], "Cancelled"))
        return call

    send._channel = SimpleNamespace(segregated_call=segregated_call)
