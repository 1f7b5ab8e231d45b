"""The connections to one service, and the choice among its replicas."""

import itertools
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import grpc

from tenon_rpc.grpcio_hooks import connectivity, was_never_sent
from tenon_rpc.transport import accepting, client_options

T = TypeVar("T")

_READY, _FAILING = grpc.ChannelConnectivity.READY, grpc.ChannelConnectivity.TRANSIENT_FAILURE
_SCHEME = "dns:///"  # or gRPC would take a host named `unix` for a scheme
_REDIAL_SECONDS = 0.5
_ATTEMPTS_AT_ONCE = 20
"""So an attempt that neither connects nor fails has ten seconds."""


class Replicas:
    """The channels to a service. gRPC balances over the addresses of one name, and this over several names.

    After a failed look-up gRPC waits up to two minutes before the next, which no option shortens. So while a channel
    fails, new ones are opened beside it, and the first to connect takes its place.
    """

    def __init__(
        self, service: str, addresses: str, credentials: grpc.ChannelCredentials | None, *, prefer_ready: bool = False
    ) -> None:
        """`addresses` is `HOST:PORT`, or several with commas between.

        With `prefer_ready`, a replica that is not ready, such as one that has lost its database, gets calls only while
        none is. Each address then has a second channel, since gRPC's own balancing would rather fail the call.
        """
        self._targets = [f"{_SCHEME}{address}" for address in addresses.split(",")]
        self._service, self._credentials = service, credentials
        self._channels = [self._open(target, accepting(service)) for target in self._targets]
        self._to_ready = [self._open(target, service) for target in self._targets if prefer_ready]
        self._attempts = [deque[grpc.Channel](maxlen=_ATTEMPTS_AT_ONCE) for _ in self._targets]
        self._round_robin = itertools.count()
        self._closed, self._lock = threading.Event(), threading.Lock()
        threading.Thread(target=_keep_dialing, args=(weakref.ref(self), self._closed), name="dial", daemon=True).start()

    def call(self, make: Callable[[grpc.Channel], T]) -> T:
        """A replica may stop being ready just after it was chosen. The call was then never sent, and goes to any."""
        channel = self.choose()
        try:
            return make(channel)
        except grpc.RpcError as error:
            if channel in self._channels or not was_never_sent(error):
                raise
        return make(self._any())

    def choose(self) -> grpc.Channel:
        """One of the connected channels, else of those still connecting, each in its turn."""
        if ready := [channel for channel in self._to_ready if connectivity(channel) == _READY]:
            return ready[next(self._round_robin) % len(ready)]
        return self._any()

    def _any(self) -> grpc.Channel:
        if len(self._channels) == 1:
            return self._channels[0]
        states = [(channel, connectivity(channel)) for channel in self._channels]
        channels = (
            [channel for channel, state in states if state == _READY]
            or [channel for channel, state in states if state != _FAILING]
            or self._channels[:1]
        )
        return channels[next(self._round_robin) % len(channels)]

    def redial(self) -> None:
        """A channel that is let go closes once the calls on it have ended."""
        with self._lock:
            for position, attempts in enumerate(() if self._closed.is_set() else self._attempts):
                if connectivity(self._channels[position], wake=False) != _FAILING:
                    attempts.clear()
                elif connected := next((each for each in attempts if connectivity(each) == _READY), None):
                    self._channels[position] = connected
                    if self._to_ready:
                        self._to_ready[position] = self._open(self._targets[position], self._service)
                    attempts.clear()
                else:
                    for failed in [each for each in attempts if connectivity(each) == _FAILING]:
                        attempts.remove(failed)
                    attempts.append(self._open(self._targets[position], accepting(self._service)))
                    connectivity(attempts[-1])

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for channel in itertools.chain(self._channels, self._to_ready, *self._attempts):
                channel.close()

    def _open(self, target: str, health_name: str) -> grpc.Channel:
        if self._credentials:
            return grpc.secure_channel(target, self._credentials, client_options(health_name))
        return grpc.insecure_channel(target, client_options(health_name))


def _keep_dialing(owner: "weakref.ref[Replicas]", closed: threading.Event) -> None:
    """Holds its owner weakly, so that a client which nobody closed can still be collected."""
    while not closed.wait(_REDIAL_SECONDS) and (replicas := owner()):
        replicas.redial()
        del replicas
