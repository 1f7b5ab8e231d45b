"""Runs a load's clients, counts what they get, and ends them."""

import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress

import grpc

from bench.fairness.tenants import Tenants
from bench.wire import Connection, Request
from tenon_rpc.errors import from_rpc_error

_MOST_CALLS = 10_000
_PAUSE_SECONDS = 0.1
_STORED_BATCHES = (("batches", "201"), ("gRPC batches", "OK"))


class Traffic:
    """The clients of one or more loads. Leaving it hangs up on whatever they still wait for."""

    def __init__(self, tenants: Tenants, seconds: float) -> None:
        self.tenants, self.seconds = tenants, seconds
        self.over = threading.Event()
        self.batch_ends: list[float] = []
        """When each of A's batches was answered, on the monotonic clock."""
        self._channels: list[grpc.Channel] = []
        self._outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self._proofs: dict[str, tuple[str, ...]] = {}
        self._threads: list[threading.Thread] = []
        self._sockets: set[socket.socket] = set()
        self._lock = threading.Lock()

    def count(self, what: str, outcome: str) -> None:
        with self._lock:
            self._outcomes[what][outcome] += 1
            if (what, outcome) in _STORED_BATCHES:
                self.batch_ends.append(time.monotonic())

    def outcomes(self) -> dict[str, Counter[str]]:
        with self._lock:
            return {what: counts.copy() for what, counts in self._outcomes.items()}

    def expect(self, what: str, *proofs: str) -> None:
        """The load has really run only once `what` has had one of these outcomes."""
        self._proofs[what] = proofs

    def unproved(self) -> list[str]:
        seen = self.outcomes()
        return [what for what, proofs in self._proofs.items() if seen.get(what, Counter()).keys().isdisjoint(proofs)]

    def repeat(self, step: Callable[[], object], clients: int = 1, pause: float = _PAUSE_SECONDS) -> None:
        def run() -> None:
            for _ in range(_MOST_CALLS):
                step()
                if self.over.wait(pause):
                    return

        for _ in range(clients):
            self._start(run)

    def _start(self, work: Callable[[], object]) -> None:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads.append(thread)

    def send(self, what: str, request: Request, token: str = "", source: str = "") -> str:
        """Counts the outcome, and returns it."""
        try:
            with Connection(self.tenants.server.port, token, source, self.seconds + 120) as connection:
                self._sockets.add(connection.socket)
                try:
                    outcome = "unanswered" if self.over.is_set() else str(connection.status(request))
                finally:
                    self._sockets.discard(connection.socket)
        except OSError as error:
            outcome = "unanswered" if self.over.is_set() else type(error).__name__
        self.count(what, outcome)
        return outcome

    def call(self, what: str, rpc: Callable[[], object]) -> None:
        try:
            rpc()
            outcome = "OK"
        except grpc.RpcError as error:
            outcome = "unanswered" if self.over.is_set() else from_rpc_error(error, "").reason.name
        except ValueError:  # the channel is closed
            if not self.over.is_set():
                raise
            return
        self.count(what, outcome)

    def channel(self, service: str) -> grpc.Channel:
        """With gRPC's default limits, on a connection of its own."""
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self._channels.append(grpc.insecure_channel(self.tenants.server.grpc_addresses[service], options))
        return self._channels[-1]

    def __enter__(self) -> "Traffic":
        return self

    def __exit__(self, *_: object) -> None:
        self.over.set()
        for each in self._sockets.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        for channel in self._channels:  # closing one with calls under way can block, so it too has the deadline
            self._start(channel.close)
        deadline = time.monotonic() + 10
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
