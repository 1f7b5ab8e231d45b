"""The connections to one service, and the choice among its replicas."""

import itertools
from typing import Any

import grpc

from tenon_rpc.tls import Tls
from tenon_rpc.transport import CLIENT_OPTIONS

_READY, _FAILING = grpc.ChannelConnectivity.READY.value[0], grpc.ChannelConnectivity.TRANSIENT_FAILURE.value[0]


class Replicas:
    """gRPC balances over the addresses of one name. This balances over several names, each with its certificate."""

    def __init__(self, addresses: str, tls: Tls) -> None:
        """`addresses` is `HOST:PORT`, or several with commas between."""
        credentials = tls.for_client()
        self.channels = [
            grpc.secure_channel(target, credentials, CLIENT_OPTIONS)
            if credentials
            else grpc.insecure_channel(target, CLIENT_OPTIONS)
            for target in (f"dns:///{address}" for address in addresses.split(","))
        ]
        self._turns = itertools.count()

    def choose(self) -> int:
        """A place in `channels`: of the connected ones, else of those still connecting, each in its turn."""
        if len(self.channels) == 1:
            return 0
        states = [_state(channel) for channel in self.channels]
        places = (
            [place for place, state in enumerate(states) if state == _READY]
            or [place for place, state in enumerate(states) if state != _FAILING]
            or [0]
        )
        return places[next(self._turns) % len(places)]

    def close(self) -> None:
        for channel in self.channels:
            channel.close()


def _state(channel: Any) -> object:
    """Also wakes an idle channel. The public `subscribe` reports from a thread of its own, and so too late."""
    return channel._channel.check_connectivity_state(True)
