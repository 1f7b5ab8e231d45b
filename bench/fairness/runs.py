"""Runs loads beside B's requests, and samples the server's memory meanwhile."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from bench.fairness.loads import Load
from bench.fairness.probe import Samples, probing
from bench.fairness.tenants import SHARED, Tenants
from bench.fairness.traffic import Traffic
from bench.servers import Server

OVERTIME_SECONDS = 30
"""For which a run goes on, until every load has shown that it really ran."""
_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Run:
    """What B, the loads and the server's memory did during one run."""

    name: str
    seconds: float
    b: Samples
    outcomes: dict[str, Counter[str]]
    unproved: list[str]
    megabytes: dict[str, list[float]]
    """Each process's samples, in order."""
    batch_ends: list[float]

    def batches_awaited(self) -> int:
        """The most of A's batches that were answered while one write of B's waited."""
        return max(sum(due < end < answered for end in self.batch_ends) for due, answered in self.b.write_spans)


def run(tenants: Tenants, name: str, loads: Iterable[Load], seconds: float) -> Run:
    server, most = tenants.server, seconds + OVERTIME_SECONDS
    megabytes: dict[str, list[float]] = defaultdict(list)
    _settle(server)
    sample_memory = server.memory_sampler()
    with probing(server.port, tenants.member_of_b, tenants.paths_of_b, f"/data/{SHARED}", most + 60) as finish:
        with Traffic(tenants, seconds) as traffic:
            for load in loads:
                load(traffic)
            began = time.monotonic()
            while (taken := time.monotonic() - began) < (most if traffic.unproved() else seconds) or not megabytes:
                for process, size in sample_memory().items():
                    megabytes[process].append(size)
                time.sleep(_SAMPLE_SECONDS)
            samples = finish()  # under load, so that B's last write waits as long as any other
        return Run(name, taken, samples, traffic.outcomes(), traffic.unproved(), megabytes, traffic.batch_ends)


def _settle(server: Server) -> None:
    """Waits for what the last run left behind, for at most ten seconds."""
    for _ in range(50):
        with suppress(psutil.NoSuchProcess):  # PostgreSQL's come and go
            before = server.cpu_seconds()
            time.sleep(0.2)
            if server.cpu_seconds() - before < 0.05:
                return
