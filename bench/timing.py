"""Takes the samples."""

import itertools
import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from bench.servers import Server
from bench.wire import Request, per_second

_CONNECTIONS = 16
_SECONDS = 3.0
_AT_LEAST = 100
_FEW = 10


@dataclass(frozen=True, slots=True)
class Timing:
    """Times are in milliseconds."""

    median: float
    p99: float
    cpu: float = 0.0
    per_second: float | None = None

    @classmethod
    def of(cls, seconds: list[float], cpu: float = 0.0, per_second: float | None = None) -> "Timing":
        """Of fewer than 100 samples, the 99th percentile is the slowest."""
        p99 = sorted(seconds)[len(seconds) * 99 // 100]
        return cls(1000 * statistics.median(seconds), 1000 * p99, 1000 * cpu / len(seconds), per_second)


def measure(server: Server, requests: Iterator[Request], most: int = 3000, *, concurrent: bool = False) -> Timing:
    """One request at a time, after a warm-up. Then, if `concurrent`, from many connections at once."""
    seconds: list[float] = []
    cpu = 0.0
    if most < _FEW:  # each needs preparing, and takes long enough to read the CPU clock around it
        for number, request in enumerate(itertools.islice(requests, most + 1)):
            with server.connect() as connection:
                before, taken = server.cpu_seconds(), connection.time(request)
            if number:
                seconds.append(taken)
                cpu += server.cpu_seconds() - before
        return Timing.of(seconds, cpu)

    with server.connect() as connection:
        for request in itertools.islice(requests, min(most // 5, 30)):
            connection.time(request)
        before, total = server.cpu_seconds(), 0.0
        while len(seconds) < most and (total < _SECONDS or len(seconds) < _AT_LEAST):
            seconds.append(connection.time(next(requests)))
            total += seconds[-1]
        cpu = server.cpu_seconds() - before
    with ExitStack() as connected:
        connections = [connected.enter_context(server.connect()) for _ in range(_CONNECTIONS if concurrent else 0)]
        return Timing.of(seconds, cpu, per_second(connections, requests, _SECONDS) if concurrent else None)
